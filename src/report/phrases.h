#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "judge/result.h"
#include "report/terminal.h"

// What every format says, in the same words. The text is raw: each format escapes it its own way.
namespace squall::report {

// The text that `show` makes of each item.
template <class Items, class Show>
std::vector<std::string> texts_of(const Items& items, Show show) {
  std::vector<std::string> texts;
  texts.reserve(items.size());
  for (const auto& item : items) texts.emplace_back(std::invoke(show, item));
  return texts;
}

// "47 × POST /events → reset, 0.2 s apart", without the lane.
std::string describe(const judge::Mark& mark);
// The same, but the length of a call that met the fault is given however short it is.
std::string describe_timed(const judge::Mark& mark);
// " (effect)", " (fault)" or nothing.
std::string tag_of(const judge::Mark& mark);

// "fired 47 times", "never fired".
std::string fired(const judge::ExperimentResult& experiment);

// "recovered or degraded".
std::string expected(const judge::ExperimentResult& experiment);

// "retry-unbounded", with "in 3 tasks" where it repeats.
std::string title(const judge::Finding& finding);

// "retry-unbounded, worker-pinned".
std::string finding_ids(const judge::ExperimentResult& experiment);

// "by platform-team until 2027-03-01: the reason".
std::string describe(const judge::Acceptance& acceptance);

// "run 0193 at commit 1a2b3c4d".
std::string describe(const judge::RunLink& link);

// The first digits of a commit's hash, with any suffix such as "-dirty".
std::string short_commit(const std::string& commit);

// "2 open, 1 passed", worst first.
std::string tally(const std::vector<judge::Status>& statuses);
std::string tally(const judge::RunResult& run);

// Open or inconclusive: somebody has to act.
bool needs_action(judge::Status status);
// Passed or fixed.
bool is_pass(judge::Status status);

std::vector<const judge::ExperimentResult*> worst_first(const judge::RunResult& run);

// The commands that move an experiment on; none where nothing is left to do.
std::vector<std::string> next_commands(const judge::ExperimentResult& experiment,
                                       const Flags& flags = {});

// The same for a reader who has not seen the run's command line, and may have no ledger. They work
// in the folder of the experiment's file. `seed` is that of the failure which stands, if known.
std::vector<std::string> commands_to_paste(const judge::ExperimentResult& experiment,
                                           std::optional<std::uint64_t> seed = {});

// The lines of the advice, with their indentation.
std::vector<std::string> advice_lines(const judge::ExperimentResult& experiment);
// The lines that `explore` suggests for the experiment file.
std::vector<std::string> definition_lines(const judge::ExperimentResult& experiment);

// Treated tasks with the same variant and verdict.
struct Outcome {
  const judge::TaskResult* example = nullptr;  // one with a timeline, if any has
  std::size_t tasks = 0;
  bool fails = false;
  std::vector<std::string> finding_ids;
};

// Worst first. Empty for a single treated task, whose outcome is the experiment's own.
std::vector<Outcome> outcomes(const judge::ExperimentResult& experiment);

// "truncated-json", "8 of 10 tasks", "bom, 2 tasks".
std::string title(const Outcome& outcome, const judge::ExperimentResult& experiment);

struct Measure {
  std::string name;
  std::string control;
  std::string treatment;
};

std::vector<Measure> measures(const judge::Comparison& comparison);

}  // namespace squall::report
