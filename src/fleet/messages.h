#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "blast/budget.h"
#include "history/event.h"
#include "tasks/agent_profile.h"

// The messages of a fleet. The replica that armed an experiment is its leader, and every replica is
// a member. The leader sends orders, and members send reports. Times are on the leader's clock, and
// count from arming. A task goes by its `tag`: a canary's id, or a digest of a live task's key.
namespace squall::fleet {

// A digest of all that replicas must agree on to run the experiment together.
std::string terms_of(const plan::Experiment& experiment);

struct Replica {
  std::string id;     // new each time the process starts
  std::string label;  // for people: its host and admin address
};

struct ExperimentSpec {
  std::string experiment;
  std::string terms;
  std::uint64_t seed = 0;
  std::string by;
  std::string started;
};

struct ProgressReport {
  int treated_room = 0;
  int control_room = 0;
  bool older_tasks_open = false;  // at any replica
  tasks::JobProfile profile;      // that any replica has learned
  std::string stopped_by;
  int treated = 0;
  int controls = 0;
  int open = 0;
  int bad = 0;
  int faults_fired = 0;

  bool operator==(const ProgressReport&) const = default;
};

struct Enrolment {
  std::string tag;
  std::string id;
  std::size_t key_bytes = 0;  // of a live task
  history::Group group = history::Group::treatment;
  bool live = true;
  bool fronted = false;
  std::optional<plan::Mutation> mutation;
  Duration at{};
  std::uint64_t key_hash = 0;  // of a live task: for asking who saw its key before arming
};

// What one fault has done to a task at one member.
struct FaultCount {
  int passed = 0;
  int fired = 0;
  std::optional<Duration> since;
  std::optional<std::string> refused_credential;  // a digest
  bool renewed = false;

  bool operator==(const FaultCount&) const = default;
};

struct FaultCounts {
  std::string tag;
  std::vector<FaultCount> faults;
  std::vector<std::string> traces;

  bool operator==(const FaultCounts&) const = default;
};

struct LeaderMessage {
  // A task is enrolled, then confirmed once every member follows it, or else withdrawn. Its treated
  // calls take turns, so that each member knows what the faults have done at the others.
  enum class Kind { beat, enrol, confirm, withdraw, turn, tally, close, over, halt };
  Kind kind = Kind::beat;
  std::string run;
  std::uint64_t seq = 0;
  Duration at{};
  ProgressReport progress_report;
  std::optional<ExperimentSpec> spec;  // only in a beat or a halt
  Enrolment task;
  std::string member;  // whose turn or tally it is; in a withdraw, the only member to obey
  FaultCounts tally;
};
constexpr std::string_view words(LeaderMessage::Kind) {
  return "beat enrol confirm withdraw turn tally close over halt";
}

// Any replica may give this order. It is outside every run's sequence.
LeaderMessage halt_order(const std::string& experiment, const std::string& reason);

struct MemberMessage {
  // A member that is `leaving` drains its calls, and has `left` once they are all reported.
  enum class State { present, leaving, left, lapsed };
  std::string run;
  Replica from;
  std::uint64_t seq = 0;
  State state = State::present;
  Duration through{};  // nothing earlier is still to be reported
  bool older_tasks_open = false;
  bool awaits_baseline = false;
  blast::Aftermath aftermath;
  tasks::JobProfile profile;
  std::optional<blast::Stop> stop;
  std::vector<Enrolment> claims;
  std::vector<std::string> following;
  std::vector<std::string> missed;  // tasks with an earlier call that it did not record
  std::vector<history::Event> events;
  std::vector<std::string> busy;  // every task that cannot settle here yet
  std::vector<FaultCounts> tallies;
  std::vector<std::string> turns_done;
  std::vector<std::string> turns_wanted;
};
constexpr std::string_view words(MemberMessage::State) { return "present leaving left lapsed"; }

// Reading throws UsageError.
std::string to_json(const LeaderMessage& order);
std::string to_json(const MemberMessage& report);
LeaderMessage order_from(std::string_view text);
MemberMessage report_from(std::string_view text);

}  // namespace squall::fleet
