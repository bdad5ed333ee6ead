#include "relay/amqp_session.h"

#include "base/limits.h"

namespace squall::relay {

void AmqpSession::Call::answer(Result result) {
  const bool failed = result != Result::done;
  if (handle)
    handle->answered({.result = result, .failed = failed, .messages = std::move(messages)});
}

void AmqpSession::Call::end(Outcome how, std::optional<Duration> due_in) {
  if (!handle || std::exchange(over, true)) return;
  handle->ended({.outcome = how,
                 .forwarded = forwarded && how != Outcome::unreachable,
                 .due_in = how == Outcome::abandoned ? due_in : std::nullopt,
                 .detail = detail});
}

AmqpSession::AmqpSession(Port& port, Fd socket)
    : Session(port, std::move(socket)),
      upstream_(port.loop, *this, port.route->destination),
      timer_(port.loop, [this] { flush(); }) {}

AmqpSession::~AmqpSession() = default;

void AmqpSession::on_data(net::Stream& from, std::string_view bytes) {
  heard_ = port_.loop.now();
  read(&from == &client_ ? from_client_ : from_broker_, bytes);
  flush();
}

void AmqpSession::read(protocols::amqp::Framer& framer, std::string_view bytes) {
  const bool clients = &framer == &from_client_;
  while (!bytes.empty() && !gone() && !(clients && ending_)) {
    if (opaque_) return clients ? to_broker(bytes) : to_client(bytes);
    if (const auto frame = framer.take(bytes))
      clients ? from_client(*frame) : from_broker(*frame);
    else if (framer.malformed())
      give_up_reading();
  }
}

// Whatever the two speak, it passes unchanged from here on.
void AmqpSession::give_up_reading() {
  opaque_ = true;
  owes_goodbye_ = false;
  ++port_.route->counters->opaque;
  for (auto& [number, channel] : channels_) {
    if (channel.publish) to_broker(channel.publish->method + channel.publish->frames);
    if (channel.delivery) to_client(channel.delivery->frames);
  }
  to_broker(from_client_.rest());
  to_client(from_broker_.rest());
  channels_.clear();
}

void AmqpSession::to_broker(std::string_view bytes) {
  if (held_for_broker_.empty())
    for_broker_ += bytes;
  else
    hold(held_for_broker_, {.bytes = std::string(bytes)});
}

void AmqpSession::to_client(std::string_view bytes) {
  if (held_for_client_.empty())
    for_client_ += bytes;
  else
    hold(held_for_client_, {.bytes = std::string(bytes)});
}

void AmqpSession::hold(std::list<Piece>& pieces, Piece piece) {
  held_bytes_ += piece.bytes.size() + sizeof piece;
  pieces.push_back(std::move(piece));
}

void AmqpSession::flush() {
  if (gone()) return;
  const auto next = [&](std::list<Piece>& pieces, bool at_once) -> std::optional<Piece> {
    if (pieces.empty() || (!at_once && pieces.front().due > monotonic_now())) return std::nullopt;
    auto piece = std::move(pieces.front());
    pieces.pop_front();
    held_bytes_ -= piece.bytes.size() + sizeof piece;
    return piece;
  };
  bool resets = false;
  while (auto piece = next(held_for_broker_, client_lost_.has_value())) {
    for_broker_ += piece->bytes;
    for (auto& call : piece->calls) {
      call.answer(Result::done);
      call.end(piece->resets ? Outcome::reset : Outcome::ok);
    }
    resets = resets || piece->resets;
  }
  upstream_.write(std::exchange(for_broker_, {}));
  while (auto piece = resets ? std::nullopt : next(held_for_client_, false)) {
    resets = piece->resets;
    if (!resets) for_client_ += piece->bytes;
    for (auto& call : piece->calls) call.end(resets ? Outcome::reset : call.outcome);
  }
  client_.write(std::exchange(for_client_, {}));
  if (resets && !client_lost_) {
    client_.reset();
    return lose_client(Outcome::reset);
  }
  auto due = Duration::max();
  for (const auto* pieces : {&held_for_broker_, &held_for_client_})
    if (!pieces->empty()) due = std::min(due, pieces->front().due);
  if (due != Duration::max()) timer_.at(due);
  regulate();
}

void AmqpSession::on_drained(net::Stream& /*from*/) { regulate(); }

void AmqpSession::regulate() {
  if (gone()) return;
  if (upstream_.peer_finished() && !client_.congested() &&
      (held_for_client_.empty() || client_lost_))
    return close(Outcome::reset);
  const bool full = held_bytes_ > limits::held_reply_bytes;
  upstream_.pause(client_.congested() || full);
  client_.pause(upstream_.congested() || full);
}

void AmqpSession::on_end(net::Stream& from, net::Stream::End end) {
  if (&from == &client_) return lose_client(Outcome::abandoned);
  if (end == net::Stream::End::closed) {
    to_client(from_broker_.rest());
    return flush();
  }
  if (end == net::Stream::End::unreachable) {
    ++port_.route->counters->unreachable;
    port_.route->counters->count(blast::Problem::error);
    port_.policy.unreachable(port_.route->dependency, from.failure());
  }
  client_.reset();
  if (end == net::Stream::End::unreachable) return close(Outcome::unreachable, from.failure());
  close(Outcome::reset);
}

// RabbitMQ may drop the last publishes and acks of a connection that just ends. Those that were
// reported as done must be, so their connection is closed in good order.
void AmqpSession::lose_client(Outcome outcome) {
  if (client_lost_) return;
  client_lost_ = port_.loop.now();
  if (!ending_ && !owes_goodbye_) to_broker(from_client_.rest());
  ending_ = true;
  flush();
  if (gone()) return;
  end_calls(outcome);
  for (auto& [number, channel] : channels_) requeue_held(channel);
  if (owes_goodbye_)
    upstream_.write(protocols::amqp::goodbye_frame());
  else
    upstream_.finish();
}

void AmqpSession::end_calls(Outcome outcome, const std::string& detail) {
  const auto end = [&](Calls& calls, std::optional<Duration> due_in) {
    for (auto& call : calls) {
      call.detail = detail;
      call.end(outcome, due_in);
    }
  };
  for (auto& piece : held_for_client_)
    end(piece.calls, piece.resets ? std::nullopt : std::optional(piece.due - monotonic_now()));
  for (auto& [number, channel] : channels_)
    for (auto& [tag, calls] : channel.unconfirmed) end(calls, std::nullopt);
}

void AmqpSession::close(Outcome outcome, const std::string& detail) {
  if (gone()) return;
  end_calls(outcome, detail);
  for (auto& piece : held_for_broker_)
    for (auto& call : piece.calls) call.answer(Result::refused);
  for (auto& [number, channel] : channels_) requeue_held(channel);
  timer_.cancel();
  upstream_.close();
  leave();
}

void AmqpSession::sweep() {
  if (client_lost_ && port_.loop.now() > *client_lost_ + limits::request_silence)
    close(Outcome::reset);
}

}  // namespace squall::relay
