#include <fmt/core.h>

#include "faults/kind.h"

namespace squall::faults {
namespace {

using plan::Outage;

Needs outage_needs(Outage::Mode mode) {
  using protocols::Protocol;
  switch (mode) {
    case Outage::Mode::refuse: return {.socket = true};
    case Outage::Mode::error: return {&Protocol::error_replies};
    case Outage::Mode::lost_reply: return {&Protocol::readable};
    case Outage::Mode::rpc_error:
    case Outage::Mode::tool_error: return {&Protocol::serves_tools};
    case Outage::Mode::dead_session: return {.trait = &Protocol::serves_tools, .socket = true};
    default: return {};
  }
}

Risk outage_risk(Outage::Mode mode) {
  using enum Outage::Mode;
  Risk risk{mode != error, mode == lost_reply ? Risk::WrongWrite::always : Risk::WrongWrite::never};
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
  return {.description = "The dependency is down.",
          .keys = {{"mode", as::word(outage.mode, "mode", modes), "What the dependency does."},
                   {"status", as::integer(outage.status, 400, 599),
                    "With mode: error, the HTTP status.",
                    plan::only_if(is_error, "\"status\" has no effect without mode: error",
                                  "add mode: error, or remove it")}},
          .effect = std::string(modes.at(outage.mode)) +
                    (is_error() ? fmt::format(" {}", outage.status) : ""),
          .mode = word(outage.mode),
          .needs = outage_needs(outage.mode),
          .risk = outage_risk(outage.mode),
          .probes = {
              {10, "error", "calls", "failure", 20, stage, "", "{} answers with an error", copes,
               Outage{error}},
              {20, "reset", "calls", "failure", 70, call, "error", "{} has its connection reset",
               copes, Outage{reset}, !at.setup},
              {30, "hang", "calls", "silence", 28, call, "", "{} never answers", times_out,
               Outage{hang}},
              {40, "lost-reply", "calls", "unknown", 10, stage, "",
               "{} is done, but its reply is lost", done_once, Outage{lost_reply}, at.writes, true},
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
    case Mode::error: return refusing({.status = outage.status});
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
