#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "protocols/carrier.h"

// A call and its reply in terms that every protocol shares. These hold bodies and credentials, and
// are never stored.
namespace squall::protocols {

// An API over HTTP whose replies squall can read and rewrite; api.h defines it.
struct Api;
// Both are false for null.
bool is_model(const Api* api);
bool is_rpc(const Api* api);

// A JSON-RPC message to an MCP server.
struct Rpc {
  std::string id;       // as JSON; empty for a notification
  std::string session;  // Mcp-Session-Id
  std::string cancels;  // the id of the request that it cancels
  bool modern = false;  // it uses a version of MCP that has no handshake
};

struct Tool {
  std::string name;
  bool read_only = false;
  bool idempotent = false;
};

struct Message {
  std::string queue;
  std::string id;  // the broker's, where it gives one
  std::string bytes;
  const Carrier* carrier = &plain_carrier;
  std::string job;            // the id that its producer gave it, which a retry keeps
  std::string key;            // where its library keeps it in the broker, or how those keys start
  std::string content;        // what an envelope holds in encoded form
  bool dead_letters = false;  // its queue is known to keep what is rejected
  bool last_chance = false;   // its queue will not deliver it again
};

struct QueueCommand {
  // `hold` is a library noting where it keeps a delivery, and `measure` asks a queue's length.
  enum class Kind { receive, push, ack, requeue, reject, succeeded, failed, hold, measure };
  Kind kind = Kind::receive;
  std::vector<std::string> queues;
  std::vector<Message> messages;  // pushed or acknowledged
  bool stream = false;
  bool pops_left = false;
  bool blocks = false;     // a receive from a list that waits until a message comes
  bool plain_pop = false;  // a receive from one list that neither waits nor keeps a copy
  std::string moves_to;    // a list that keeps what is received
  std::string group;       // a consumer group that keeps it
  int database = 0;
  const Carrier* carrier = &plain_carrier;
  const Carrier* library = nullptr;  // the worker's queue library, if this receive reveals it
  bool acks = false;                 // what is received must be acknowledged
  bool by_broker = false;            // a requeue that nobody asked for: the channel has closed
  bool reclaims = false;  // a receive of what was delivered before and never acknowledged
  bool internal = false;  // a receive from a queue that carries replies or events, and no work
  std::uintptr_t connection = 0;  // tells one of the agent's connections from another
};

// A pop from a set, or a script, which may hand out work in ways that squall does not follow.
struct WorkSource {
  std::string name;
  bool is_script = false;  // it may give the same answer whenever there is no work
};

struct Request {
  std::string verb;
  std::string path;
  std::string query;
  std::string fields;  // header values, to be searched for a task's id
  std::string body;

  std::string key;  // the task key that it carries
  bool write = false;
  bool mutation = false;      // of GraphQL
  bool housekeeping = false;  // such as PING: part of no task, and never faulted
  std::string repeat_key;     // equal for writes that the protocol defines to happen once
  std::string credential;
  std::vector<std::string> secrets;
  std::optional<std::string> grant;  // set if the request asks for a token
  std::optional<int> sdk_retry;
  std::optional<Duration> sdk_timeout;
  std::optional<QueueCommand> queue;
  std::optional<WorkSource> work_source;
  const Api* api = nullptr;
  bool opaque = false;  // it does not fit the dependency's protocol
  Rpc rpc;
  bool one_way = false;      // the agent awaits no reply
  bool unrefusable = false;  // the protocol has no error for it, and never leaves it undone
};

struct Reply {
  enum class Result { done, refused, unknown };
  int status = 0;
  Result result = Result::done;
  bool failed = false;  // as the agent will see it; a redirect does no work, yet is no failure
  std::string detail;
  std::string body;
  std::string texts;  // of a work source's reply: all its strings, a line each
  std::vector<std::string> ids;
  std::vector<std::string> secrets;
  std::optional<Duration> retry_after;
  std::int64_t tokens = 0;
  bool streamed = false;
  std::vector<Message> messages;  // delivered, or pushed and now named by the broker
  std::vector<Message> next;      // delivered along with the answer to an ack
  std::vector<Tool> tools;        // that an MCP server lists
};

// An error that squall gives in the upstream's place.
struct Refusal {
  enum class Kind {
    unavailable,
    expired,
    scope,
    bad_grant,
    bad_client,
    rate,
    quota,
    too_long,
    rpc_error,
    tool_error,
    dead_session
  };
  Kind kind = Kind::unavailable;
  int status = 503;
  std::optional<Duration> retry_after;
};

}  // namespace squall::protocols
