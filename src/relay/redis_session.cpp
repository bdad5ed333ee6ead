#include "relay/redis_session.h"

#include "base/limits.h"
#include "base/text.h"
#include "protocols/redis/call.h"
#include "protocols/redis/empty_queue.h"
#include "protocols/refusal.h"

namespace squall::relay {
namespace {

using Break = faults::Action::Break;
using Watch = tasks::CallPolicy::Watch;

bool ends_transaction(std::string_view verb) {
  return verb == "EXEC" || verb == "DISCARD" || verb == "RESET";
}

// Extends a run of bytes that lie next to each other in the read buffer.
void extend(std::string_view& run, std::string_view bytes) {
  run = run.empty() ? bytes : std::string_view(run.data(), run.size() + bytes.size());
}

}  // namespace

bool RedisSession::Command::receives() const {
  return request.queue && request.queue->kind == protocols::QueueCommand::Kind::receive;
}

// Any other reply is a bystander's, and streams through unread.
bool RedisSession::Command::needs_its_reply() const {
  return handle || receives() || resets || in_transaction || ends_transaction(request.verb);
}

RedisSession::RedisSession(Port& port, Fd socket)
    : Session(port, std::move(socket)),
      upstream_(port.loop, *this, port.route->destination),
      timer_(port.loop, [this] { flush(); }) {}

RedisSession::~RedisSession() = default;

void RedisSession::on_data(net::Stream& from, std::string_view bytes) {
  heard_ = port_.loop.now();
  if (&from == &client_)
    read_commands(bytes);
  else
    read_replies(bytes);
  regulate();
  // A busy client is between commands only at the moment that it is answered.
  if (draining_ && idle()) close(Outcome::reset);
}

void RedisSession::on_drained(net::Stream& /*from*/) { regulate(); }

void RedisSession::on_end(net::Stream& from, net::Stream::End end) {
  if (&from == &client_) {
    if (end != net::Stream::End::closed) return close(Outcome::abandoned);
    end_calls(Outcome::abandoned);
    if (upstream_.peer_finished() && !client_.congested()) return close(Outcome::abandoned);
    return upstream_.finish();
  }
  if (!owed_.empty() && !client_.peer_finished())
    port_.route->counters->count(blast::Problem::error);
  if (end == net::Stream::End::closed) return regulate();
  if (end == net::Stream::End::unreachable) {
    ++port_.route->counters->unreachable;
    port_.policy.unreachable(port_.route->dependency, from.failure());
  }
  client_.reset();
  close(end == net::Stream::End::unreachable ? Outcome::unreachable : Outcome::reset,
        from.failure());
}

void RedisSession::read_commands(std::string_view bytes) {
  const auto watch = port_.policy.watches(port_.route->dependency);
  std::string_view run;
  std::uint64_t count = 0;
  const bool understood = !commands_.malformed();
  // A command whose reply is to be lost must still reach Redis whole.
  while (!bytes.empty() && !(ending_ && commands_.between_values()) && !gone()) {
    if (unpaired_ || commands_.malformed()) {
      unpaired_ = true;
      upstream_.write(std::exchange(run, {}), std::exchange(command_, {}));
      run = bytes;
      break;
    }
    if (commands_.between_values()) {
      if (!in_transaction_)
        watched_ = watch == Watch::everything || !stalled_.empty() ||
                   (watch == Watch::receives && protocols::may_block(bytes));
      drops_command_ = false;
    }
    const bool began = commands_.between_values() || !command_.empty();
    const auto taken = commands_.take(bytes);
    const bool whole = commands_.between_values();
    count += whole ? 1 : 0;
    if (!watched_ || !began) {
      if (!drops_command_) extend(run, taken);
      if (whole && !watched_) pass_unwatched(taken);
      continue;
    }
    command_ += taken;
    if (!whole && command_.size() < limits::inspected_body_bytes) continue;
    upstream_.write(std::exchange(run, {}));
    decide(std::exchange(command_, {}));
  }
  upstream_.write(run, commands_.malformed() ? std::exchange(command_, {}) : "");
  if (understood && commands_.malformed()) ++port_.route->counters->opaque;
  port_.route->counters->calls.fetch_add(count, std::memory_order_relaxed);
}

void RedisSession::pass_unwatched(std::string_view bytes) {
  const auto& verb = commands_.verb();
  if (verb.empty()) return;
  if (owed_.empty() || !owed_.back().command.empty()) owed_.emplace_back();
  ++owed_.back().unwatched;
  if (verb.size() < 4) return;
  if (verb == "SELECT" || verb == "CLIENT")
    follow_connection(protocols::parse_command(bytes));
  else if (verb == "MULTI" || ends_transaction(verb) || protocols::ends_pairing(verb))
    follow_connection({verb});
}

void RedisSession::follow_connection(const std::vector<std::string>& arguments) {
  const auto verb = arguments.empty() ? "" : upper(arguments[0]);
  const auto first = arguments.size() > 1 ? arguments[1] : "";
  if (verb == "SELECT") database_ = parse_number<int>(first).value_or(database_);
  if (verb == "HELLO" && !first.empty()) resp3_ = first == "3";
  if (verb == "MULTI" || ends_transaction(verb)) in_transaction_ = verb == "MULTI";
  if (protocols::ends_pairing(verb) || (verb == "CLIENT" && equal_nocase(first, "REPLY")))
    unpaired_ = true;
}

void RedisSession::decide(const std::string& bytes) {
  const auto arguments = protocols::parse_command(bytes);
  // Redis does not answer an empty command.
  if (arguments.empty()) return upstream_.write(bytes);
  Commands one(1);
  auto& command = one.front();
  command.request = protocols::describe_command(arguments, database_);
  command.in_transaction = in_transaction_ && !ends_transaction(command.request.verb);
  follow_connection(arguments);
  if (unpaired_) return upstream_.write(bytes);
  if (command.request.grant) credential_ = command.request.credential;
  command.request.credential = credential_;
  if (command.request.queue)
    command.request.queue->connection = reinterpret_cast<std::uintptr_t>(this);
  if (auto handle = port_.policy.begin(port_.route->dependency, command.request, nullptr))
    command.handle.emplace(std::move(*handle));

  auto outgoing = corrupted_push(command, arguments).value_or(bytes);
  apply_break(command, outgoing);
  keep_from_queue(command, arguments, outgoing);
  drops_command_ = !command.awaits_reply;
  if (!command.awaits_reply && command.own_reply.empty() && !command.resets)
    return stalled_.splice(stalled_.end(), one);
  if (command.awaits_reply) upstream_.write(outgoing);
  command.forwarded = command.awaits_reply && !command.in_transaction;
  if (command.request.verb == "EXEC" && command.own_reply.empty()) {
    for (auto& earlier : queued_) earlier.forwarded = true;
    for (auto& owed : owed_)
      for (auto& earlier : owed.command) earlier.forwarded = earlier.awaits_reply;
  }
  ending_ = command.resets;
  if (owed_.empty() || !owed_.back().command.empty()) owed_.emplace_back();
  if (!command.needs_its_reply()) return void(++owed_.back().unwatched);
  owed_.back().command.swap(one);
  send_own_replies();
}

// A producer's message in an envelope, where a fault corrupts the task inside it.
std::optional<std::string> RedisSession::corrupted_push(Command& command,
                                                        const std::vector<std::string>& arguments) {
  const auto& queue = command.request.queue;
  if (!command.handle || !queue || queue->carrier == &protocols::plain_carrier ||
      queue->kind != protocols::QueueCommand::Kind::push)
    return std::nullopt;
  const auto& message = queue->messages.front().bytes;
  const auto corrupted = command.handle->corrupt_entry();
  if (!corrupted) return std::nullopt;
  auto changed = arguments;
  std::ranges::replace(changed, message, *corrupted);
  return protocols::write_command(changed);
}

// Once deliveries have stopped, the worker finds its queue empty.
void RedisSession::keep_from_queue(Command& command, const std::vector<std::string>& arguments,
                                   std::string& bytes) {
  if (!command.request.queue || !command.awaits_reply || command.in_transaction) return;
  command.if_empty = protocols::empty_reply(arguments, command.request, resp3_);
  if (port_.policy.delivers(*command.request.queue)) return;
  if (const auto changed = protocols::without_next_job(arguments, command.request))
    bytes = protocols::write_command(*changed);
  if (!command.if_empty) return;
  command.awaits_reply = false;
  command.own_reply = command.if_empty->bytes;
  command.due = monotonic_now() + command.if_empty->after;
}

// Redis forgets a receive that is blocked once its client has finished sending.
void RedisSession::review() {
  for (const auto& owed : owed_)
    for (const auto& command : owed.command)
      if (command.awaits_reply && command.if_empty && command.if_empty->after > 0us &&
          !port_.policy.delivers(*command.request.queue))
        return upstream_.finish();
}

void RedisSession::apply_break(Command& command, std::string& bytes) {
  const auto action = command.handle ? command.handle->action : faults::Action{};
  const auto& verb = command.request.verb;
  // Replies come in order, so nothing behind a hang is ever answered.
  if (!stalled_.empty() || action.breaks == Break::hang) return;
  command.due = monotonic_now() + action.delay;
  if (action.breaks == Break::reset) {
    command.resets = true;
  } else if (action.breaks == Break::refusal) {
    command.own_reply = protocols::redis_refusal(action.refusal, verb);
    transaction_failed_ = transaction_failed_ || command.in_transaction;
  } else if (command.in_transaction) {
    command.awaits_reply = true;
    loses_exec_ = loses_exec_ || action.breaks == Break::lose_reply;
  } else {
    command.awaits_reply = true;
    command.resets = action.breaks == Break::lose_reply || std::exchange(loses_exec_, false);
    // As Redis itself does when a command of the transaction was refused.
    if (std::exchange(transaction_failed_, false) && verb == "EXEC") {
      bytes = protocols::write_command({"DISCARD"});
      command.own_reply = "-EXECABORT Transaction discarded because of previous errors.\r\n";
    }
  }
}

void RedisSession::read_replies(std::string_view bytes) {
  std::string_view run;
  while (!bytes.empty() && !gone()) {
    if (replies_.malformed() || (unpaired_ && owed_.empty())) {
      send(std::exchange(reply_, {}));
      extend(run, bytes);
      break;
    }
    if (replies_.between_values()) {
      // A push message answers no command.
      reply_is_watched_ = bytes.front() != '>' && !owed_.empty() && owed_.front().unwatched == 0;
      reply_is_taken_ = false;
    }
    const auto taken = replies_.take(bytes);
    const bool whole = replies_.between_values();
    if (whole && (replies_.type() == '-' || replies_.type() == '!'))
      port_.route->counters->count(blast::Problem::error);
    if (reply_is_watched_ && !reply_is_taken_) {
      reply_ += taken;
      if (!whole && reply_.size() < limits::held_reply_bytes) continue;
      send(std::exchange(run, {}));
      reply_is_taken_ = true;
      take_reply(std::exchange(reply_, {}));
    } else {
      extend(run, taken);
      if (whole && !reply_is_watched_ && replies_.type() != '>' && !owed_.empty() &&
          --owed_.front().unwatched == 0 && owed_.front().command.empty())
        owed_.pop_front();
    }
    if (whole && !owed_.empty() && owed_.front().unwatched == 0) {
      send(std::exchange(run, {}));
      send_own_replies();
    }
  }
  send(run);
}

void RedisSession::take_reply(std::string bytes) {
  Piece piece{.due = monotonic_now(), .ends = std::move(owed_.front().command)};
  owed_.pop_front();
  auto& command = piece.ends.front();
  if (!command.own_reply.empty()) bytes = command.own_reply;
  auto reply = protocols::parse_resp(bytes);
  piece.bytes = std::move(bytes);
  piece.resets = command.resets;
  if (command.in_transaction && !reply.is_error()) {
    queued_.splice(queued_.end(), piece.ends);
  } else if (ends_transaction(command.request.verb)) {
    protocols::Resp undone{'-', reply.is_error() ? reply.text : "discarded"};
    std::size_t index = 0;
    for (auto& each : queued_)
      answer(each, index < reply.items.size() ? reply.items[index++] : undone, piece);
    piece.ends.splice(piece.ends.begin(), queued_);
  } else {
    answer(command, reply, piece);
  }
  for (const auto& ended : piece.ends)
    if (ended.outcome == Outcome::garbled) piece.bytes = protocols::write_resp(reply);
  queued_bytes_ += piece.bytes.size();
  pieces_.push_back(std::move(piece));
  flush();
}

// Only what was popped from a list can be put back.
bool RedisSession::hands_over(const Command& command, const protocols::Reply& reply) {
  const auto& messages = command.receives() ? reply.messages : reply.next;
  if (messages.empty()) return true;
  const auto& queue = *command.request.queue;
  const bool can_withhold = command.if_empty && !queue.stream &&
                            queue.carrier == &protocols::plain_carrier && replies_.between_values();
  return port_.policy.hands_over(port_.route->dependency, queue, messages, can_withhold);
}

void RedisSession::answer(Command& command, protocols::Resp& reply, Piece& piece) {
  if (!command.handle && command.receives() && !reply.is_nil())
    if (auto handle = port_.policy.begin(port_.route->dependency, command.request, nullptr))
      command.handle.emplace(std::move(*handle));
  if (!command.handle) return;
  auto described = protocols::describe_reply(command.request, reply);
  if (!hands_over(command, described)) {
    piece.bytes = command.if_empty->bytes;
    piece.due += command.if_empty->after;
    described = protocols::describe_reply(command.request, reply = {});
  }
  command.handle->answered(described);
  command.outcome = described.failed ? Outcome::error : Outcome::ok;
  command.detail = described.detail;
  const auto& action = command.handle->action;
  piece.due += action.delay + action.event_delay;
  auto* payload =
      action.rewrites && replies_.between_values() ? protocols::payload_of(reply) : nullptr;
  if (auto corrupted =
          payload != nullptr ? command.handle->rewritten(payload->text) : std::nullopt) {
    payload->text = std::move(*corrupted);
    command.outcome = Outcome::garbled;
  }
}

void RedisSession::send_own_replies() {
  while (!gone() && !owed_.empty() && owed_.front().unwatched == 0 &&
         !owed_.front().command.front().awaits_reply && replies_.between_values()) {
    Piece piece{.ends = std::move(owed_.front().command)};
    owed_.pop_front();
    auto& command = piece.ends.front();
    piece.due = command.due;
    const bool refused = command.own_reply.starts_with('-');
    command.outcome = refused || command.resets ? Outcome::error : Outcome::ok;
    if (refused) command.detail = command.own_reply.substr(1, command.own_reply.find(' ') - 1);
    piece.bytes = command.own_reply;
    piece.resets = command.resets;
    queued_bytes_ += piece.bytes.size();
    pieces_.push_back(std::move(piece));
    flush();
  }
}

void RedisSession::send(std::string_view bytes) {
  if (pieces_.empty()) return client_.write(bytes);
  pieces_.push_back({.bytes = std::string(bytes)});
  queued_bytes_ += bytes.size();
}

void RedisSession::flush() {
  while (!pieces_.empty() && pieces_.front().due <= monotonic_now()) {
    if (pieces_.front().resets) {
      client_.reset();
      return close(Outcome::reset);
    }
    auto piece = std::move(pieces_.front());
    pieces_.pop_front();
    queued_bytes_ -= piece.bytes.size();
    for (auto& command : piece.ends)
      if (command.handle && !client_.peer_finished())
        command.handle->ended(
            {.outcome = command.outcome, .forwarded = command.forwarded, .detail = command.detail});
    client_.write(piece.bytes);
  }
  if (!pieces_.empty()) timer_.at(pieces_.front().due);
  regulate();
}

void RedisSession::regulate() {
  if (gone()) return;
  if (upstream_.peer_finished() && !client_.congested() &&
      (pieces_.empty() || client_.peer_finished()))
    return close(Outcome::reset);
  const bool full = client_.congested() || queued_bytes_ > limits::held_reply_bytes;
  upstream_.pause(full);
  // Redis itself reads on while its client does not, and clients that pipeline rely on that.
  client_.pause(upstream_.congested() ||
                owed_.size() + stalled_.size() + pieces_.size() > limits::resp_pipeline);
}

void RedisSession::end_calls(Outcome outcome, const std::string& detail) {
  const auto end = [&](Commands& commands, std::optional<Duration> due_in) {
    for (auto& command : commands)
      if (command.handle)
        command.handle->ended({.outcome = outcome,
                               .forwarded = command.forwarded && outcome != Outcome::unreachable,
                               .due_in = outcome == Outcome::abandoned ? due_in : std::nullopt,
                               .detail = outcome == Outcome::unreachable ? detail : ""});
  };
  for (auto& piece : pieces_)
    end(piece.ends, piece.resets ? std::nullopt : std::optional(piece.due - monotonic_now()));
  end(queued_, std::nullopt);
  for (auto& owed : owed_) end(owed.command, std::nullopt);
  end(stalled_, std::nullopt);
}

void RedisSession::close(Outcome outcome, const std::string& detail) {
  if (gone()) return;
  if (!client_.peer_finished()) end_calls(outcome, detail);
  timer_.cancel();
  upstream_.close();
  leave();
}

bool RedisSession::idle() const {
  return owed_.empty() && pieces_.empty() && stalled_.empty() && commands_.between_values() &&
         replies_.between_values() && !in_transaction_ && !client_.congested();
}

void RedisSession::sweep() {
  if (draining_ && idle()) return close(Outcome::reset);
  const bool stuck =
      client_.peer_finished() || (!commands_.between_values() && !unpaired_ && !client_.paused());
  if (stuck && silence() > limits::request_silence) close(Outcome::reset);
}

// A connection that was heard from in this turn of the loop may be about to relay a reply.
void RedisSession::drain(bool now) {
  draining_ = true;
  if (now && silence() > 0us) sweep();
}

}  // namespace squall::relay
