#pragma once

#include <optional>
#include <string>
#include <vector>

#include "wire/call.h"

namespace squall::tasks {

// A copy of a task's message that the broker holds.
struct Copy {
  wire::Message message;
  bool stream = false;
  std::string group;  // the consumer group that has it pending
};

// Where a task's message is, as far as the wire shows.
class Parcel {
 public:
  bool is(const wire::Message& message) const;
  // Whether these are the bytes that the worker last took off a list.
  bool was(const std::string& bytes) const { return taken_ == bytes; }
  void add(const wire::Message& message, bool stream);
  // A list gives the message up; a stream keeps it, now under its id.
  void take(const wire::Message& message, const wire::QueueCommand& command);
  void remove(const wire::Message& message);
  void clear() { copies_.clear(); }
  const std::vector<Copy>& copies() const { return copies_; }

  bool queued = false;   // waiting to be delivered
  bool unacked = false;  // delivered, and the broker awaits an ack

 private:
  std::vector<Copy> copies_;
  std::optional<std::string> taken_;
};

}  // namespace squall::tasks
