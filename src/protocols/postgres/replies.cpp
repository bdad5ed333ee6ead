#include "protocols/postgres/replies.h"

#include <algorithm>
#include <utility>

namespace squall::protocols::postgres {
namespace {

// invalid_cursor_name, with which the server answers what squall sends in a statement's place.
constexpr std::string_view provoked_error = "34000";

bool awaits_ready(const Owed& owed) {
  return owed.kind == Owed::Kind::sync || owed.kind == Owed::Kind::query_end ||
         owed.kind == Owed::Kind::own_rollback;
}

bool is_commit(const Execution* execution) {
  return execution != nullptr && execution->bound.statement->kind == Statement::Kind::commit &&
         execution->decision.forwards();
}

}  // namespace

void Replies::expect(Owed::Kind kind, std::unique_ptr<Execution> execution) {
  // The server ignores a Sync during COPY FROM.
  if (copying_in_ && kind == Owed::Kind::sync) return;
  if (kind == Owed::Kind::copy_end && (std::exchange(copying_in_, false) || owed_.empty())) return;
  if (is_commit(execution.get())) ++commits_owed_;
  owed_.push_back({kind, std::move(execution)});
  if (!transaction_.empty() && !finished_) transaction_.report(may_be_committing());
}

void Replies::expect_own_rollback() {
  if (!owed_.empty()) owed_.back().hides_ready = true;
  expect(Owed::Kind::own_rollback);
}

Execution* Replies::current() const {
  return owed_.empty() || owed_.front().kind != Owed::Kind::statement
             ? nullptr
             : owed_.front().execution.get();
}

// Outside a block, the server commits when it reaches a Sync or the end of a query.
bool Replies::may_be_committing() const {
  return !transaction_.has_failed() &&
         (commits_owed_ > 0 || (!transaction_.in_block() && !owed_.empty()));
}

bool Replies::reads(char type) const {
  if (type != 'D') return type == 'C' || type == 'E' || type == 'Z' || type == 'R';
  const auto* execution = current();
  return execution != nullptr && execution->bound.statement->writes() &&
         execution->first_row.empty();
}

void Replies::read(std::string_view message) {
  while (!owed_.empty() && owed_.front().kind == Owed::Kind::copy_end) owed_.pop_front();
  drops_rest_ = false;
  switch (message[0]) {
    case 'Z': return on_ready(message);
    case 'E': return on_error(message);
    case 'C':
    case 'I':
    case 's': return on_complete(message);
    case 'D':
      if (reads('D')) current()->first_row = columns_of(message);
      return send(message);
    case 'R':
      if (body_of(message).number(4) == 0) return on_complete(message);
      break;
    case 'G': on_copy_in(); break;
    case 'W': break;
    default: return send(message);
  }
  // The server waits for the client's answer to this.
  send(message);
  sink_.pass(Side::client, std::exchange(held_, {}));
}

void Replies::read_rest(std::string_view piece) {
  if (!drops_rest_) send(piece);
}

void Replies::send(std::string_view bytes) {
  const auto* execution = current();
  const bool holds = finished_ || (execution != nullptr && execution->decision.call != 0);
  if (!holds && held_.empty()) return sink_.pass(Side::client, bytes);
  held_ += bytes;
  if (!holds || held_.size() > limits::inspected_body_bytes)
    sink_.pass(Side::client, std::exchange(held_, {}));
}

void Replies::release() {
  auto finished = std::exchange(finished_, std::nullopt).value_or(Finished{});
  if (finished.reply) sink_.answered(finished.call, *finished.reply);
  transaction_.report(may_be_committing());
  auto calls = transaction_.take_ended();
  if (finished.call != 0 && !finished.carried) calls.push_back(finished.call);
  if (calls.empty()) return sink_.pass(Side::client, std::exchange(held_, {}));
  sink_.reply(std::move(calls), std::exchange(held_, {}), 0us);
}

void Replies::on_complete(std::string_view message) {
  const auto tag = message[0] == 'C' ? body_of(message).text() : "";
  if (!owed_.empty() && owed_.front().kind == Owed::Kind::own_rollback) return;
  if (owed_.empty() || owed_.front().kind != Owed::Kind::statement) {
    // A text that was not parsed has turned out to hold several statements.
    if (finished_)
      sink_.observe({.verb = "QUERY",
                     .housekeeping = true,
                     .unseen = Unseen{"squall could not parse a query of several statements",
                                      "Have the agent send them one at a time."}},
                    {});
    transaction_.completed(nullptr, tag);
    if (transaction_.any_ended() && !finished_) finished_ = Finished{};
    return send(message);
  }
  const auto execution = std::move(owed_.front().execution);
  owed_.pop_front();
  if (is_commit(execution.get())) --commits_owed_;
  transaction_.completed(execution ? execution->bound.statement.get() : nullptr, tag);
  if (execution && execution->decision.call != 0) {
    const auto& decision = execution->decision;
    auto reply = describe_result(execution->bound, tag, execution->first_row);
    finished_ = {decision.call};
    if (execution->bound.statement->writes() && reply.result == Reply::Result::done) {
      finished_->carried = decision.resets || decision.restarts;
      transaction_.add(decision.call, std::move(reply), finished_->carried);
    } else {
      finished_->reply = std::move(reply);
    }
  }
  if (transaction_.any_ended() && !finished_) finished_ = Finished{};
  send(message);
  if (finished_ && (owed_.empty() || !awaits_ready(owed_.front()))) release();
}

// After an error, the server runs nothing until the next Sync.
void Replies::skip_statements(const Reply& reply) {
  while (!owed_.empty() && !awaits_ready(owed_.front()) &&
         owed_.front().kind != Owed::Kind::cut_off) {
    if (const auto* execution = current()) {
      if (is_commit(execution)) --commits_owed_;
      sink_.answered(execution->decision.call, reply);
      if (execution->decision.call != 0) sink_.reply({execution->decision.call}, "", 0us);
    }
    owed_.pop_front();
  }
}

void Replies::on_error(std::string_view message) {
  auto error = ServerError::read(message);
  const auto* execution = current();
  const bool injected = execution != nullptr && execution->injected && error.code == provoked_error;
  if (injected) error = *execution->injected;
  if (!injected && error.is_outage()) sink_.count(Sink::Tally::error, 1);
  if (error.code.starts_with("28")) sink_.count(Sink::Tally::rejection, 1);
  said_fatal_ = error.fatal;
  copying_in_ = false;
  auto reply = describe_error(error, may_be_committing() && !(execution && execution->is_login));
  if (reply.result == Reply::Result::unknown || error.fatal || is_commit(execution))
    transaction_.end(reply.result);
  if (execution != nullptr && execution->bound.statement->may_commit && !transaction_.in_block())
    reply.result = Reply::Result::unknown;
  transaction_.failed();
  if (execution != nullptr) {
    if (is_commit(execution)) --commits_owed_;
    finished_ = {execution->decision.call, reply};
    owed_.pop_front();
  } else if (finished_ && !transaction_.in_block()) {
    // The statement ran, and its commit failed.
    transaction_.end(reply.result);
    finished_->reply = reply;
  }
  drops_rest_ = injected;
  send(injected ? error.bytes() : message);
  if (owed_.empty() || !awaits_ready(owed_.front()) || error.fatal) release();
  if (!error.fatal)
    skip_statements({.result = Reply::Result::refused, .failed = true, .detail = "skipped"});
}

void Replies::on_ready(std::string_view message) {
  skip_statements({.result = Reply::Result::unknown});
  const bool expected = !owed_.empty() && awaits_ready(owed_.front());
  const bool hidden = expected && owed_.front().hides_ready;
  if (expected) owed_.pop_front();
  if (hidden) return transaction_.end(Reply::Result::refused);
  status_ = message.back();
  transaction_.ready(status_);
  if (!finished_ && held_.empty() && transaction_.empty() && !transaction_.any_ended())
    return sink_.pass(Side::client, message);
  held_ += message;
  release();
}

// libpq sends a Sync before it knows that its statement is a COPY, and another after the data.
void Replies::on_copy_in() {
  const auto first = std::ranges::find_if(owed_, awaits_ready);
  if (first != owed_.end() && first->kind != Owed::Kind::sync) return;
  const auto last = std::ranges::find(owed_, Owed::Kind::copy_end, &Owed::kind);
  copying_in_ = last == owed_.end();
  owed_.erase(std::remove_if(owed_.begin(), last, awaits_ready), last);
}

// Replies to what came before it in the same batch would wait for a Sync that is never sent.
void Replies::cut_off_if_due() {
  if (owed_.empty() || owed_.back().kind != Owed::Kind::cut_off ||
      std::ranges::any_of(owed_, awaits_ready))
    return;
  const auto execution = std::move(owed_.back().execution);
  owed_.pop_back();
  const auto call = execution->decision.call;
  if (!execution->injected) return sink_.reply({call}, "", 0us);
  sink_.answered(call, describe_error(*execution->injected, false));
  sink_.reply({call}, execution->injected->bytes(), 0us);
  said_fatal_ = true;
  sink_.finish();
}

void Replies::end() {
  const auto result = may_be_committing() ? Reply::Result::unknown : Reply::Result::refused;
  if (std::ranges::any_of(owed_, awaits_ready) && !said_fatal_) sink_.count(Sink::Tally::error, 1);
  transaction_.end(result);
  release();
  // With no COMMIT on its way, the server rolls back whatever it has yet to answer.
  if (result == Reply::Result::refused)
    for (const auto& owed : owed_)
      if (owed.execution && owed.execution->decision.forwards())
        sink_.answered(owed.execution->decision.call, {.result = result, .failed = true});
  owed_.clear();
  commits_owed_ = 0;
}

}  // namespace squall::protocols::postgres
