#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

// A call and its reply in terms that every protocol shares. These hold bodies and credentials, and
// are never stored.
namespace squall::wire {

enum class Dialect { plain, openai, oauth, redis };

struct Message {
  std::string queue;
  std::string id;  // the broker's, where it gives one
  std::string bytes;
};

struct QueueCommand {
  enum class Kind { receive, push, ack };
  Kind kind = Kind::receive;
  std::vector<std::string> queues;
  std::vector<Message> messages;  // pushed or acknowledged
  bool stream = false;
  bool pops_left = false;
  std::string moves_to;  // a list that keeps what is received
  std::string group;     // a consumer group that keeps it
  int database = 0;
};

struct Request {
  std::string verb;
  std::string path;
  std::string query;
  std::string fields;  // header values, to be searched for a task's id
  std::string body;
  bool whole = true;  // false where only the body's start was seen
  std::string key;    // the task key that it carries
  bool write = false;
  bool plumbing = false;   // PING, SELECT and the like: no task's, and never faulted
  std::string repeat_key;  // equal for writes that the protocol defines to happen once
  std::string credential;
  std::vector<std::string> secrets;
  std::optional<std::string> grant;  // set where it asks for a credential
  std::optional<int> sdk_retry;
  std::optional<Duration> sdk_timeout;
  std::optional<QueueCommand> queue;
};

struct Reply {
  enum class Result { done, refused, unknown };
  int status = 0;
  Result result = Result::done;
  bool failed = false;  // as the agent will see it; a redirect does no work, yet is no failure
  std::string detail;
  std::string body;
  std::vector<std::string> ids;
  std::vector<std::string> secrets;
  std::optional<Duration> retry_after;
  std::int64_t tokens = 0;
  std::vector<Message> messages;  // delivered, or pushed and now named by the broker
};

// An error that squall gives in the upstream's place.
struct Refusal {
  enum class Kind { unavailable, expired, scope, bad_grant, bad_client };
  Kind kind = Kind::unavailable;
  int status = 503;
};

}  // namespace squall::wire
