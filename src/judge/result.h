#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "history/group.h"
#include "judge/exploration.h"
#include "judge/timeouts.h"
#include "plan/verdict.h"

// What a run came to. Reports and the ledger need nothing else, so a page outlives its history.
namespace squall::judge {

using history::Group;
using plan::Verdict;

enum class Severity { warning, error };
constexpr std::string_view words(Severity) { return "warning error"; }

enum class Status { passed, fixed, accepted, inconclusive, open };
constexpr std::string_view words(Status) { return "passed fixed accepted inconclusive open"; }

struct Finding {
  std::string id;
  Severity severity = Severity::error;
  std::optional<std::string> dependency;
  std::string summary;
  std::string fix;
  std::vector<std::uint64_t> evidence;  // `seq` of events in the history
  int count = 1;                        // tasks that showed it; the summary is the first one's
  std::string effect;                   // the one that was duplicated; not stored
};

// Something that happened to a task. Times count from the task's start.
struct Mark {
  enum class Kind { call, delivery, queue, warning, success, failure, crash, deadline };
  Kind kind = Kind::call;
  Duration at{};
  Duration until{};     // the end of a call, or of the last of `count`
  std::string lane;     // a dependency, or "agent"
  std::string what;     // "POST /events", "exit 1", a log line
  std::string outcome;  // of a call: "201", "reset", "no reply"
  int count = 1;        // repeats folded into this mark
  Duration gap{};       // the typical wait between them
  Duration first_gap{};
  Duration last_gap{};
  bool faulted = false;
  bool failed = false;
  bool retry = false;
  bool effect = false;  // a declared effect that the upstream carried out
};
constexpr std::string_view words(Mark::Kind) {
  return "call delivery queue warning success failure crash deadline";
}

struct TaskResult {
  std::string id;
  Group group = Group::treatment;
  std::optional<std::string> variant;
  Verdict verdict = Verdict::inconclusive;
  std::string reason;
  Duration duration{};
  int faults_fired = 0;
  int trial = 0;                     // tasks of one trial share an agent process and a number
  Duration sent{};                   // since the first task of its trial
  std::optional<Duration> taken_up;  // from sending to delivery (worker) or answer; unset if never
  std::optional<Duration> skipped;   // the part of `duration` that took no real time
  int calls = 0;
  std::int64_t tokens = 0;
  int uncounted = 0;       // calls that the model took up, and whose tokens it never reported
  int not_understood = 0;  // calls that did not fit their protocol, and passed unread
  bool live = false;       // a user's task on the gateway, not a canary
  std::vector<Finding> findings;

  // Kept for the first control and the worst treated tasks; empty for the rest.
  std::vector<Mark> marks;  // each call, folded only past limits::timeline_marks
  std::vector<Mark> story;  // repeats folded, short enough for a terminal
  std::optional<Duration> fault_from;
  std::optional<Duration> fault_until;
  std::vector<std::string> output;  // the agent's last lines, redacted
};

struct GroupSummary {
  int tasks = 0;
  int judged = 0;      // not inconclusive
  int bad = 0;         // hung, lost or corrupted
  double bad_low = 0;  // the 95% Wilson interval of bad / judged
  double bad_high = 1;
  Duration p50{};
  Duration p95{};
  Duration p99{};
  double calls_per_task = 0;
  double tokens_per_task = 0;
};

struct Comparison {
  GroupSummary control;
  GroupSummary treatment;
  std::string note;  // says so where there are too few tasks to tell the groups apart
};

struct Acceptance {
  std::string by;
  std::string reason;
  std::string until;  // an inclusive UTC date
};

struct RunLink {
  std::string run;
  std::string commit;
};

// An earlier failure that keeps an experiment open, though this run of it did not fail.
struct HeldOpen {
  RunLink by;
  Status status = Status::passed;  // of this run alone
};

// An open failure of an experiment that has been deleted or renamed.
struct RemovedFailure {
  std::string name;
  std::string question;
  Verdict verdict = Verdict::inconclusive;
  RunLink failed;
  std::string note;  // why it stands, and the ways out
};

struct ExperimentResult {
  std::string name;
  std::string question;
  std::string fingerprint;
  Verdict verdict = Verdict::inconclusive;
  std::string reason;  // one sentence, which states the deadline
  std::string advice;  // for `inconclusive`: what to do, often a line to add to the file
  Status status = Status::inconclusive;  // the judge gives open, inconclusive or passed
  std::vector<Verdict> expect;
  std::vector<std::string> faults;  // what was broken, in words
  int faults_fired = 0;
  Duration deadline{};
  std::optional<Duration> objective;
  bool under_load = false;
  bool incomplete = false;  // the history has a gap
  std::uint64_t seed = 0;
  int trials = 1;                 // run for each variant
  std::vector<Finding> findings;  // errors first
  std::vector<TaskResult> tasks;
  std::optional<Comparison> comparison;  // under load and on the gateway
  std::string stopped_by;                // on the gateway: why the experiment ended
  Timings timings;
  std::string definition;  // from `explore`: its lines for an experiment file

  // Filled in from the ledger and the acceptances.
  std::optional<Acceptance> acceptance;
  std::optional<RunLink> fixes;  // the failing run that this one fixes
  std::optional<HeldOpen> held_open;
  std::vector<std::string> notes;
  std::string file;  // the experiment file, from the project's folder
  std::vector<std::string>
      other_files;                     // the experiment files beside it, with failures of their own
  std::optional<bool> committed;       // git had the experiment as it ran; unset if not known
  std::vector<std::string> variables;  // as in plan::Experiment
  // From the run's start to this result; more where a wrong clock would put it before an earlier
  // one. It decides the order of runs.
  std::int64_t settled_us = 0;

  bool on_gateway() const { return !stopped_by.empty(); }
  // The treated task that decided the verdict, or the control where that failed; null if none ran.
  const TaskResult* worst_task() const;
  // Whether this task keeps the experiment open: an unexpected verdict or an error finding.
  bool fails(const TaskResult& task) const;
};

struct RunResult {
  int version = 1;
  std::string run;
  std::uint64_t seed = 0;
  std::string history;  // path
  std::string started;  // UTC, as utc_now() writes it
  std::string by;       // who ran it
  std::string commit;   // the agent's; empty outside a git checkout
  std::vector<ExperimentResult> experiments;
  std::optional<Exploration> exploration;
  std::vector<RemovedFailure> removed;
  bool unfinished = false;  // stored on the way, to be replaced unless squall is killed first
};

// The format of `--json`. Reading throws UsageError.
std::string to_json(const RunResult& result);
RunResult result_from_json(std::string_view text);

}  // namespace squall::judge
