#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "wire/call.h"

namespace squall::tasks {

// A copy of a task's message that the broker holds.
struct Copy {
  // `expected` is one that the user's producer has yet to send; `kept` will not be delivered.
  enum class State { waiting, expected, held, kept };
  wire::Message message;
  bool stream = false;
  std::string group;  // the consumer group that has it pending, or Celery's hash of such messages
  State state = State::waiting;
  int database = 0;
  std::string task;  // set on a leftover
};

// Where a task's message is, as far as the wire shows.
class Parcel {
 public:
  // On a Redis list or stream.
  bool is(const wire::Message& message) const;
  // Whether these are the bytes that the worker last took off a list.
  bool was(const std::string& bytes) const { return taken_ == bytes; }
  void add(const wire::Message& message, bool stream);
  // A list gives the message up; a stream keeps it, now under its id.
  void take(const wire::Message& message, const wire::QueueCommand& command);
  void remove(const wire::Message& message);

  // With a carrier that names each delivery.
  void put(Copy copy) { copies_.push_back(std::move(copy)); }
  bool has_bytes(const std::string& bytes) const;
  // Returns false, and forgets the copy, if another already has that id.
  bool name_waiting(const std::string& id);
  void deliver(Copy copy, bool acks);
  void held_in(const wire::Message& delivery);
  // Both return whether there was such a delivery.
  bool put_back(const std::string& id);
  bool settle(const std::string& id, const std::string& dead_letter);
  // Sets `queued` and `unacked` from the copies.
  void recount();

  bool expected() const;
  void drop_expected();
  const std::vector<Copy>& copies() const { return copies_; }
  // Forgets the copies that a removal is sure to have reached.
  void cleared_away();

  bool queued = false;               // waiting to be delivered
  bool unacked = false;              // delivered, and the broker awaits an ack
  std::set<std::string> unfinished;  // Celery's tasks that have stored no result

 private:
  std::vector<Copy>::iterator delivery(const std::string& id);

  std::vector<Copy> copies_;
  std::optional<std::string> taken_;
};

}  // namespace squall::tasks
