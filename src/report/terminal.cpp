#include "report/terminal.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <span>

#include "base/limits.h"
#include "base/words.h"
#include "report/phrases.h"
#include "report/remarks.h"

namespace squall::report {
namespace {

using judge::ExperimentResult;
using judge::Mark;
using judge::Status;

// Parameters of the terminal's "select graphic rendition" sequence.
using Ink = std::string_view;
constexpr Ink plain, bold = "1", faint = "2", red = "31", green = "32", yellow = "33";
constexpr Ink bold_red = "1;31", bold_green = "1;32", bold_yellow = "1;33";

constexpr std::size_t margin = 12;  // the column of labels
constexpr std::size_t narrowest_text = 24;
constexpr int widest = 120;

// Text that is safe to print: every piece is made through printable().
struct Piece {
  Piece(std::string_view raw, Ink with = plain) : text(printable(raw)), ink(with) {}
  std::string text;
  Ink ink;
};
using Pieces = std::vector<Piece>;

// Lines of the form "  label     text".
class Sheet {
 public:
  explicit Sheet(const Style& style) : style_(style) {}
  const std::string& text() const { return text_; }

  // Never wrapped: a command, or a line to copy.
  void verbatim(std::string_view label, const Piece& piece) {
    begin(label, margin);
    put(piece.text, piece.ink);
    text_ += '\n';
  }

  void prose(std::string_view label, const Pieces& pieces, std::size_t indent = margin) {
    begin(label, indent);
    flow(pieces);
  }

  // Cells line up; the last of each row wraps beneath itself.
  void table(std::string_view label, const std::vector<Pieces>& rows, std::size_t indent = margin) {
    std::vector<std::size_t> widths;
    for (const auto& row : rows) {
      widths.resize(std::max(widths.size(), row.size()));
      for (std::size_t i = 0; i < row.size(); ++i)
        widths[i] = std::max(widths[i], characters(row[i].text));
    }
    for (const auto& row : rows) {
      begin(&row == rows.data() ? label : "", indent);
      for (std::size_t i = 0; i + 1 < row.size(); ++i) {
        put(row[i].text, row[i].ink);
        put(std::string(widths[i] - characters(row[i].text) + 2, ' '));
      }
      flow({row.back()});
    }
  }

  void blank() { text_ += '\n'; }

 private:
  void put(std::string_view text, Ink ink = plain) {
    const bool painted = style_.colour && !ink.empty() && !text.empty();
    text_ += painted ? fmt::format("\x1b[{}m{}\x1b[0m", ink, text) : std::string(text);
    column_ += characters(text);
  }

  void begin(std::string_view label, std::size_t indent) {
    column_ = 0;
    if (!label.empty()) put(fmt::format("  {}", label), faint);
    put(std::string(indent - std::min(indent, column_), ' '));
  }

  void end_line() {
    while (text_.ends_with(' ')) text_.pop_back();
    text_ += '\n';
  }

  // Ends the line. Words that do not fit go on from the column where the first began.
  void flow(const Pieces& pieces) {
    const auto width = static_cast<std::size_t>(std::max(style_.width, 0));
    const auto hang = column_ + narrowest_text <= width ? column_ : margin + 2;
    for (const auto& piece : pieces) {
      std::string line;
      for (const auto next : split(piece.text, ' ')) {
        const auto used = column_ + characters(line);
        if (width > 0 && used > hang && used + characters(next) > width) {
          put(trim(line), piece.ink);
          end_line();
          begin("", hang);
          line.clear();
        }
        line.append(next).append(" ");
      }
      line.pop_back();
      put(line, piece.ink);
      put(" ");
    }
    end_line();
  }

  Style style_;
  std::string text_;
  std::size_t column_ = 0;
};

Ink ink_of(Status status) {
  if (status == Status::open) return bold_red;
  return status == Status::passed || status == Status::fixed ? bold_green : bold_yellow;
}

Ink ink_of(const Mark& mark) {
  if (mark.kind == Mark::Kind::crash || mark.kind == Mark::Kind::deadline) return red;
  return mark.faulted || mark.failed ? yellow : mark.effect ? bold : plain;
}

std::string brief(const std::string& text) { return shorten(text, limits::report_line_bytes); }

void add_verdict(Sheet& sheet, const ExperimentResult& experiment) {
  sheet.prose("verdict", {{fmt::format("{}:", word(experiment.verdict)), ink_of(experiment.status)},
                          {experiment.reason}});
  // "degraded, and yet open" needs its explanation; "hung" does not.
  if (experiment.status == Status::open && experiment.verdict < judge::Verdict::inconclusive &&
      std::ranges::count(experiment.expect, experiment.verdict) == 0)
    sheet.prose("expected", {{expected(experiment)}});
}

void add_outcomes(Sheet& sheet, const ExperimentResult& experiment) {
  std::vector<Pieces> rows;
  for (const auto& outcome : outcomes(experiment)) {
    const auto verdict = outcome.example->verdict;
    const auto ink = outcome.fails ? red : verdict == judge::Verdict::inconclusive ? yellow : green;
    const auto why = verdict == judge::Verdict::inconclusive ? outcome.example->reason
                                                             : join(outcome.finding_ids, ", ");
    rows.push_back({{word(verdict), ink}, {title(outcome, experiment)}, {why, faint}});
  }
  sheet.table("outcomes", rows);
}

void add_comparison(Sheet& sheet, const judge::Comparison& comparison) {
  std::vector<Pieces> rows{{{""}, {"control", faint}, {"treatment", faint}}};
  for (const auto& row : measures(comparison))
    rows.push_back({{row.name, faint}, {row.control}, {row.treatment}});
  sheet.table("compared", rows);
  if (!comparison.note.empty()) sheet.prose("", {{comparison.note}});
}

void add_story(Sheet& sheet, const judge::TaskResult& task) {
  if (task.story.empty()) return;
  const auto whose = task.group == judge::Group::treatment ? task.variant.value_or("")
                                                           : std::string(word(task.group));
  if (!whose.empty()) sheet.prose("timeline", {{"of the " + whose + " task", faint}});
  std::vector<Pieces> rows;
  for (const auto& mark : task.story) {
    const auto note = mark.effect ? " (effect)" : mark.faulted ? " (fault)" : "";
    rows.push_back({{fmt::format("{:6.2f} s", seconds(mark.at)), faint},
                    {mark.lane},
                    {brief(describe(mark)) + note, ink_of(mark)}});
  }
  sheet.table(whose.empty() ? "timeline" : "", rows);
}

// The last few lines, with neighbours that repeat folded.
void add_output(Sheet& sheet, const judge::TaskResult& task) {
  std::vector<std::pair<std::string, int>> lines;
  for (const auto& line : task.output) {
    if (trim(line).empty()) continue;
    if (lines.empty() || lines.back().first != line) lines.emplace_back(line, 0);
    ++lines.back().second;
  }
  // A crash report names its cause above the stack, and a failed control has nothing else to show.
  const bool is_the_cause =
      task.group == judge::Group::control ||
      std::ranges::any_of(task.story, [](const Mark& m) { return m.kind == Mark::Kind::crash; });
  // Else the frames of a logged stack, which runtimes indent, would crowd out its message.
  const auto is_frame = [](const auto& line) { return contains(" \t", line.first.substr(0, 1)); };
  if (!is_the_cause && !std::ranges::all_of(lines, is_frame)) std::erase_if(lines, is_frame);
  const auto shown = is_the_cause ? limits::kept_lines : limits::terminal_output_lines;
  std::string_view label = "output";
  for (const auto& [line, count] : std::span(lines).last(std::min(shown, lines.size()))) {
    sheet.verbatim(label, {brief(line) + (count > 1 ? fmt::format("  (× {})", count) : ""), faint});
    label = "";
  }
}

void add_findings(Sheet& sheet, const ExperimentResult& experiment) {
  for (const auto& finding : experiment.findings) {
    const auto ink = finding.severity == judge::Severity::error ? bold_red : bold_yellow;
    sheet.prose(word(finding.severity), {{title(finding) + ":", ink}, {finding.summary}});
    if (!finding.fix.empty() && experiment.status != Status::accepted)
      sheet.prose("", {{"Fix:", bold}, {finding.fix}});
  }
}

void add_advice(Sheet& sheet, const ExperimentResult& experiment) {
  std::string_view label = "advice";
  for (const auto& line : advice_lines(experiment)) {
    sheet.verbatim(label, {line});
    label = "";
  }
}

void add_record(Sheet& sheet, const ExperimentResult& experiment) {
  if (!experiment.stopped_by.empty()) sheet.prose("stopped", {{experiment.stopped_by}});
  if (experiment.acceptance) sheet.prose("accepted", {{describe(*experiment.acceptance)}});
  if (experiment.fixes) sheet.prose("fixes", {{describe(*experiment.fixes)}});
  for (const auto& note : experiment.notes) sheet.prose("note", {{note}});
}

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

}  // namespace

Style style_for(int fd) {
  const bool is_terminal = isatty(fd) == 1;
  int width = parse_number<int>(variable("COLUMNS")).value_or(0);
  winsize size{};
  if (width <= 0 && is_terminal && ioctl(fd, TIOCGWINSZ, &size) == 0) width = size.ws_col;
  return {.colour = is_terminal && variable("NO_COLOR").empty() && variable("TERM") != "dumb",
          .width = std::clamp(width, 0, widest)};
}

std::string terminal(const ExperimentResult& experiment, const Style& style,
                     const std::string& file_flag) {
  Sheet sheet(style);
  const bool in_full = needs_action(experiment.status);
  sheet.table(
      "", {{{experiment.name, bold}, {upper(word(experiment.status)), ink_of(experiment.status)}}},
      0);
  sheet.prose("", {{trim(experiment.question)}}, 2);
  sheet.prose("fault", {{join(experiment.faults, "; ")}, {"(" + fired(experiment) + ")", faint}});
  add_verdict(sheet, experiment);
  add_outcomes(sheet, experiment);
  if (experiment.comparison) add_comparison(sheet, *experiment.comparison);
  for (const auto& remark : remarks(experiment)) sheet.prose(lower(remark.label), {{remark.text}});
  if (const auto* worst = experiment.worst_task(); worst && in_full) {
    add_story(sheet, *worst);
    add_output(sheet, *worst);
  }
  add_findings(sheet, experiment);
  add_advice(sheet, experiment);
  add_record(sheet, experiment);
  std::string_view label = "next";
  for (const auto& command : next_commands(experiment, file_flag)) {
    sheet.verbatim(label, {command});
    label = "or";
  }
  sheet.blank();
  return sheet.text();
}

std::string terminal_summary(const judge::RunResult& run, const Style& style) {
  Sheet sheet(style);
  std::vector<Pieces> rows{
      {{"experiment", faint}, {"verdict", faint}, {"status", faint}, {"findings", faint}}};
  for (const auto& experiment : run.experiments) {
    std::vector<std::string> ids;
    ids.reserve(experiment.findings.size());
    for (const auto& finding : experiment.findings) ids.push_back(finding.id);
    rows.push_back({{experiment.name},
                    {word(experiment.verdict)},
                    {word(experiment.status), ink_of(experiment.status)},
                    {join(ids, ", ")}});
  }
  if (!run.experiments.empty()) {
    sheet.table("", rows, 0);
    sheet.blank();
  }
  sheet.prose("", {{tally(run), bold}, {fmt::format("(seed {})", run.seed)}}, 0);
  if (!run.history.empty()) return sheet.text() + "history: " + printable(run.history) + '\n';
  return sheet.text();
}

}  // namespace squall::report
