#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

// The bodies of the admin API, which docs/openapi.yaml describes. Reading throws UsageError.
namespace squall::gateway {

inline constexpr std::string_view default_admin = "127.0.0.1:7373";

struct Request {
  std::string by;
  std::string commit;       // the agent's
  std::string fingerprint;  // if given, the gateway's must be the same
  std::optional<std::uint64_t> seed;
  bool dry_run = false;
};

struct DependencyState {
  std::string name;
  std::string listen;
  std::string upstream;
  std::uint64_t calls = 0;
  std::uint64_t examined = 0;         // HTTP calls that were searched for a key
  std::optional<double> keyed_share;  // of those
};

struct Arming {
  std::string experiment;
  std::string question;
  std::string run;  // empty for a dry run
  std::uint64_t seed = 0;
  std::vector<std::string> faults;
  std::string reach;
  std::vector<std::string> stops;
  std::vector<std::string> replicas;  // none outside a fleet
  std::vector<DependencyState> dependencies;
};

struct ArmedState {
  std::string experiment;
  std::string run;
  std::string state;  // "armed", or "finishing" once the fault is lifted
  std::string by;
  std::string since;
  Duration left{};
  int max_tasks = 0;
  int treated = 0;
  int controls = 0;
  int open = 0;
  int bad = 0;
  int faults_fired = 0;
  std::string stopped_by;
};

struct State {
  std::string version;
  std::string started;
  bool draining = false;
  std::vector<ArmedState> armed;
  std::vector<DependencyState> dependencies;
};

struct Halted {
  std::vector<std::string> halted;
};

struct Keys {
  std::vector<std::string> keys;
};

struct TaskIds {
  std::vector<std::string> ids;  // in the order of the keys
};

struct Failure {
  std::string error;
};

template <class Body>
std::string to_json(const Body& body);
template <class Body>
Body from_json(std::string_view text);

// Throws UsageError where the JSON has a key that Request lacks.
void refuse_unknown_keys(std::string_view text);

}  // namespace squall::gateway
