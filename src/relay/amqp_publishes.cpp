#include "base/limits.h"
#include "protocols/amqp/call.h"
#include "relay/amqp_session.h"

// Publishes, what faults do to them, and their confirms.
namespace squall::relay {

void AmqpSession::begin_publish(Channel& channel, const Frame& frame) {
  if (channel.confirms) ++channel.published;
  if (!watched() || channel.withheld.size() >= limits::amqp_open_messages ||
      channel.unconfirmed.size() + channel.uncommitted.size() >= limits::amqp_open_messages)
    return to_broker(frame.bytes);
  auto arguments = frame.arguments();
  arguments.number(2);
  auto& publish = channel.publish.emplace(Publish{});
  publish.exchange = arguments.short_text();
  publish.key = arguments.short_text();
  publish.mandatory = (arguments.number(1) & 1) != 0;
  publish.method = frame.bytes;
}

// A message too long to hold is decided on by its start.
void AmqpSession::continue_publish(Channel& channel, const Frame& frame) {
  auto& publish = *channel.publish;
  publish.content.add(frame, publish.forwards ? 0 : limits::inspected_body_bytes);
  if (!publish.forwards) {
    publish.frames += frame.bytes;
    if (publish.content.whole() || publish.frames.size() >= limits::inspected_body_bytes)
      publish.forwards = decide_publish(channel, frame.channel);
  } else if (*publish.forwards) {
    to_broker(frame.bytes);
  }
  if (publish.content.whole()) channel.publish.reset();
}

bool AmqpSession::decide_publish(Channel& channel, std::uint16_t number) {
  using Break = faults::Action::Break;
  auto& publish = *channel.publish;
  const auto& content = publish.content;
  auto request = protocols::amqp::describe_publish(publish.exchange, publish.key, content);
  request.one_way = !channel.confirms;
  request.unrefusable = channel.transacts;
  auto calls = begin(std::move(request));
  auto& call = calls.front();
  auto bytes = std::exchange(publish.method, {});
  auto frames = std::exchange(publish.frames, {});
  const auto corrupted =
      call.handle && content.whole() ? call.handle->corrupt_entry() : std::nullopt;
  bytes +=
      corrupted ? protocols::amqp::content_frames(number, content.properties, *corrupted) : frames;
  if (!channel.confirms)
    return send_one_way(channel, std::move(calls), std::move(bytes), content.whole());

  const auto action = call.action();
  call.forwarded = action.forwards();
  if (publish.mandatory) call.route = publish.exchange + '\0' + publish.key;
  if (action.breaks == Break::reset) {
    break_off(std::move(calls));
    return false;
  }
  if (action.forwards())
    to_broker(bytes);
  else
    channel.withheld.push_back(channel.published);
  if (action.breaks == Break::refusal) {
    call.outcome = Outcome::error;
    call.detail = "nack";
    hold(held_for_client_, {monotonic_now() + action.delay,
                            protocols::amqp::settle_frame(number, Method::nack, channel.published),
                            std::move(calls)});
  } else {
    channel.unconfirmed[channel.published] = std::move(calls);
  }
  return action.forwards();
}

// With no reply to wait for, the agent sees the call succeed whatever becomes of it, and it is done
// once the broker has it. Returns whether it goes there.
bool AmqpSession::send_one_way(Channel& channel, Calls calls, std::string bytes, bool whole) {
  using Break = faults::Action::Break;
  auto& call = calls.front();
  const auto action = call.action();
  if (action.breaks == Break::reset) {
    break_off(std::move(calls));
    return false;
  }
  call.forwarded = action.forwards();
  if (!call.forwarded) {
    call.detail = "dropped";
    call.end(Outcome::ok);
    return false;
  }
  owes_goodbye_ = owes_goodbye_ || call.handle;
  const auto delay = action.delay + action.event_delay;
  const bool resets = action.breaks == Break::lose_reply;
  ending_ = resets;
  if (channel.transacts || (resets && !whole)) {
    call.end(resets ? Outcome::reset : Outcome::ok);
    channel.uncommitted.splice(channel.uncommitted.end(), calls);
  } else if (!resets && delay == 0us && held_for_broker_.empty()) {
    to_broker(bytes);
    call.answer(Result::done);
    call.end(Outcome::ok);
    return true;
  } else if (!resets) {
    call.end(Outcome::ok);
  }
  hold(held_for_broker_, {monotonic_now() + delay, std::move(bytes), std::move(calls), resets});
  return true;
}

void AmqpSession::break_off(Calls calls) {
  ending_ = true;
  const auto due = monotonic_now() + calls.front().action().delay;
  hold(held_for_client_, {.due = due, .calls = std::move(calls), .resets = true});
}

// The broker returns a mandatory message that no queue took, and then confirms it all the same.
void AmqpSession::mark_returned(Channel& channel, const Frame& frame) {
  auto arguments = frame.arguments();
  arguments.number(2);
  arguments.short_text();
  auto route = arguments.short_text();
  route += '\0' + arguments.short_text();
  for (auto& [tag, calls] : channel.unconfirmed)
    if (auto& call = calls.front();
        call.forwarded && call.route == route && !std::exchange(call.returned, true))
      return;
}

void AmqpSession::confirm(Channel& channel, const Frame& frame) {
  if (channel.unconfirmed.empty() && channel.withheld.empty()) return to_client(frame.bytes);
  const auto method = frame.method();
  auto arguments = frame.arguments();
  auto tag = arguments.number(8);
  const bool multiple = (arguments.number(1) & 1) != 0;
  for (const auto withheld : channel.withheld) tag += withheld <= tag ? 1 : 0;

  Piece piece{.due = monotonic_now()};
  std::string one_by_one;
  bool passes_a_hang = false;
  auto& open = channel.unconfirmed;
  for (auto one = multiple ? open.begin() : open.lower_bound(tag);
       one != open.end() && one->first <= tag;) {
    auto& call = one->second.front();
    if (!call.forwarded) {
      passes_a_hang = true;
      ++one;
      continue;
    }
    const bool done = method == Method::ack && !call.returned;
    call.answer(done ? Result::done : Result::refused);
    if (!done) {
      call.outcome = Outcome::error;
      call.detail = call.returned ? "returned" : "nack";
    }
    const auto action = call.action();
    piece.due = std::max(piece.due, monotonic_now() + action.delay + action.event_delay);
    piece.resets = piece.resets || action.breaks == faults::Action::Break::lose_reply;
    one_by_one += protocols::amqp::settle_frame(frame.channel, method, one->first);
    piece.calls.splice(piece.calls.end(), one->second);
    one = open.erase(one);
  }
  piece.bytes = passes_a_hang ? one_by_one
                : channel.withheld.empty()
                    ? std::string(frame.bytes)
                    : protocols::amqp::settle_frame(frame.channel, method, tag, multiple);
  hold(held_for_client_, std::move(piece));
}

}  // namespace squall::relay
