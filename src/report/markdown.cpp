#include "report/markdown.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/limits.h"
#include "base/regex.h"
#include "base/words.h"
#include "report/grid.h"
#include "report/phrases.h"
#include "report/remarks.h"

namespace squall::report {
namespace {

using judge::ExperimentResult;

std::string safe(std::string_view text) {
  return printable(shorten(text, limits::report_text_bytes));
}

// More backticks than the text has in a row.
std::string fence_for(std::string_view text, std::size_t least) {
  std::string fence(least, '`');
  while (contains(text, fence)) fence += '`';
  return fence;
}

std::string code_span(std::string_view text) {
  const auto fence = fence_for(text, 1);
  return fmt::format("{0}{1}{2}{1}{0}", fence, fence.size() > 1 ? " " : "", text);
}

std::string code(std::string_view text) { return text.empty() ? "" : code_span(safe(text)); }

std::string code_block(const std::vector<std::string>& lines) {
  std::string body;
  for (const auto& line : lines) body += safe(line) + '\n';
  return fmt::format("{0}text\n{1}{0}\n\n", fence_for(body, 3), body);
}

// Backslashes would stop Markdown, but forges find mentions, addresses, issue numbers and commit
// hashes after it has been rendered, everywhere except in code. So any word that is not plainly
// a word becomes code.
std::string prose(std::string_view text) {
  static const Regex ordinary(R"re(^[("']*(?:[[:alnum:],'/\-[:^ascii:]]|\d\.\d)*[)"'.,;:?!%]*$)re");
  static const Regex reference(R"([[:xdigit:]]{7}|[[:alpha:]]-\d|(?i)www\.)");
  std::vector<std::string> words;
  const auto line = safe(text);
  for (const auto next : split(line, ' '))
    if (!next.empty())
      words.push_back(ordinary.found_in(next) && !reference.found_in(next) ? std::string(next)
                                                                           : code_span(next));
  return join(words, " ");
}

// A bar ends a table's cell even in code, and renderers disagree on how to escape it there.
std::string cell(const std::string& text) { return replace_all(text, "|", "\\x7c"); }

std::string row(const ExperimentResult& experiment) {
  return fmt::format("| {0}{1}{0} | {2} | {3} | {4} |\n",
                     needs_action(experiment.status) ? "**" : "", word(experiment.status),
                     cell(code(experiment.name)), word(experiment.verdict),
                     cell(prose(shorten(experiment.question, limits::report_line_bytes))));
}

std::string evidence_block(const ExperimentResult& experiment) {
  std::string text;
  for (const auto& outcome : outcomes(experiment))
    text += fmt::format("- {}: {}\n", word(outcome.example->verdict),
                        prose(title(outcome, experiment)));
  if (!text.empty()) text += '\n';
  if (experiment.comparison) {
    text += "| | Control | Treatment |\n|---|---|---|\n";
    for (const auto& measure : measures(*experiment.comparison))
      text += fmt::format("| {} | {} | {} |\n", measure.name, measure.control, measure.treatment);
    text += '\n';
    if (!experiment.comparison->note.empty())
      text += "Note: " + prose(experiment.comparison->note) + "\n\n";
  }
  if (const auto* worst = experiment.worst_task(); worst && !worst->story.empty())
    text += code_block(texts_of(worst->story, [](const judge::Mark& mark) {
      return fmt::format("{:6.2f} s  {:9} {}{}", seconds(mark.at), mark.lane, describe(mark),
                         tag_of(mark));
    }));
  if (text.empty()) return text;
  return "<details><summary>Evidence</summary>\n\n" + text + "</details>\n\n";
}

// Foreign text never begins a line, where it could start a list or be taken for a bot's command.
std::string section(const ExperimentResult& experiment) {
  const bool in_full = needs_action(experiment.status);
  std::string items;
  for (const auto& finding : experiment.findings)
    items +=
        fmt::format("- **{}** {}{}: {}\n  - Fix: {}\n", word(finding.severity), code(finding.id),
                    finding.count > 1 ? fmt::format(" in {} tasks", finding.count) : "",
                    prose(finding.summary), prose(finding.fix));
  if (!experiment.stopped_by.empty()) items += "- Stopped: " + prose(experiment.stopped_by) + '\n';
  if (experiment.acceptance)
    items += "- Accepted " + prose(describe(*experiment.acceptance)) + '\n';
  if (experiment.fixes) items += "- Fixes " + prose(describe(*experiment.fixes)) + '\n';
  for (const auto& note : experiment.notes) items += "- Note: " + prose(note) + '\n';
  if (!in_full && items.empty()) return "";
  for (const auto& remark : remarks(experiment))
    items += fmt::format("- {}: {}\n", remark.label, prose(remark.text));

  if (!experiment.faults.empty())
    items.insert(0, fmt::format("- Fault: {} ({})\n", prose(join(experiment.faults, "; ")),
                                fired(experiment)));
  auto text = fmt::format("### {}: {}\n\n- Verdict: **{}**. {}\n{}\n", code(experiment.name),
                          word(experiment.status), word(experiment.verdict),
                          prose(experiment.reason), items);
  if (!in_full) return text;
  if (!experiment.advice.empty()) text += code_block(advice_lines(experiment));
  const auto next =
      experiment.definition.empty() ? commands_to_paste(experiment) : definition_lines(experiment);
  return text + evidence_block(experiment) + (next.empty() ? "" : code_block(next));
}

// Appends what fits within `limit`, and says how much did not.
void append_fitting(std::string& text, const std::vector<std::string>& parts, std::size_t limit,
                    std::string_view noun) {
  std::size_t left_out = 0;
  for (const auto& part : parts) {
    if (text.size() + part.size() <= limit)
      text += part;
    else
      ++left_out;
  }
  if (left_out > 0)
    text += fmt::format("\n{} left out for length; `--json` has everything.\n",
                        counted(left_out, noun));
}

}  // namespace

std::string markdown(const judge::RunResult& run) {
  std::vector<std::string> rows, sections;
  for (const auto& removed : run.removed) {
    rows.push_back(row({.name = removed.name,
                        .question = removed.question,
                        .verdict = removed.verdict,
                        .status = judge::Status::open}));
    sections.push_back(
        fmt::format("### {}: open\n\n- Note: {}\n\n", code(removed.name), prose(removed.note)));
  }
  for (const auto* experiment : run.exploration ? numbered(run) : worst_first(run)) {
    rows.push_back(row(*experiment));
    if (auto text = section(*experiment); !text.empty()) sections.push_back(std::move(text));
  }
  auto text =
      fmt::format("## squall: {}\n\nRun {}, seed {}{}.\n\n", tally(run),
                  code(shorten(run.run, limits::report_line_bytes)), code(std::to_string(run.seed)),
                  run.commit.empty() ? "" : ", commit " + code(short_commit(run.commit)));
  if (run.exploration)
    text += "Explored: " + prose(join(account_of(*run.exploration), " ")) + "\n\n";
  if (rows.empty()) return text;
  text += "| Status | Experiment | Verdict | Question |\n|---|---|---|---|\n";
  append_fitting(text, rows, limits::markdown_bytes / 2, "row");
  text += '\n';
  append_fitting(text, sections, limits::markdown_bytes - limits::report_line_bytes, "section");
  return text;
}

}  // namespace squall::report
