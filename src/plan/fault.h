#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/time.h"
#include "plan/pattern.h"
#include "protocols/database_error.h"

// The table of fault kinds, and the settings of each. All else about a kind is in its file in
// faults/.
namespace squall::plan {

struct Outage {
  // The last three need a protocol that serves tools.
  enum class Mode {
    reset,
    refuse,
    hang,
    error,
    lost_reply,
    kill,
    rpc_error,
    tool_error,
    dead_session
  };
  Mode mode = Mode::reset;
  int status = 503;
  protocols::DatabaseError error = protocols::DatabaseError::unavailable;
};
constexpr std::string_view words(Outage::Mode) {
  return "reset refuse hang error lost-reply kill rpc-error tool-error dead-session";
}

struct Latency {
  enum class At { first_byte, each_event };
  Duration delay{};
  Duration jitter{};  // up to this much more
  At at = At::first_byte;
};
constexpr std::string_view words(Latency::At) { return "first-byte each-event"; }

enum class Mutation {
  truncated_json,
  wrong_schema_version,
  empty,
  missing_field,
  wrong_type,
  invalid_utf8,
  lone_surrogate,
  bom,
  nul,
  odd_unicode
};
constexpr std::string_view words(Mutation) {
  return "truncated-json wrong-schema-version empty missing-field wrong-type invalid-utf8 "
         "lone-surrogate bom nul odd-unicode";
}

struct Corrupt {
  std::vector<Mutation> mutations;           // empty: all that apply
  std::optional<std::string> version_field;  // JSON pointers, guessed where left out
  std::optional<std::string> field;
};

struct Credential {
  enum class Mode { expire, revoke, scope };
  Mode mode = Mode::expire;
};
constexpr std::string_view words(Credential::Mode) { return "expire revoke scope"; }

struct RateLimit {
  enum class Mode { rate, quota };
  Mode mode = Mode::rate;
  Duration retry_after = 1s;  // a spent quota names no wait
};
constexpr std::string_view words(RateLimit::Mode) { return "rate quota"; }

struct Stream {
  enum class Mode { cut, reset, stall, pings_only, error_event, garbage };
  Mode mode = Mode::cut;
  std::optional<int> after_events;  // unset: once the answer has begun, and before it ends
};
constexpr std::string_view words(Stream::Mode) {
  return "cut reset stall pings-only error-event garbage";
}

struct Model {
  enum class Mode {
    empty,
    length,
    refusal,
    bad_arguments,
    unknown_tool,
    repeat_tool_call,
    context_overflow
  };
  Mode mode = Mode::empty;
};
constexpr std::string_view words(Model::Mode) {
  return "empty length refusal bad-arguments unknown-tool repeat-tool-call context-overflow";
}

struct Duplicate {
  bool overlap = false;  // the copy comes with the first delivery, not after it
};

struct Restart {};

// What the network does to a reply on its way to the agent.
struct Network {
  std::optional<std::size_t> bandwidth;  // bytes a second
  std::optional<std::size_t> slice;      // bytes a packet
  std::optional<std::size_t> limit_bytes;
  std::optional<Duration> slow_close;
};

// squall answers in the upstream's place.
struct Reply {
  std::optional<std::string> body;  // unset: an error in the form of the control's reply
  int status = 200;
};

struct DroppedWrite {};

struct StaleRead {};

struct CommandFault {
  enum class Mode { fail, hang, kill };
  Mode mode = Mode::fail;
};
constexpr std::string_view words(CommandFault::Mode) { return "fail hang kill"; }

struct DiskFull {};

// In the order of Fault::How.
enum class FaultKind {
  outage,
  latency,
  corrupt,
  credential,
  rate_limit,
  stream,
  model,
  duplicate,
  restart,
  network,
  reply,
  dropped_write,
  stale_read,
  command,
  disk_full
};
constexpr std::string_view words(FaultKind) {
  return "outage latency corrupt credential rate-limit stream model duplicate restart network "
         "reply dropped-write stale-read command disk-full";
}

// The way in which a fault acted. A kind that has no modes stands for itself.
using FaultMode = std::variant<FaultKind, Outage::Mode, Latency::At, Mutation, Credential::Mode,
                               RateLimit::Mode, Stream::Mode, Model::Mode, CommandFault::Mode>;

struct Fault {
  using How =
      std::variant<Outage, Latency, Corrupt, Credential, RateLimit, Stream, Model, Duplicate,
                   Restart, Network, Reply, DroppedWrite, StaleRead, CommandFault, DiskFull>;
  How how;
  CallPattern target;
  int after = 0;
  std::optional<int> count;
  std::optional<Duration> lasts;  // the key `for`
  int turn = 1;                   // of a conversation; the turns before it are left alone

  FaultKind kind() const { return static_cast<FaultKind>(how.index()); }
  bool targets_task() const { return target.dependency == "task"; }
  bool is_outage(Outage::Mode mode) const {
    const auto* outage = std::get_if<Outage>(&how);
    return outage != nullptr && outage->mode == mode;
  }
};

}  // namespace squall::plan
