#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "faults/precedent.h"
#include "protocols/call.h"
#include "tasks/work.h"

namespace squall::tasks {

// How the user's producer and worker treat a job. In a fleet, what one replica learns holds for
// all.
struct JobProfile {
  bool wraps_payload = false;   // `enqueue` sends it in a form that squall corrupts on the way
  bool stores_results = false;  // the worker stores each job's result where squall sees it

  bool operator==(const JobProfile&) const = default;
  void add(const JobProfile& more) {
    wraps_payload = wraps_payload || more.wraps_payload;
    stores_results = stores_results || more.stores_results;
  }
};

// What an experiment's earlier trials have shown about the agent.
struct AgentProfile {
  std::set<std::string> heartbeats;        // calls that the agent makes with no task in hand
  std::vector<std::string> reply_samples;  // of the control, for a fault that corrupts replies
  std::map<std::pair<std::string, std::string>, protocols::Tool> tools;  // by dependency and name
  std::set<std::string> work_queues;  // those that the agent asks for work with no task in hand
  Duration longest_task{};
  Duration longest_waiting{};       // the most that a control spent in pauses between its calls
  std::optional<int> fewest_calls;  // that a control made for its work
  JobProfile jobs;
  bool rejects_are_final = false;  // a rejected message stayed away until the deadline
  bool retry_not_awaited = false;  // a task closed early for want of `awaits_late_retries`
  UsualWork work;
  std::vector<faults::Exchange> exchanges;  // of the controls: the first of each kind of request
  std::map<std::string, protocols::HttpReply> token_refusals;  // by dependency
  bool verify_is_invariant = false;  // it passed before the control that learned those
};

}  // namespace squall::tasks
