#include <atomic>

#include "base/limits.h"
#include "protocols/amqp/call.h"
#include "relay/amqp_session.h"

// What each frame does to its channel, and the deliveries that a channel holds.
namespace squall::relay {
namespace {

// A delivery tag means something only on its own channel.
std::string new_delivery_id() {
  static std::atomic<std::uint64_t> last;
  return "#" + std::to_string(++last);
}

// What a broker sends when a publish, a channel or a connection has failed.
bool is_broker_error(protocols::amqp::Method method) {
  using enum protocols::amqp::Method;
  return method == nack || method == returned || method == channel_close || method == close;
}

}  // namespace

bool AmqpSession::watched() const {
  return port_.policy.watches(port_.route->dependency) == tasks::CallPolicy::Watch::everything;
}

AmqpSession::Calls AmqpSession::begin(protocols::Request request) {
  Calls one(1);
  if (request.queue) one.front().messages = request.queue->messages;
  if (auto handle = port_.policy.begin(port_.route->dependency, std::move(request), nullptr))
    one.front().handle.emplace(std::move(*handle));
  return one;
}

void AmqpSession::from_client(const Frame& frame) {
  // A delay must not cost the client its connection.
  if (frame.type == Frame::Type::heartbeat) return void(for_broker_ += frame.bytes);
  const auto method = frame.method();
  if (method != Method::none) port_.route->counters->calls.fetch_add(1, std::memory_order_relaxed);
  if (method == Method::close || method == Method::close_ok) owes_goodbye_ = false;
  if (method == Method::channel_open) channels_.try_emplace(frame.channel);
  const auto found = channels_.find(frame.channel);
  if (found == channels_.end()) return to_broker(frame.bytes);
  auto& channel = found->second;
  if (channel.publish && method == Method::none) return continue_publish(channel, frame);
  // A method in the middle of a message is an error, and the broker's to report.
  if (const auto broken = std::exchange(channel.publish, std::nullopt))
    to_broker(broken->method + broken->frames);
  switch (method) {
    case Method::publish: return begin_publish(channel, frame);
    case Method::ack:
    case Method::reject:
    case Method::nack: return settle(channel, frame);
    case Method::consume: consume(channel, frame); break;
    case Method::get:
      consume(channel, frame);
      if (delivers(channel.asked)) break;
      return to_client(protocols::amqp::method_frame(frame.channel, Method::get_empty,
                                                     protocols::amqp::Writer().short_text("")));
    case Method::queue_declare:
      // A passive declaration has no arguments, and changes nothing.
      if (auto [name, rules] = protocols::amqp::describe_queue(frame.arguments());
          (rules.dead_letters || rules.delivery_limit) && queues_.size() < limits::amqp_names)
        queues_[name] = rules;
      break;
    case Method::confirm_select: channel.confirms = true; break;
    case Method::tx_select: channel.transacts = true; break;
    case Method::recover:
    case Method::recover_async:
    case Method::channel_close: requeue_held(channel); break;
    case Method::channel_close_ok: drop_channel(frame.channel); break;
    default: break;
  }
  to_broker(frame.bytes);
}

void AmqpSession::from_broker(const Frame& frame) {
  if (frame.type == Frame::Type::heartbeat) return void(for_client_ += frame.bytes);
  const auto method = frame.method();
  if (is_broker_error(method)) port_.route->counters->count(blast::Problem::error);
  if (method == Method::close_ok && client_lost_ && owes_goodbye_) return close(Outcome::reset);
  const auto found = channels_.find(frame.channel);
  if (found == channels_.end()) return to_client(frame.bytes);
  auto& channel = found->second;
  auto arguments = frame.arguments();
  switch (method) {
    case Method::ack:
    case Method::nack: return confirm(channel, frame);
    case Method::returned: mark_returned(channel, frame); break;
    case Method::consume_ok:
      add_consumer(channel, arguments.short_text());
      cancel_stopped_consumers();
      break;
    case Method::cancel:
    case Method::cancel_ok: channel.consumers.erase(arguments.short_text()); break;
    case Method::deliver:
      if (const auto consumer = channel.consumers.find(arguments.short_text());
          consumer != channel.consumers.end() && watched())
        channel.delivery = {consumer->second, arguments.number(8)};
      // The broker takes back what is never acknowledged, so such a message can be withheld.
      if (!channel.delivery || !channel.delivery->source.acks) break;
      channel.delivery->frames = frame.bytes;
      return;
    case Method::get_ok:
      if (watched()) channel.delivery = {channel.asked, arguments.number(8)};
      break;
    case Method::none: return take_delivery(channel, frame);
    case Method::commit_ok:
    case Method::rollback_ok:
      for (auto& call : std::exchange(channel.uncommitted, {}))
        call.answer(method == Method::commit_ok ? Result::done : Result::refused);
      break;
    case Method::channel_close: closed_by_broker(channel, frame); break;
    case Method::channel_close_ok: drop_channel(frame.channel); break;
    default: break;
  }
  to_client(frame.bytes);
}

void AmqpSession::consume(Channel& channel, const Frame& frame) {
  auto arguments = frame.arguments();
  arguments.number(2);
  channel.asked.queue = arguments.short_text();
  if (frame.method() == Method::get) {
    channel.asked.acks = (arguments.number(1) & 1) == 0;
    return report_receive(channel.asked);
  }
  const auto tag = arguments.short_text();
  // no-local, no-ack, exclusive, no-wait
  const auto bits = arguments.number(1);
  channel.asked.acks = (bits & 2) == 0;
  if ((bits & 8) != 0) add_consumer(channel, tag);
}

void AmqpSession::add_consumer(Channel& channel, const std::string& tag) {
  if (channel.consumers.size() < limits::amqp_names) channel.consumers[tag] = channel.asked;
  report_receive(channel.asked);
}

void AmqpSession::report_receive(const Source& source, std::vector<protocols::Message> messages) {
  if (client_lost_ || !watched()) return;
  auto calls = begin(protocols::amqp::describe_receive(source.queue, source.acks));
  calls.front().messages = std::move(messages);
  calls.front().answer(Result::done);
}

bool AmqpSession::delivers(const Source& source) const {
  return port_.policy.delivers({.queues = {source.queue}});
}

// With `no-wait` set, the client hears nothing of it.
void AmqpSession::cancel_stopped_consumers() {
  for (auto& [number, channel] : channels_)
    for (auto& [tag, source] : channel.consumers)
      if (!channel.publish && !ending_ && !delivers(source) &&
          !std::exchange(source.cancelled, true))
        to_broker(protocols::amqp::method_frame(
            number, Method::cancel, protocols::amqp::Writer().short_text(tag).number(1, 1)));
}

void AmqpSession::review() {
  cancel_stopped_consumers();
  flush();
}

void AmqpSession::take_delivery(Channel& channel, const Frame& frame) {
  if (!channel.delivery) return to_client(frame.bytes);
  auto& kept = channel.delivery->frames;
  if (kept.empty())
    to_client(frame.bytes);
  else
    kept += frame.bytes;
  if (kept.size() > limits::inspected_body_bytes) to_client(std::exchange(kept, {}));
  channel.delivery->content.add(frame, limits::inspected_body_bytes);
  if (!channel.delivery->content.whole()) return;
  const auto [source, tag, content, frames] = *std::exchange(channel.delivery, {});
  const auto rules = queues_.find(source.queue);
  auto message = protocols::amqp::describe_message(
      source.queue, content,
      rules == queues_.end() ? protocols::amqp::QueueRules{} : rules->second);
  message.id = new_delivery_id();
  const bool handed_over = port_.policy.hands_over(
      port_.route->dependency, *protocols::amqp::describe_receive(source.queue, source.acks).queue,
      {message}, !frames.empty());
  cancel_stopped_consumers();
  if (!handed_over) return;
  to_client(frames);
  if (source.acks && channel.held.size() < limits::amqp_open_messages)
    channel.held[tag] = {.queue = source.queue,
                         .id = message.id,
                         .carrier = message.carrier,
                         .dead_letters = message.dead_letters,
                         .last_chance = message.last_chance};
  report_receive(source, {std::move(message)});
  if (!source.acks) report_receive(source);
}

void AmqpSession::settle(Channel& channel, const Frame& frame) {
  const auto method = frame.method();
  auto arguments = frame.arguments();
  const auto tag = arguments.number(8);
  const auto bits = arguments.number(1);
  const bool multiple = method != Method::reject && (bits & 1) != 0;
  auto& held = channel.held;
  // With `multiple`, tag 0 stands for all.
  const auto first = multiple ? held.begin() : held.lower_bound(tag);
  const auto last = multiple && tag == 0 ? held.end() : held.upper_bound(tag);
  const auto count_untreated = [&] {
    if (method != Method::ack) port_.route->counters->count(blast::Problem::rejected);
  };
  if (first == last) {
    count_untreated();
    return to_broker(frame.bytes);
  }
  std::vector<protocols::Message> deliveries;
  for (auto one = first; one != last; ++one) deliveries.push_back(one->second);
  const Source source{deliveries.front().queue};
  const bool requeues = (bits & (method == Method::reject ? 1 : 2)) != 0;
  auto calls = begin(protocols::amqp::describe_settling(method, requeues, std::move(deliveries)));
  if (const auto& handle = calls.front().handle; !handle || !handle->treated) count_untreated();
  if (!send_one_way(channel, std::move(calls), std::string(frame.bytes))) return;
  held.erase(first, last);
  // A consumer never asks for work; it waits for more as soon as it has settled what it had.
  if (!ending_ && !channel.consumers.empty()) report_receive(source);
}

void AmqpSession::requeue_held(Channel& channel) {
  std::vector<protocols::Message> deliveries;
  for (auto& call : std::exchange(channel.uncommitted, {})) {
    if (!call.messages.empty() && !call.messages.front().id.empty())
      std::ranges::copy(call.messages, std::back_inserter(deliveries));
    call.answer(Result::refused);
  }
  for (auto& [tag, message] : std::exchange(channel.held, {}))
    deliveries.push_back(std::move(message));
  if (deliveries.empty()) return;
  auto request = protocols::amqp::describe_settling(Method::nack, true, std::move(deliveries));
  request.queue->by_broker = true;
  begin(std::move(request)).front().answer(Result::done);
}

// Of several publishes that await a confirm, nothing says which one the broker objects to.
void AmqpSession::closed_by_broker(Channel& channel, const Frame& frame) {
  auto arguments = frame.arguments();
  const auto code = arguments.number(2);
  arguments.short_text();
  const bool refused = static_cast<Method>(arguments.number(4)) == Method::publish &&
                       channel.unconfirmed.size() == 1;
  for (auto& [tag, calls] : std::exchange(channel.unconfirmed, {})) {
    auto& call = calls.front();
    if (refused) call.answer(Result::refused);
    call.detail = std::to_string(code);
    call.end(Outcome::error);
  }
  requeue_held(channel);
}

void AmqpSession::drop_channel(std::uint16_t number) {
  auto& channel = channels_.at(number);
  for (auto& [tag, calls] : channel.unconfirmed) calls.front().end(Outcome::abandoned);
  requeue_held(channel);
  channels_.erase(number);
}

}  // namespace squall::relay
