#include "tasks/message_state.h"

#include <algorithm>

namespace squall::tasks {
namespace {

auto same_as(const protocols::Message& message) {
  return [&message](const QueuedCopy& copy) {
    if (copy.message.queue != message.queue) return false;
    const bool both_named = !copy.message.id.empty() && !message.id.empty();
    return both_named ? copy.message.id == message.id : copy.message.bytes == message.bytes;
  };
}

}  // namespace

bool MessageState::is(const protocols::Message& message) const {
  return std::ranges::any_of(copies_, same_as(message));
}

void MessageState::add(const protocols::Message& message, bool stream) {
  const auto known = stream ? std::ranges::find_if(copies_, same_as(message)) : copies_.end();
  if (known == copies_.end() || (message.id.empty() && !known->message.id.empty()))
    copies_.push_back({message, stream});
  else if (!message.id.empty())
    known->message.id = message.id;
}

void MessageState::take(const protocols::Message& message, const protocols::QueueCommand& command) {
  if (command.stream) {
    add(message, true);
    if (!command.group.empty())
      std::ranges::find_if(copies_, same_as(message))->group = command.group;
    return;
  }
  remove(message);
  taken_ = message.bytes;
  if (!command.moves_to.empty()) add({command.moves_to, "", message.bytes}, false);
}

void MessageState::remove(const protocols::Message& message) {
  const auto found = std::ranges::find_if(copies_, same_as(message));
  if (found != copies_.end()) copies_.erase(found);
}

bool MessageState::has_bytes(const std::string& bytes) const {
  return was(bytes) || std::ranges::any_of(copies_, [&](const QueuedCopy& copy) {
           return copy.message.bytes == bytes;
         });
}

bool MessageState::name_waiting(const std::string& id) {
  const auto unnamed = std::ranges::find_if(copies_, [](const QueuedCopy& copy) {
    return copy.state == QueuedCopy::State::waiting && copy.message.id.empty();
  });
  if (unnamed == copies_.end()) return true;
  const bool known =
      std::ranges::any_of(copies_, [&](const QueuedCopy& copy) { return copy.message.id == id; });
  if (known)
    copies_.erase(unnamed);
  else
    unnamed->message.id = id;
  return !known;
}

// A copy that was held may come again unasked: BullMQ takes back a job whose lock has lapsed.
void MessageState::deliver(QueuedCopy copy, bool acks) {
  const auto& message = copy.message;
  const auto rank = [&](const QueuedCopy& known) {
    const bool waits =
        known.state == QueuedCopy::State::waiting || known.state == QueuedCopy::State::expected;
    if (known.message.id == message.id) return waits ? 5 : 4;
    if (!waits) return 0;
    return known.message.bytes == message.bytes ? 3 : known.message.job == message.job ? 2 : 1;
  };
  if (const auto best = std::ranges::max_element(copies_, {}, rank);
      best != copies_.end() && rank(*best) > 0)
    copies_.erase(best);
  taken_ = message.bytes;
  copy.state = QueuedCopy::State::held;
  if (acks) put(std::move(copy));
}

std::vector<QueuedCopy>::iterator MessageState::delivery(const std::string& id) {
  return std::ranges::find_if(copies_, [&](const QueuedCopy& copy) {
    return copy.state == QueuedCopy::State::held && copy.message.id == id;
  });
}

void MessageState::held_in(const protocols::Message& delivery) {
  if (const auto found = this->delivery(delivery.id); found != copies_.end())
    found->group = delivery.key;
}

bool MessageState::put_back(const std::string& id) {
  const auto found = delivery(id);
  if (found != copies_.end()) found->state = QueuedCopy::State::waiting;
  return found != copies_.end();
}

// BullMQ keeps a job that has ended.
bool MessageState::settle(const std::string& id, const std::string& dead_letter) {
  const auto found = delivery(id);
  if (found == copies_.end()) return false;
  found->state = QueuedCopy::State::kept;
  if (!dead_letter.empty())
    found->message.queue = dead_letter;
  else if (!found->message.carrier->keeps_jobs)
    copies_.erase(found);
  return true;
}

void MessageState::recount() {
  const auto any = [&](QueuedCopy::State state) {
    return std::ranges::count(copies_, state, &QueuedCopy::state) > 0;
  };
  queued = any(QueuedCopy::State::waiting) || any(QueuedCopy::State::expected);
  unacked = any(QueuedCopy::State::held);
}

bool MessageState::expected() const {
  return std::ranges::count(copies_, QueuedCopy::State::expected, &QueuedCopy::state) > 0;
}

void MessageState::drop_expected() {
  std::erase_if(copies_,
                [](const QueuedCopy& copy) { return copy.state == QueuedCopy::State::expected; });
}

// A message that an AMQP worker has in hand is out of reach until it is put back.
void MessageState::cleared_away() {
  std::erase_if(copies_, [](const QueuedCopy& copy) {
    return copy.state != QueuedCopy::State::held || !copy.message.carrier->pushes;
  });
}

}  // namespace squall::tasks
