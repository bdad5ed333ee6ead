#include "report/phrases.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/limits.h"
#include "base/words.h"
#include "judge/thresholds.h"
#include "ledger/outcome.h"
#include "report/rank.h"

namespace squall::report {

using judge::ExperimentResult;
using judge::GroupSummary;
using judge::Mark;
using judge::Status;

namespace {

std::string_view lead_in(Mark::Kind kind) {
  switch (kind) {
    case Mark::Kind::success: return "claims success";
    case Mark::Kind::failure: return "claims failure";
    case Mark::Kind::crash: return "crash";
    case Mark::Kind::warning: return "warning";
    case Mark::Kind::deadline: return "deadline";
    default: return "";
  }
}

std::vector<std::string> lines_in(std::string_view text) {
  const auto lines = split(text, '\n');
  return {lines.begin(), lines.end() - (lines.back().empty() ? 1 : 0)};
}

std::string bad_share(const GroupSummary& group) {
  if (group.judged == 0) return "none judged";
  return fmt::format("{} of {} ({:.0f}–{:.0f}%)", group.bad, group.judged, group.bad_low * 100,
                     group.bad_high * 100);
}

// The mean alone would make a backoff look like a fixed wait.
std::string waits_of(const Mark& mark) {
  const bool grew = mark.last_gap >= mark.first_gap * 3 / 2 + judge::same_moment &&
                    mark.gap >= mark.first_gap * 5 / 4;
  return grew ? fmt::format("from {} to {}", show(mark.first_gap), show(mark.last_gap))
              : show(mark.gap);
}

// A quick call's length is noise; a slow one's is usually the point.
constexpr Duration slow_call = 500ms;

// Empty if a call took less than `least`.
std::string length_of(const Mark& mark, Duration least) {
  if (mark.kind != Mark::Kind::call) return "";
  const auto all = mark.until - mark.at;
  if (mark.count <= 1) return all >= least ? ", took " + show(all) : "";
  const auto each =
      (all - std::clamp(mark.gap, 0us, std::max(all, 0us) / (mark.count - 1)) * (mark.count - 1)) /
      mark.count;
  if (each < least) return "";
  // With no wait between them, the calls may have overlapped.
  return mark.gap > 0us ? ", took " + show(each) + " each" : ", took " + show(all) + " in all";
}

// A word that survives quoting in every common shell, and escaping for a page.
bool is_fit_to_paste(const std::string& text) {
  return text.size() <= limits::report_line_bytes && printable(text) == text &&
         !contains(text, "\\");
}

std::string describe_with_length(const Mark& mark, Duration least) {
  std::string text = mark.count > 1 ? fmt::format("{} × ", mark.count) : "";
  const auto lead = lead_in(mark.kind);
  if (!mark.what.starts_with(lead)) text.append(lead).append(mark.what.empty() ? "" : ": ");
  text += trim(mark.what);
  if (!mark.outcome.empty()) text += " → " + mark.outcome;
  text += length_of(mark, least);
  if (mark.count > 1 && mark.gap > 0us) text += fmt::format(", {} apart", waits_of(mark));
  return text;
}

}  // namespace

std::string describe(const Mark& mark) { return describe_with_length(mark, slow_call); }

std::string describe_timed(const Mark& mark) {
  return describe_with_length(mark, mark.faulted && !mark.failed ? 0us : slow_call);
}

std::string tag_of(const Mark& mark) {
  return mark.effect ? " (effect)" : mark.faulted ? " (fault)" : "";
}

std::string fired(const ExperimentResult& experiment) {
  if (experiment.faults_fired == 0) return "never fired";
  if (experiment.faults_fired == 1) return "fired once";
  return fmt::format("fired {} times", experiment.faults_fired);
}

std::string expected(const ExperimentResult& experiment) {
  return join(texts_of(experiment.expect, word<judge::Verdict>), " or ");
}

std::string title(const judge::Finding& finding) {
  return finding.count > 1 ? fmt::format("{} in {} tasks", finding.id, finding.count) : finding.id;
}

std::string describe(const judge::Acceptance& acceptance) {
  return fmt::format("by {} until {}: {}", acceptance.by, acceptance.until, acceptance.reason);
}

std::string describe(const judge::RunLink& link) {
  return "run " + link.run + (link.commit.empty() ? "" : " at commit " + short_commit(link.commit));
}

std::string short_commit(const std::string& commit) {
  constexpr std::size_t digits = 10;
  const auto end = std::min(commit.find_first_not_of("0123456789abcdef"), commit.size());
  return end <= digits ? commit : commit.substr(0, digits) + commit.substr(end);
}

std::string tally(const std::vector<Status>& statuses) {
  std::vector<std::string> parts;
  for (const auto status :
       {Status::open, Status::inconclusive, Status::accepted, Status::fixed, Status::passed})
    if (const auto count = std::ranges::count(statuses, status))
      parts.push_back(fmt::format("{} {}", count, word(status)));
  return parts.empty() ? "no experiments" : join(parts, ", ");
}

std::string tally(const judge::RunResult& run) {
  std::vector<Status> statuses;
  statuses.reserve(run.experiments.size());
  for (const auto& experiment : run.experiments) statuses.push_back(experiment.status);
  statuses.insert(statuses.end(), run.removed.size(), Status::open);
  return tally(statuses);
}

bool needs_action(Status status) {
  return status == Status::open || status == Status::inconclusive;
}

bool is_pass(Status status) { return status == Status::passed || status == Status::fixed; }

std::vector<const ExperimentResult*> worst_first(const judge::RunResult& run) {
  std::vector<const ExperimentResult*> sorted;
  sorted.reserve(run.experiments.size());
  for (const auto& experiment : run.experiments) sorted.push_back(&experiment);
  rank(sorted, &ExperimentResult::status);
  return sorted;
}

std::string finding_ids(const ExperimentResult& experiment) {
  return join(texts_of(experiment.findings, &judge::Finding::id), ", ");
}

std::vector<std::string> next_commands(const ExperimentResult& experiment, const Flags& flags) {
  // No file holds an experiment that `explore` made up, or its control.
  const bool made_up = !experiment.definition.empty() || experiment.fingerprint.empty();
  if (!needs_action(experiment.status) || made_up) return {};
  const auto target = shell_quote(experiment.name) + flags.file;
  std::vector<std::string> commands{experiment.on_gateway()
                                        ? "squall arm " + target + " --wait" + flags.admin
                                        : "squall run " + target};
  // Where an earlier failure holds it open, a note gives the ways out.
  if (experiment.status == Status::open && !experiment.held_open)
    commands.push_back("squall accept " + target + " --by WHO --reason TEXT --until DATE");
  return commands;
}

std::vector<std::string> commands_to_paste(const ExperimentResult& experiment,
                                           std::optional<std::uint64_t> seed) {
  // A published run may hold any names, such as one that would be read as a flag.
  if (experiment.name.starts_with('-') || !is_fit_to_paste(experiment.name) ||
      !is_fit_to_paste(experiment.file))
    return {};
  auto commands = next_commands(experiment, {.file = ledger::file_option(experiment.file)});
  if (!seed && experiment.status == Status::open && !experiment.held_open) seed = experiment.seed;
  if (seed && !commands.empty()) commands.front() += fmt::format(" --seed {}", *seed);
  return commands;
}

std::vector<std::string> advice_lines(const ExperimentResult& experiment) {
  return lines_in(experiment.advice);
}

std::vector<std::string> definition_lines(const ExperimentResult& experiment) {
  return lines_in(experiment.definition);
}

std::vector<Outcome> outcomes(const ExperimentResult& experiment) {
  std::vector<Outcome> all;
  std::map<std::pair<std::string, judge::Verdict>, std::size_t> places;
  for (const auto& task : experiment.tasks) {
    if (task.group != judge::Group::treatment) continue;
    const auto [place, is_new] =
        places.try_emplace({task.variant.value_or(""), task.verdict}, all.size());
    if (is_new) all.push_back({.example = &task});
    auto& outcome = all[place->second];
    if (outcome.example->marks.empty() && !task.marks.empty()) outcome.example = &task;
    ++outcome.tasks;
    outcome.fails = outcome.fails || experiment.fails(task);
    for (const auto& finding : task.findings)
      if (std::ranges::count(outcome.finding_ids, finding.id) == 0)
        outcome.finding_ids.push_back(finding.id);
  }
  if (all.size() == 1 && all.front().tasks == 1) return {};
  rank(all,
       [](const Outcome& outcome) { return std::pair(outcome.example->verdict, outcome.fails); });
  return all;
}

std::string title(const Outcome& outcome, const ExperimentResult& experiment) {
  const auto& variant = outcome.example->variant;
  const auto peers = std::ranges::count_if(experiment.tasks, [&](const judge::TaskResult& task) {
    return task.group == judge::Group::treatment && task.variant == variant;
  });
  if (variant && peers == 1) return *variant;
  return fmt::format("{}{} of {}", variant ? *variant + ", " : "", outcome.tasks,
                     counted(static_cast<std::size_t>(peers), "task"));
}

std::vector<Measure> measures(const judge::Comparison& comparison) {
  std::vector<Measure> rows;
  const auto add = [&](const char* name, auto cell,
                       int GroupSummary::* over = &GroupSummary::judged) {
    const auto shown = [&](const GroupSummary& group) {
      return group.*over == 0 ? std::string("–") : cell(group);
    };
    rows.push_back({name, shown(comparison.control), shown(comparison.treatment)});
  };
  add(
      "tasks", [](const GroupSummary& group) { return std::to_string(group.tasks); },
      &GroupSummary::tasks);
  add("bad (95% interval)", bad_share, &GroupSummary::tasks);
  add("p50 / p95 / p99", [](const GroupSummary& group) {
    return fmt::format("{} / {} / {}", show(group.p50), show(group.p95), show(group.p99));
  });
  add("calls a task",
      [](const GroupSummary& group) { return fmt::format("{:.1f}", group.calls_per_task); });
  if (comparison.control.tokens_per_task > 0 || comparison.treatment.tokens_per_task > 0)
    add("tokens a task",
        [](const GroupSummary& group) { return fmt::format("{:.0f}", group.tokens_per_task); });
  return rows;
}

}  // namespace squall::report
