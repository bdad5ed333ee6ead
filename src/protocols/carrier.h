#pragma once

#include <string>
#include <string_view>

namespace squall::protocols {

// How a broker, or a queue library on top of one, carries messages. Each defines its own in its
// folder, and tasks/ follows a message by these properties alone.
struct Carrier {
  std::string_view name;  // as users know it
  // An acknowledgement names one delivery by its id, so a task's copies can be counted exactly.
  bool names_deliveries = false;
  // The broker sends messages unasked, and each belongs to the worker's connection until it is
  // settled: nobody else can remove it, and its id is used once.
  bool pushes = false;
  // The broker may route a message to a queue that the sender did not name.
  bool routes = false;
  // The payload travels inside an envelope that only the library's producer can make.
  bool has_envelope = false;
  // A payload that holds this text is such an envelope already.
  std::string_view envelope_mark;
  // The library takes messages with a plain receive, and itself keeps them until they are
  // acknowledged.
  bool emulates_acks = false;
  // The worker may acknowledge a job before it runs it, and store the job's result afterwards.
  bool acks_early = false;
  // The broker gives each job an id when it is sent, and keeps the job after its end.
  bool keeps_jobs = false;
  // A delivery only hides a message for a time, its lease, after which it is delivered again. Each
  // delivery may count toward a limit. The broker's lasting id for the message is its `key`.
  bool leases = false;
  // The queue is a log, from which nothing can be removed. The broker gives each message a lasting
  // id when it is sent, and every delivery has that id.
  bool is_log = false;
  // The nearest thing to a payload that the broker accepts, where it does not accept all bytes.
  std::string (*nearest_accepted)(std::string_view payload) = nullptr;

  std::string accepted(std::string_view payload) const {
    return nearest_accepted != nullptr ? nearest_accepted(payload) : std::string(payload);
  }
};

// A list or a stream whose messages are the payload and nothing more.
inline constexpr Carrier plain_carrier{};

}  // namespace squall::protocols
