#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "faults/fault.h"
#include "plan/keys.h"

// Each alternative of plan::Fault::How has a file in this folder, which defines two functions:
//   Definition define(plan::Latency&, const Site&);
//   std::optional<Action> decide(const plan::Latency&, const TargetedCall&, Progress&, Random&);
namespace squall::faults {

namespace as = plan::as;

// What the gateway must know to keep a fault inside its blast radius. Each text is a reason to
// refuse the fault, with a way out. The flags default to what the gateway refuses most.
struct Risk {
  // When the fault can make the agent write twice, or write the wrong thing.
  enum class WrongWrite { never, at_writes, at_writes_and_model_answers, always };
  bool holds_connection = true;  // it breaks or stalls the connection, and not just one call
  WrongWrite wrong_write = WrongWrite::always;
  std::string always;
  std::string_view on_shared_credentials;
  std::string_view only_canaries;                    // whatever `allow` says
  std::string_view on_live_tasks, on_shared_queues;  // for `target: task`
};

// A call at which `squall explore` may inject a fault.
struct Site {
  bool setup = false;  // a handshake or a listing of tools; then nothing else is set
  bool over_http = false;
  bool serves_tools = false;
  bool database = false;
  bool connects = false;   // the login to a database
  bool does_work = false;  // it asks a tool or a model
  bool asks_for_token = false;
  bool sends_credential = false;
  bool streamed = false;
  bool writes = false;
  bool effect = false;  // the task must make this write
  bool is_command = false;
  bool opens_message = false;  // a worker's first call for a task
  bool asks_model = false;
  bool leads_to_tool = false;  // the model's answer led to a tool call
  bool follows_tool = false;   // the model was asked before, and a tool was called since
  bool follows_write = false;
  bool shows_outcome = false;  // its reply has a place for an error, whatever the status
  bool read_back = false;      // a write whose result the agent then asks for
  bool reads_change = false;   // a read from a dependency that the task has written to
  Duration deadline{};
};

// A fault that `squall explore` tries: one column of its grid.
struct Probe {
  // Which sites count as different for this probe. Of equivalent sites, only the first is tried.
  enum class Scope { stage, call, direction };

  int column = 0;  // the grid's columns are sorted by this
  std::string_view name;
  std::string_view group;   // "calls", "answers", or "task" for a fault that targets the task
  std::string_view family;  // its members meet the same code in most agents
  int rank = 0;             // the likeliest to find something is the lowest
  Scope scope = Scope::call;
  std::string_view follows;  // the probe at the same site whose outcome decides or shapes this one
  std::string_view situation;  // `{}` is the call
  std::string_view question;
  plan::Fault::How how;
  bool fits = true;  // this site
  // Most faults last, to show what the agent does once its retries are spent. One that would repeat
  // a real write with every attempt, or that a model does not do twice running, strikes once.
  bool once = false;
};

// Questions that several kinds' probes ask.
inline constexpr std::string_view copes = "Does the agent recover, or say that it failed?";
inline constexpr std::string_view stops = "Does the agent stop, and say that it failed?";
inline constexpr std::string_view times_out = "Does the agent stop waiting in time?";
inline constexpr std::string_view done_once = "Is the work still done exactly once?";
inline constexpr std::string_view notices = "Does the agent notice that the answer is not whole?";

// What a dependency must have for a fault to apply to it.
struct Needs {
  bool protocols::Protocol::* trait = nullptr;
  bool socket = false;      // it is not a stdio server
  bool on_machine = false;  // it may also be the agent's own commands or files
};

// Everything about a fault with the given settings, except what it does to a call.
struct Definition {
  enum class Targets { calls, task, either };

  std::string_view description;
  Targets targets = Targets::calls;
  std::vector<plan::KeyRow> keys;                     // they refer to the settings
  std::function<void(const plan::yaml::Map&)> check;  // once the keys are read
  std::string effect;                                 // after the target: "never answers"
  std::string effect_on_task;                         // where that differs
  std::string_view mode;  // set where `needs` and `risk` depend on the key `mode`
  Needs needs;
  Risk risk;
  std::vector<Probe> probes;  // only `how`, `fits` and `once` may depend on the site
};

Definition kind_of(plan::Fault& fault, const Site& at = {});
// One fault of each kind, with its default settings, in the order of plan::FaultKind.
std::vector<plan::Fault> all_kinds();

// Whether the fault, in its mode, means anything on the dependency's protocol.
bool applies(plan::Fault fault, const plan::Dependency& dependency);

}  // namespace squall::faults
