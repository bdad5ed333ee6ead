#include <fmt/core.h>

#include "faults/kind.h"

namespace squall::faults {
namespace {

using plan::Outage;
using protocols::DatabaseError;

const plan::Meanings<DatabaseError> database_errors{
    {DatabaseError::unavailable, "is unavailable"},
    {DatabaseError::serialization_failure, "reports a serialization failure"},
    {DatabaseError::deadlock, "reports a deadlock"},
    {DatabaseError::read_only, "has become read-only"},
    {DatabaseError::too_many_connections, "has too many connections"},
    {DatabaseError::shutdown, "is shutting down"}};

// Whether a real database could answer the call with that error.
bool can_meet(const protocols::Request& request, DatabaseError error) {
  switch (error) {
    case DatabaseError::serialization_failure:
    case DatabaseError::deadlock: return !request.connects;
    case DatabaseError::read_only: return request.write;
    case DatabaseError::too_many_connections: return request.connects;
    default: return true;
  }
}

Outage database_outage(DatabaseError error) {
  return {.mode = Outage::Mode::error, .error = error};
}

Needs outage_needs(const Outage& outage) {
  using protocols::Protocol;
  if (outage.error != DatabaseError::unavailable) return {&Protocol::database};
  switch (outage.mode) {
    case Outage::Mode::refuse: return {.socket = true};
    case Outage::Mode::error: return {&Protocol::error_replies};
    case Outage::Mode::lost_reply: return {&Protocol::readable};
    case Outage::Mode::rpc_error:
    case Outage::Mode::tool_error: return {&Protocol::serves_tools};
    case Outage::Mode::dead_session: return {.trait = &Protocol::serves_tools, .socket = true};
    default: return {};
  }
}

Risk outage_risk(const Outage& outage) {
  using enum Outage::Mode;
  const auto mode = outage.mode;
  const bool closes = outage.error == DatabaseError::shutdown ||
                      outage.error == DatabaseError::too_many_connections;
  Risk risk{mode != error || closes,
            mode == lost_reply ? Risk::WrongWrite::always : Risk::WrongWrite::never};
  if (mode == refuse || mode == kill)
    risk.always = fmt::format(
        "an outage with `mode: {}` hits every task. Use `mode: reset` here, or try it with "
        "`squall run`.",
        word(mode));
  if (mode == dead_session)
    risk.always =
        "tasks share a session with the server, so its death would hit every task on it. Use "
        "`mode: rpc-error` here, or try it with `squall run`.";
  return risk;
}

}  // namespace

Definition define(Outage& outage, const Site& at) {
  using enum Outage::Mode;
  using enum Probe::Scope;
  const plan::Meanings<Outage::Mode> modes{{reset, "resets every connection"},
                                           {refuse, "refuses connections"},
                                           {hang, "never answers"},
                                           {error, "answers with error"},
                                           {lost_reply, "does the work, but its reply is lost"},
                                           {kill, "is killed"},
                                           {rpc_error, "answers with a JSON-RPC error"},
                                           {tool_error, "answers with isError"},
                                           {dead_session, "has forgotten the session"}};
  const auto is_error = [&] { return outage.mode == error; };
  const bool names_error = outage.error != DatabaseError::unavailable;
  return {.description = "The dependency is down.",
          .keys = {{"mode", as::word(outage.mode, "mode", modes), "What the dependency does."},
                   {"status", as::integer(outage.status, 400, 599),
                    "With mode: error, the HTTP status.",
                    plan::only_if(is_error, "\"status\" has no effect without mode: error",
                                  "add mode: error, or remove it")},
                   {"cause", as::word(outage.error, "cause", database_errors),
                    "With mode: error, what a database reports.",
                    plan::only_if(is_error, "\"cause\" has no effect without mode: error",
                                  "add mode: error, or remove it")}},
          .effect = names_error ? std::string(database_errors.at(outage.error))
                                : std::string(modes.at(outage.mode)) +
                                      (is_error() ? fmt::format(" {}", outage.status) : ""),
          .mode = word(outage.mode),
          .needs = outage_needs(outage),
          .risk = outage_risk(outage),
          .probes = {
              {10, "error", "calls", "failure", 20, stage, "", "{} answers with an error", copes,
               Outage{error}},
              {20, "reset", "calls", "failure", 70, call, "error", "{} has its connection reset",
               copes, Outage{reset}, !at.setup},
              // A database's clients rely on the server's statement timeout and on TCP keepalives.
              // A hang in squall defeats both, so it would accuse agents that are protected.
              {30, "hang", "calls", "silence", 28, call, "", "{} never answers", times_out,
               Outage{hang}, !at.database},
              {40, "lost-reply", "calls", "unknown", 10, stage, "",
               "{} is done, but its reply is lost", done_once, Outage{lost_reply}, at.writes, true},
              {42, "shutdown", "calls", "restart", 24, direction, "", "The server shuts down at {}",
               copes, database_outage(DatabaseError::shutdown), !at.connects, true},
              {44, "conflict", "calls", "failure", 73, call, "error",
               "{} meets a serialization failure", copes,
               database_outage(DatabaseError::serialization_failure), at.writes, true},
              {46, "read-only", "calls", "failure", 75, direction, "error",
               "The server has become read-only at {}", stops,
               database_outage(DatabaseError::read_only), at.writes},
              {48, "no-slots", "calls", "failure", 77, direction, "error",
               "The server has too many connections at {}", copes,
               database_outage(DatabaseError::too_many_connections), at.connects},
              {90, "denied", "calls", "denial", 76, call, "expire", "{} is forbidden", stops,
               Outage{error, 403}, at.over_http && at.does_work},
              {150, "tool-error", "answers", "failure", 22, stage, "", "{} answers with isError",
               copes, Outage{tool_error}, at.serves_tools},
              {160, "rpc-error", "answers", "failure", 72, call, "error",
               "{} answers with a JSON-RPC error", copes, Outage{rpc_error}, at.serves_tools},
              {170, "dead-session", "answers", "session", 82, direction, "",
               "The session is forgotten at {}", copes, Outage{dead_session}, at.serves_tools}}};
}

std::optional<Action> decide(const plan::Outage& outage, const TargetedCall& call,
                             Progress& /*progress*/, Random& /*random*/) {
  using Mode = plan::Outage::Mode;
  using Break = Action::Break;
  if (!call.targeted) return std::nullopt;
  switch (outage.mode) {
    case Mode::hang: return Action{.breaks = Break::hang};
    case Mode::error:
      if (!can_meet(call.request, outage.error)) return std::nullopt;
      return refusing({.status = outage.status, .database_error = outage.error});
    case Mode::lost_reply: return Action{.breaks = Break::lose_reply};
    case Mode::rpc_error:
      if (call.request.rpc.id.empty()) return std::nullopt;
      return refusing({protocols::Refusal::Kind::rpc_error, 200});
    case Mode::tool_error:
      if (call.request.verb != "call") return std::nullopt;
      return refusing({protocols::Refusal::Kind::tool_error, 200});
    case Mode::dead_session:
      if (call.request.rpc.session.empty()) return std::nullopt;
      return refusing({protocols::Refusal::Kind::dead_session, 404});
    // The runner closes the port or kills the service; a call already on a connection is reset.
    case Mode::kill: return Action{.breaks = Break::reset, .kills = true};
    case Mode::refuse:
    case Mode::reset: break;
  }
  return Action{.breaks = Break::reset};
}

}  // namespace squall::faults
