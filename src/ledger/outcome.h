#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "judge/result.h"

namespace squall::ledger {

using judge::Status;
using plan::Verdict;

// What keeps one variant of an experiment open, and so what an acceptance names.
struct Failure {
  std::optional<std::string> variant;
  Verdict verdict = Verdict::inconclusive;
  std::vector<std::string> findings;  // ids of errors, sorted

  bool operator==(const Failure&) const = default;
};

// One experiment in one run, cut down to what statuses depend on.
struct Outcome {
  std::string run;
  std::string started;
  std::string by;
  std::string commit;
  std::string experiment;
  std::string question;
  std::string fingerprint;
  Verdict verdict = Verdict::inconclusive;
  Status status = Status::inconclusive;  // this run's own, ignoring earlier failures
  std::uint64_t seed = 0;
  int trials = 1;
  std::vector<Failure> failures;
  bool unjudged = false;  // if its failures are accepted, it is still inconclusive
  int failed_trials = 0;  // of the failing variant that failed least often
  int judged_trials = 0;  // on the gateway both count tasks, and passes set this too
  std::optional<judge::RunLink> fixes;
  // These are as in judge::ExperimentResult and judge::RunResult.
  std::string file;
  std::vector<std::string> other_files;
  std::optional<bool> committed;
  std::vector<std::string> variables;
  std::int64_t settled_us = 0;
  bool unfinished = false;

  bool has_failed() const { return status == Status::open || status == Status::accepted; }
  bool has_passed() const { return status == Status::passed || status == Status::fixed; }
  bool is_committed() const { return committed.value_or(has_clean_commit()); }
  // Whether this run's file is now called `name`, in a folder that also holds `others`: it has
  // gone, and no other file is new.
  bool is_renamed_to(const std::string& name, const std::vector<std::string>& others) const {
    const auto was_beside = [&](const auto& one) {
      return std::ranges::count(other_files, one) > 0;
    };
    return !was_beside(name) && std::ranges::all_of(others, was_beside);
  }
  // Whether the earlier run may be of another file, which may hold the same experiment for another
  // agent.
  bool is_beside(const Outcome& earlier) const {
    return !file.empty() && !earlier.file.empty() && file != earlier.file &&
           !earlier.is_renamed_to(file, other_files);
  }
  // How many times a run that passed put the agent to the test.
  int tries() const { return judged_trials > 0 ? judged_trials : trials; }
  // Whether `commit` tells which code ran.
  bool has_clean_commit() const { return !commit.empty() && !commit.ends_with("-dirty"); }
};

// Leaves `run`, `started`, `by` and `commit` empty. outcomes_of fills them in.
Outcome outcome_of(const judge::ExperimentResult& result);
std::vector<Outcome> outcomes_of(const judge::RunResult& run);

// " -f chaos.yaml", for a command that is run in that file's folder; empty where none is needed.
std::string file_option(const std::string& file);

// "hung with retry-unbounded", "empty: lost with crashed".
std::string describe(const Failure& failure);
std::string describe(const std::vector<Failure>& failures);

}  // namespace squall::ledger
