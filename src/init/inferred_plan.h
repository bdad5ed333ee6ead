#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/redact.h"
#include "init/observation.h"

// The dependencies, effects and signals that a run suggests.
namespace squall::init {

struct InferredDependency {
  std::string name;
  const protocols::Protocol* protocol = &protocols::http_protocol;
  Url upstream;
  std::optional<std::size_t> watched_url;
  bool by_variable = false;
  bool intercept = false;
  bool credential = false;
  int calls = 0;
  int task_calls = 0;
};

struct Write {
  std::size_t dependency = 0;
  std::string pattern;
  int times = 0;
};

struct InferredPlan {
  std::vector<InferredDependency> dependencies;
  std::vector<Write> effects;
  std::vector<Write> reads;  // their method says write, but their name says read
  std::vector<Write> notes;  // status updates, which a failed task writes too
  std::vector<std::string> failed_calls;
  std::string success_call;
  std::string success_words;   // a regular expression
  bool needs_success = false;  // nothing else tells that a task has ended
};

InferredPlan infer_plan(const Observation& observation, const Redactor& redactor);

}  // namespace squall::init
