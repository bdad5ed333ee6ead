#pragma once

#include <boost/describe/class.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

// The bodies of the admin API, which docs/openapi.yaml describes. base/json_fields.h reads and
// writes them.
namespace squall::gateway {

inline constexpr std::string_view default_admin = "127.0.0.1:7373";

struct Request {
  std::string by;
  std::string commit;       // the agent's commit
  std::string fingerprint;  // if given, it must match the gateway's copy
  std::optional<std::uint64_t> seed;
  bool dry_run = false;
};
BOOST_DESCRIBE_STRUCT(Request, (), (by, commit, fingerprint, seed, dry_run));

// What the proxy at `front` has sent to squall in the last minute. Shares are of all task keys.
struct RoutingState {
  std::string front;
  double slice = 0;
  double arriving = 0;
  bool outside_slice = false;
};
BOOST_DESCRIBE_STRUCT(RoutingState, (), (front, slice, arriving, outside_slice));

struct DependencyState {
  std::string name;
  std::string listen;
  std::string upstream;
  std::uint64_t calls = 0;
  std::uint64_t examined = 0;         // HTTP calls that were searched for a key
  std::optional<double> keyed_share;  // the share of those that had one
  std::optional<RoutingState> routing;
};
BOOST_DESCRIBE_STRUCT(DependencyState, (),
                      (name, listen, upstream, calls, examined, keyed_share, routing));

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
BOOST_DESCRIBE_STRUCT(Arming, (),
                      (experiment, question, run, seed, faults, reach, stops, replicas,
                       dependencies));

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
BOOST_DESCRIBE_STRUCT(ArmedState, (),
                      (experiment, run, state, by, since, max_tasks, treated, controls, open, bad,
                       faults_fired, stopped_by));
void fields(ArmedState& x, auto&& f) { f("left_ms", x.left); }

struct State {
  std::string version;
  std::string started;
  bool draining = false;
  std::vector<ArmedState> armed;
  std::vector<DependencyState> dependencies;
};
BOOST_DESCRIBE_STRUCT(State, (), (version, started, draining, armed, dependencies));

struct Halted {
  std::vector<std::string> halted;
};
BOOST_DESCRIBE_STRUCT(Halted, (), (halted));

struct Keys {
  std::vector<std::string> keys;
};
BOOST_DESCRIBE_STRUCT(Keys, (), (keys));

struct TaskIds {
  std::vector<std::string> ids;  // in the order of the keys
};
BOOST_DESCRIBE_STRUCT(TaskIds, (), (ids));

struct Failure {
  std::string error;
};
BOOST_DESCRIBE_STRUCT(Failure, (), (error));

}  // namespace squall::gateway
