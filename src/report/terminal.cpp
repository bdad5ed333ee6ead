#include "report/terminal.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <span>
#include <utility>

#include "base/limits.h"
#include "base/words.h"
#include "report/grid.h"
#include "report/labelled_lines.h"
#include "report/phrases.h"
#include "report/remarks.h"
#include "report/terminal_exploration.h"

namespace squall::report {
namespace {

using judge::ExperimentResult;
using judge::Mark;
using judge::Status;
using namespace text_styles;

constexpr int widest = 120;

TextStyle mark_ink(const Mark& mark) {
  if (mark.kind == Mark::Kind::crash || mark.kind == Mark::Kind::deadline) return red;
  return mark.faulted || mark.failed ? yellow : mark.effect ? bold : plain;
}

std::string brief(const std::string& text) { return shorten(text, limits::report_line_bytes); }

void add_verdict(LabelledLines& sheet, const ExperimentResult& experiment) {
  sheet.prose("verdict", {{fmt::format("{}:", word(experiment.verdict)), ink_of(experiment.status)},
                          {experiment.reason}});
  // "degraded, and yet open" needs its explanation; "hung" does not.
  if (experiment.status == Status::open && !experiment.held_open &&
      experiment.verdict < judge::Verdict::inconclusive &&
      std::ranges::count(experiment.expect, experiment.verdict) == 0)
    sheet.prose("expected", {{expected(experiment)}});
}

void add_outcomes(LabelledLines& sheet, const ExperimentResult& experiment) {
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

void add_comparison(LabelledLines& sheet, const judge::Comparison& comparison) {
  std::vector<Pieces> rows{heading({"", "control", "treatment"})};
  for (const auto& row : measures(comparison))
    rows.push_back({{row.name, faint}, {row.control}, {row.treatment}});
  sheet.table("compared", rows);
  if (!comparison.note.empty()) sheet.prose("", {{comparison.note}});
}

void add_story(LabelledLines& sheet, const judge::TaskResult& task) {
  if (task.story.empty()) return;
  const auto whose = task.group == judge::Group::treatment ? task.variant.value_or("")
                                                           : std::string(word(task.group));
  if (!whose.empty()) sheet.prose("timeline", {{"of the " + whose + " task", faint}});
  std::vector<Pieces> rows;
  rows.reserve(task.story.size());
  for (const auto& mark : task.story) {
    rows.push_back({{fmt::format("{:6.2f} s", seconds(mark.at)), faint},
                    {mark.lane},
                    {brief(describe(mark)) + tag_of(mark), mark_ink(mark)}});
  }
  sheet.table(whose.empty() ? "timeline" : "", rows);
}

// The last few lines, with neighbours that repeat folded.
void add_output(LabelledLines& sheet, const judge::TaskResult& task) {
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
  const auto folded = [](const auto& line) {
    return brief(line.first) + (line.second > 1 ? fmt::format("  (× {})", line.second) : "");
  };
  sheet.verbatim("output", texts_of(std::span(lines).last(std::min(shown, lines.size())), folded),
                 faint);
}

void add_findings(LabelledLines& sheet, const ExperimentResult& experiment) {
  for (const auto& finding : experiment.findings) {
    const auto ink = finding.severity == judge::Severity::error ? bold_red : bold_yellow;
    sheet.prose(word(finding.severity), {{title(finding) + ":", ink}, {finding.summary}});
    if (!finding.fix.empty() && experiment.status != Status::accepted)
      sheet.prose("", {{"Fix:", bold}, {finding.fix}});
  }
}

void add_record(LabelledLines& sheet, const ExperimentResult& experiment) {
  if (!experiment.stopped_by.empty()) sheet.prose("stopped", {{experiment.stopped_by}});
  if (experiment.acceptance) sheet.prose("accepted", {{describe(*experiment.acceptance)}});
  if (experiment.fixes) sheet.prose("fixes", {{describe(*experiment.fixes)}});
  if (experiment.held_open)
    sheet.prose("held open", {{"by " + describe(experiment.held_open->by), red}});
  for (const auto& note : experiment.notes) sheet.prose("note", {{note}});
}

void add_title(LabelledLines& sheet, const std::string& name, const std::string& question,
               Status status) {
  sheet.table("", {{{name, bold}, {upper(word(status)), ink_of(status)}}}, 0);
  sheet.prose("", {{trim(question)}}, 2);
}

void add_experiments(LabelledLines& sheet, const judge::RunResult& run) {
  std::vector<Pieces> rows{heading({"experiment", "verdict", "status", "findings"})};
  for (const auto& experiment : run.experiments)
    rows.push_back({{experiment.name},
                    {word(experiment.verdict)},
                    {word(experiment.status), ink_of(experiment.status)},
                    {finding_ids(experiment)}});
  for (const auto& removed : run.removed)
    rows.push_back({{removed.name},
                    {word(removed.verdict)},
                    {word(Status::open), ink_of(Status::open)},
                    {"(no longer in the file)", faint}});
  sheet.table("", rows, 0);
  sheet.blank();
}

// One finding stands for all, so that the hint is given once, and can be pasted.
void add_explain_hint(LabelledLines& sheet, const judge::RunResult& run) {
  const ExperimentResult* chosen = nullptr;
  for (const auto& experiment : run.experiments)
    if (!experiment.findings.empty() && (chosen == nullptr || experiment.status > chosen->status))
      chosen = &experiment;
  if (chosen == nullptr) return;
  sheet.prose("",
              {{"What a finding means, with code that fixes it:"},
               {"squall explain " + shell_quote(chosen->findings.front().id), bold}},
              0);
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

std::string terminal(const ExperimentResult& experiment, const Style& style, const Flags& flags) {
  LabelledLines sheet(style);
  const bool in_full =
      needs_action(experiment.held_open ? experiment.held_open->status : experiment.status);
  add_title(sheet, experiment.name, experiment.question, experiment.status);
  if (!experiment.faults.empty())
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
  sheet.verbatim("advice", advice_lines(experiment));
  add_record(sheet, experiment);
  sheet.verbatim("to keep", definition_lines(experiment));
  std::string_view label = "next";
  for (const auto& command : next_commands(experiment, flags))
    sheet.verbatim(std::exchange(label, "or"), {command});
  sheet.blank();
  return sheet.text();
}

std::string terminal_summary(const judge::RunResult& run, const Style& style) {
  LabelledLines sheet(style);
  for (const auto& removed : run.removed) {
    add_title(sheet, removed.name, removed.question, Status::open);
    sheet.prose("note", {{removed.note}});
    sheet.blank();
  }
  if (run.exploration)
    add_exploration(sheet, run);
  else if (!run.experiments.empty())
    add_experiments(sheet, run);
  add_explain_hint(sheet, run);
  sheet.prose("", {{tally(run), bold}, {fmt::format("(seed {})", run.seed)}}, 0);
  if (const auto undone = left_undone(run))
    sheet.prose("", {{"The exploration is incomplete:", bold_yellow}, {*undone + "."}}, 0);
  if (!run.history.empty()) return sheet.text() + "history: " + printable(run.history) + '\n';
  return sheet.text();
}

}  // namespace squall::report
