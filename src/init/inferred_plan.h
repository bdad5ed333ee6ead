#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/redact.h"
#include "init/observation.h"

// The dependencies and effects that the agent's runs suggest.
namespace squall::init {

// What shows that the task needs a dependency.
struct Need {
  bool in_every_control = true;
  bool carries_task = false;  // a call holds words of the task, or comes between the model's turns
  bool writes = false;
  bool creates = false;                 // a reply names what was made
  bool named_as_work = false;           // not every call is named like telemetry or a log
  std::optional<bool> failure_matters;  // unset: not tried

  bool is_evident() const { return named_as_work && (carries_task || creates); }
  // A careless agent ends the same when a call that it needs fails, so that alone is not enough.
  bool is_incidental() const {
    return !in_every_control || (failure_matters == false && !is_evident());
  }
};

struct InferredDependency {
  std::string name;
  const protocols::Protocol* protocol = &protocols::http_protocol;
  Url upstream;
  std::optional<std::size_t> watched_url;
  std::vector<std::string> command;  // of a stdio server, in place of `upstream`
  bool by_variable = false;
  bool intercept = false;
  bool credential = false;
  int calls = 0;
  int task_calls = 0;
  bool standby = false;   // a variable names it, but the first run's task did not call it
  std::string used_when;  // of a standby: "when model fails"
  Need need;
};

// An operation of the controls, as the judge has learned it.
struct LearnedCall {
  std::string name;
  std::string description;  // "a write, once: its reply names a new id each time"
  bool is_write = false;
};

struct FailedControl {
  std::string reason;
  std::string advice;
};

struct InferredPlan {
  std::vector<InferredDependency> dependencies;
  std::vector<std::string> failed_calls;
  // The names of the dependencies that stand for its commands and its files, if it has any.
  std::vector<std::pair<std::string, const protocols::Protocol*>> on_machine;
  std::string success_words;  // a regular expression

  // From the rehearsal.
  bool needs_workspace = false;  // the agent changed its folder when something failed
  int controls = 0;
  int probes = 0;  // trials in which a dependency failed
  std::vector<LearnedCall> learned;
  std::vector<std::string> varying;  // the writes whose count differs between the controls
  std::optional<FailedControl> failed_control;
  std::string broken_after;  // the failures that were tried, if the agent has not worked since
  std::set<Duration> sdk_timeouts;  // that requests declare
};

// `with_standbys` keeps the watched URLs that the task did not call, for a rehearsal to sort out.
InferredPlan infer_plan(const Observation& observation, const Redactor& redactor,
                        bool with_standbys = false);

// What the calls look like, or else the `guess` from a variable's name.
const protocols::Protocol* protocol_from(const std::vector<ObservedCall>& calls,
                                         const protocols::Protocol* guess);

}  // namespace squall::init
