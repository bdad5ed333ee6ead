#pragma once

#include <deque>
#include <string>
#include <vector>

#include "history/log.h"
#include "history/setup.h"
#include "judge/fallback.h"
#include "judge/overall.h"

// Verdicts and findings, which depend on nothing but an experiment's setup and events.
namespace squall::judge {

// What `task.verify` is told of the task that it checks.
struct VerifyRequest {
  std::string task;
  std::string claim = "none";
  std::string answer;  // with secrets blanked
};
VerifyRequest verify_request(const TaskFacts& facts);

// What the driver must still do before the trials so far can be judged.
struct NextStep {
  bool control_failed = false;
  std::vector<VerifyRequest> verify;  // tasks of the last trial
  bool recheck = false;
  bool probe = false;
  std::string fallback_for;        // a dependency, for a trial that shows what stands in for it
  bool aftermath = false;          // an aftermath task, or one more, in the trial that is running
  bool first_turn_failed = false;  // of that trial's treated conversation
};

// Judges an experiment while its events are appended. A finished trial is judged once; only a later
// control that bears on it has it judged again. A trial that is still running, as the gateway's
// single trial is, is judged anew whenever it has grown. Both arguments must outlive the judge.
class Judge {
 public:
  Judge(const history::Setup& setup, const history::Events& events)
      : setup_(setup), events_(events), sorter_(setup) {}

  NextStep wanted();
  Judgement judgement();

 private:
  struct JudgedTrial {
    std::deque<TaskFacts> facts;
    std::vector<JudgedTask> tasks;
    bool probe_failed = false;  // its aftermath task fails after a restart too
  };
  // What the tasks that met no fault have shown.
  struct Controls {
    Baseline baseline;
    std::vector<const TaskFacts*> tasks;
    const TaskFacts* aftermath = nullptr;  // shows whether the agent can do a second task
    std::optional<Reason> failure;
    std::optional<Reason> live_failure;
    Fallbacks fallbacks;
    bool rechecked = false;
    bool recheck_failed = false;
  };

  void catch_up();
  bool has_baseline_controls(const Trial& trial) const;
  void learn_baseline();
  bool wants_more_controls() const;
  // Returns the first trial whose rulings may change because of this one.
  std::size_t note_controls(std::size_t index);
  void note_live_controls();
  bool second_control_failed(const TaskFacts& treated) const;
  JudgedTask rule_on_treated(const TaskFacts& facts,
                             const std::optional<Reason>& no_baseline) const;
  std::optional<Finding> aftermath_finding(const JudgedTrial& trial) const;
  void rule_on_trial(JudgedTrial& trial) const;

  const history::Setup& setup_;
  const history::Events& events_;
  std::size_t events_read_ = 0;
  EventSorter sorter_;
  Controls controls_;
  std::deque<JudgedTrial> trials_;
};

Judgement judge(const history::Setup& setup, const history::Events& events);

// On the gateway, a first look at one task, which need not have closed, given its own events and
// those of a control.
struct Triage {
  std::optional<VerifyRequest> verify;
  bool failed_control = false;
  bool wants_recheck = false;
  std::optional<Reason> bad;  // hung, lost, corrupted, silent or past its retry budget
  // The rest is of a task that has closed.
  std::optional<Reason> unjudged;       // why, for a live task that met the fault
  std::optional<Duration> faulted_for;  // how long it took, if it met the fault
  std::optional<Verdict> live_control;  // its verdict, if it was seen whole
};
Triage triage(const history::Setup& setup, const history::Events& task,
              const history::Events& control);
// For an open task: `bad` and `unjudged` as they would be if it closed now. Neither is set unless
// it has ended.
Triage triage_so_far(const history::Setup& setup, history::Events task,
                     const history::Events& control);

// A result with no experiment in it yet.
RunResult run_result(const history::Header& header, const std::string& history_path);

// Judges a saved history. Throws UsageError for a file that is not one.
JudgedRun judge_file(const std::string& path);
// The same with the `effects`, `fallback` and signals of an edited file in place of the run's own.
JudgedRun judge_file(const std::string& path, const plan::Plan& edited, const Redactor& redactor);

}  // namespace squall::judge
