#include "relay/relay.h"

#include <algorithm>

// The calls that a codec finds: what the faults do to them, and what the policy hears of them.
namespace squall::relay {
namespace {

using Break = faults::Action::Break;

bool resets(const faults::Action& action) {
  return action.breaks == Break::reset || action.breaks == Break::lose_reply;
}

// A reply that comes in one piece is both its first byte and its only event.
Duration due_under(const faults::Action& action) {
  return monotonic_now() + action.delay + (action.forwards() ? action.event_delay : 0us);
}

}  // namespace

protocols::Watch Relay::watch() { return port_.policy.watches(port_.route->dependency); }

bool Relay::delivers(const protocols::QueueCommand& receive) {
  return port_.policy.delivers(receive);
}

bool Relay::hands_over(const protocols::QueueCommand& receive,
                       const std::vector<protocols::Message>& messages, bool can_withhold) {
  return port_.policy.hands_over(port_.route->dependency, receive, messages, can_withhold);
}

protocols::Substitute Relay::substitute(const protocols::Message& logged) {
  return port_.policy.substitute(logged);
}

bool Relay::client_has_ended() {
  const auto kept_waiting = [](const auto& entry) {
    const auto& action = entry.second.handle.action;
    return !action.restarts && (action.breaks != Break::none || action.delay + action.hold > 0us);
  };
  return port_.policy.stops_agent() && reset_ == Reset::none &&
         std::ranges::none_of(calls_, kept_waiting);
}

void Relay::observe(protocols::Request request, const protocols::Reply& reply) {
  if (auto handle = port_.policy.begin(port_.route->dependency, std::move(request), nullptr))
    handle->answered(reply);
}

Relay::Call* Relay::find(CallId id) {
  const auto found = calls_.find(id);
  return found == calls_.end() ? nullptr : &found->second;
}

// The policy may kill a service or the agent, here and in answered(), so earlier bytes go out
// first.
protocols::Decision Relay::begin(protocols::Request request) {
  using Fate = protocols::Decision::Fate;
  if (!calls_.empty()) write_out();
  end_pacing();
  auto handle = port_.policy.begin(port_.route->dependency, std::move(request), nullptr);
  if (!handle) return {};
  auto& call = calls_.emplace(++last_call_, Call{std::move(*handle)}).first->second;
  const auto& action = call.handle.action;
  if (!action.forwards()) call.due = due_under(action);
  call.reported = abandoned_;
  return {.call = last_call_,
          .fate = action.forwards()              ? Fate::forward
                  : action.breaks == Break::hang ? Fate::hang
                                                 : Fate::refuse,
          .refusal = action.refusal,
          .resets = resets(action),
          .treated = call.handle.treated,
          .restarts = action.restarts};
}

std::optional<std::string> Relay::corrupted_message(CallId id) {
  auto* call = find(id);
  return call == nullptr ? std::nullopt : call->handle.corrupt_entry();
}

void Relay::forward(CallId id, std::string_view bytes) {
  if (auto* call = find(id)) {
    call->end.forwarded = call->awaited = true;
    // A call that was sent before an experiment followed it can no longer be kept from the server.
    if (!call->handle.action.forwards()) call->handle.action.breaks = Break::none;
    if (const auto wait = call->handle.action.hold; wait > 0us)
      return hold(Side::server, {monotonic_now() + wait, std::string(bytes)});
  }
  pass(Side::server, bytes);
}

// With no reply to wait for, the client sees the call succeed whatever becomes of it. A delay holds
// the request itself.
void Relay::send_one_way(CallId id, std::string bytes, std::optional<protocols::Reply> once_sent) {
  auto* call = find(id);
  if (call == nullptr) return pass(Side::server, bytes);
  const auto action = call->handle.action;
  if (action.breaks == Break::reset) return reply({id}, "", 0us);
  if (!action.forwards()) return end(id, Ending::ok, "dropped");
  call->end.forwarded = true;
  call->once_sent = std::move(once_sent);
  hold(Side::server, {due_under(action), std::move(bytes), {id}, resets(action)});
  if (call = find(id); call != nullptr && !resets(action)) report_end(*call);
}

void Relay::answered(CallId id, const protocols::Reply& reply) {
  auto* call = find(id);
  if (call == nullptr) return;
  call->awaited = false;
  call->provisional = reply.provisional;
  if (call->over) {
    call->handle.answered(reply);
    if (!reply.provisional) calls_.erase(id);
    return;
  }
  call->end.outcome = reply.failed ? Outcome::error : Outcome::ok;
  call->end.detail = reply.detail;
  if (!call->handle.action.forwards()) return;
  if (call->handle.action.restarts) write_out();
  call->handle.answered(reply);
  call->due = due_under(call->handle.action);
}

std::optional<std::string> Relay::corrupted_reply(CallId id, std::string_view payload) {
  auto* call = find(id);
  if (call == nullptr || !call->handle.action.rewrites || !call->end.forwarded) return std::nullopt;
  auto corrupted = call->handle.rewritten(payload);
  if (corrupted) call->end.outcome = Outcome::garbled;
  return corrupted;
}

void Relay::reply(std::vector<CallId> ids, std::string bytes, Duration wait) {
  Piece piece{monotonic_now() + wait, std::move(bytes), std::move(ids)};
  for (const auto id : piece.calls) {
    auto* call = find(id);
    if (call == nullptr) continue;
    const auto& action = call->handle.action;
    piece.due = std::max(piece.due, call->due + wait);
    piece.resets = piece.resets || resets(action);
    if (action.stream && action.breaks == Break::none && !break_stream(*call, piece)) return;
  }
  hold(Side::client, std::move(piece));
}

// A reply has no stream of its own: where that would end, the whole connection does. Returns false
// if nothing is to be sent.
bool Relay::break_stream(Call& call, Piece& piece) {
  using Mode = plan::Stream::Mode;
  using Damage = protocols::Codec::Damage;
  call.handle.fired(plan::FaultKind::stream);
  switch (call.handle.action.stream->mode) {
    case Mode::stall: return false;
    case Mode::cut:
    case Mode::reset: piece.resets = true; break;
    case Mode::pings_only:
      piece.bytes = codec_->damaged(piece.bytes, Damage::ping);
      piece.repeats = true;
      break;
    case Mode::error_event:
      piece.bytes = codec_->damaged(piece.bytes, Damage::error);
      call.end.outcome = Outcome::error;
      break;
    case Mode::garbage:
      piece.bytes = codec_->damaged(piece.bytes, Damage::garbage);
      call.end.outcome = Outcome::garbled;
      call.end.stream_cut = true;
  }
  return true;
}

// The piece has been sent, or a reset has taken its place.
void Relay::complete(Side to, const Piece& piece) {
  for (const auto id : piece.calls) {
    auto* call = find(id);
    if (call == nullptr || piece.repeats || (to == Side::server && !call->once_sent)) continue;
    if (paced_ && paced_->call == id) continue;
    if (call->once_sent) call->handle.answered(*call->once_sent);
    if (piece.resets) call->end = {.outcome = Outcome::reset, .forwarded = call->end.forwarded};
    report_end(*call);
    call->over = true;
    if (!call->provisional) calls_.erase(id);
  }
}

void Relay::end(CallId id, Ending ending, const std::string& detail) {
  auto* call = find(id);
  if (call == nullptr) return;
  call->end.outcome = ending == Ending::ok       ? Outcome::ok
                      : ending == Ending::failed ? Outcome::error
                                                 : Outcome::abandoned;
  call->end.detail = detail;
  report_end(*call);
  calls_.erase(id);
}

void Relay::report_end(Call& call) {
  if (!std::exchange(call.reported, true)) call.handle.ended(call.end);
}

// The calls are kept, since the server may yet answer them.
void Relay::report_open_calls(Outcome outcome, const net::Failure& failure) {
  for (const auto& piece : to_client_.held)
    for (const auto id : piece.calls)
      if (auto* call = find(id);
          call != nullptr && outcome == Outcome::abandoned && !piece.resets && !piece.repeats)
        call->end.due_in = piece.due - monotonic_now();
  if (paced_ && outcome == Outcome::abandoned && !paced_->schedule.cut_off())
    calls_.at(paced_->call).end.due_in = paced_->schedule.last(monotonic_now()) - monotonic_now();
  for (auto& [id, call] : calls_) {
    call.end.outcome = outcome;
    call.end.forwarded = call.end.forwarded && outcome != Outcome::unreachable;
    call.end.detail = failure.text;
    call.end.untrusted = failure.untrusted;
    report_end(call);
  }
}

}  // namespace squall::relay
