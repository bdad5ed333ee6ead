#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "protocols/call.h"

namespace squall::tasks {

// A copy of a task's message that the broker holds.
struct QueuedCopy {
  // `expected` is one that the user's producer has yet to send; `kept` will not be delivered.
  enum class State { waiting, expected, held, kept };
  protocols::Message message;
  bool stream = false;
  std::string group;  // the consumer group that has it pending, or Celery's hash of such messages
  State state = State::waiting;
  int database = 0;
  std::string task;  // set on a leftover
};

// Where a task's message is, as far as the wire shows.
class MessageState {
 public:
  // On a Redis list or stream.
  bool is(const protocols::Message& message) const;
  // Whether these are the bytes that the worker last took off a list.
  bool was(const std::string& bytes) const { return taken_ == bytes; }
  void add(const protocols::Message& message, bool stream);
  // A list gives the message up; a stream keeps it, now under its id.
  void take(const protocols::Message& message, const protocols::QueueCommand& command);
  void remove(const protocols::Message& message);

  // With a carrier that names each delivery.
  void put(QueuedCopy copy) { copies_.push_back(std::move(copy)); }
  bool has_bytes(const std::string& bytes) const;
  // Returns false, and forgets the copy, if another already has that id.
  bool name_waiting(const std::string& id);
  void deliver(QueuedCopy copy, bool acks);
  void held_in(const protocols::Message& delivery);
  // Both return whether there was such a delivery.
  bool put_back(const std::string& id);
  bool settle(const std::string& id, const std::string& dead_letter);
  // Sets `queued` and `unacked` from the copies.
  void recount();

  bool expected() const;
  void drop_expected();
  const std::vector<QueuedCopy>& copies() const { return copies_; }
  // Forgets the copies that a removal is sure to have reached.
  void cleared_away();

  bool queued = false;               // waiting to be delivered
  bool unacked = false;              // delivered, and the broker awaits an ack
  std::set<std::string> unfinished;  // Celery's tasks that have stored no result

 private:
  std::vector<QueuedCopy>::iterator delivery(const std::string& id);

  std::vector<QueuedCopy> copies_;
  std::optional<std::string> taken_;
};

}  // namespace squall::tasks
