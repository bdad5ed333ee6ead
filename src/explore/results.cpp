#include "explore/results.h"

#include <fmt/core.h>

#include "base/text.h"
#include "judge/judge.h"
#include "runner/runs.h"

namespace squall::explore {
namespace {

constexpr std::size_t named_alike = 8;

}  // namespace

Results::Results(const plan::Plan& plan, const history::Header& header, const Observer& observer)
    : observer_(observer),
      journal_(plan, header),
      outcome_{judge::run_result(header, runner::history_path(plan, header.run))} {}

judge::ExperimentResult& Results::keep(CaseRun tried) {
  auto& result = outcome_.result.experiments.emplace_back(
      journal_.keep(tried.setup, std::move(tried.trace.events)));
  if (!tried.made.faults.empty()) result.definition = to_yaml(tried.made);
  return result;
}

std::string Results::add_unfailed(CaseRun tried) {
  // As an experiment it would demand a rejection, which the agent has shown to be needless.
  if (tried.made.guesses_field && tried.seen.status != judge::Status::inconclusive) return "";
  if (tried.seen.status == judge::Status::passed) return keep(std::move(tried)).name;
  if (tried.seen.unfired()) return "";
  const auto [first, is_new] = doubts_.emplace(tried.advice, tried.made.name);
  if (is_new)
    observer_.reported(keep(std::move(tried)));
  else
    alike_[first->second].push_back(tried.made.name);
  return first->second;
}

std::string Results::add_failure(CaseRun tried, std::vector<std::string> notes) {
  causes_.add(tried.seen.causes, tried.made.name);
  outcome_.failures.push_back(tried.made);
  auto& result = keep(std::move(tried));
  result.notes = std::move(notes);
  observer_.reported(result);
  return result.name;
}

std::string Results::add_unconfirmed(CaseRun tried, int reruns) {
  const auto [first, is_new] = doubts_.emplace(tried.seen.causes.front(), tried.made.name);
  if (!is_new) {
    alike_[first->second].push_back(tried.made.name);
    return first->second;
  }
  auto& result = keep(std::move(tried));
  result.status = judge::Status::inconclusive;
  if (reruns == 0) {
    result.notes = {"Not confirmed: it failed once, and the exploration ended before a rerun."};
    result.advice = "Add it to the file and run it, or explore again with a longer --budget.";
  } else {
    result.notes = {fmt::format("Not confirmed: it failed once, and not in {} reruns.", reruns)};
    result.advice = "Add it to the file with `trials: 10`, and see how often `squall run` fails.";
  }
  observer_.reported(result);
  return result.name;
}

void Results::add_control(CaseRun tried, std::optional<history::Gap> doubt) {
  if (std::exchange(has_control_, true)) return;
  auto& events = tried.trace.events;
  if (doubt) events.insert(events.end() - 1, {.t = events.back().t, .body = std::move(*doubt)});
  observer_.reported(keep(std::move(tried)));
}

std::optional<std::string> Results::add_if_known(const CaseRun& tried) {
  auto name = causes_.reported_as(tried.seen.causes);
  if (name) alike_[*name].push_back(tried.made.name);
  return name;
}

Outcome Results::close(judge::Exploration exploration) {
  for (auto& result : outcome_.result.experiments) {
    auto names = alike_[result.name];
    if (names.empty()) continue;
    const auto count = names.size();
    names.resize(std::min(count, named_alike));
    result.notes.push_back(fmt::format("{} had the same cause: {}{}.", counted(count, "other case"),
                                       join(names, ", "), count > named_alike ? ", and more" : ""));
  }
  outcome_.result.exploration = std::move(exploration);
  outcome_.unwritten = journal_.close();
  return std::move(outcome_);
}

}  // namespace squall::explore
