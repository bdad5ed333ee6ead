#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

// How long the agent waits and how often it tries, as far as faults made it show.
namespace squall::judge {

struct TaskFacts;
struct RunResult;

// The agent's attempts at one call that was kept waiting, or kept failing.
struct ObservedTimeout {
  std::string dependency;
  std::string call;   // "POST /events"
  bool held = false;  // it got no answer in good time; else it got failures
  int attempts = 1;
  bool gave_up = false;              // else there might have been more attempts
  std::optional<Duration> timeout;   // after which the agent dropped an attempt
  std::optional<Duration> declared;  // the timeout that its SDK names in a header
  Duration longest{};                // of the attempts
  std::vector<Duration> waits;       // the first few, between attempts
  Duration began{};                  // the first attempt, from the task's start
  Duration total{};                  // from then to their end, or to the end of the watch
  Duration deadline{};
};

struct Timings {
  std::vector<ObservedTimeout> calls;   // the most telling for each call, held and failing
  std::optional<Duration> own_limit;    // the agent ended a task then, with a call still running
  std::optional<Duration> visibility;   // the queue delivered a task again, with a call running
  std::optional<Duration> undisturbed;  // the longest that a queue with acks did not

  void add(const Timings& more);
};

// Of one treated task.
Timings timings_of(const TaskFacts& facts);

struct TimeoutRow {
  std::string dependency;
  std::string call;                 // the one that was measured
  std::optional<Duration> timeout;  // unset: no call was kept waiting
  bool timeout_at_least = false;
  bool timeout_declared = false;  // not waited for, but named by the SDK
  int attempts = 1;
  bool attempts_at_least = false;
  std::vector<Duration> backoff;
  Duration began{};  // the first attempt, from the task's start
  Duration worst_case{};
  bool worst_case_at_least = false;
  Duration deadline{};  // of the experiment that measured it
};

struct TimeoutMap {
  Duration deadline{};
  std::optional<Duration> own_limit;
  std::optional<Duration> visibility;
  bool visibility_at_least = false;
  std::vector<TimeoutRow> dependencies;
  std::vector<std::string> contradictions;  // sentences
};

// Nothing where no call was measured.
std::optional<TimeoutMap> timeout_map(const Timings& timings);
std::optional<TimeoutMap> timeout_map(const RunResult& run);

}  // namespace squall::judge
