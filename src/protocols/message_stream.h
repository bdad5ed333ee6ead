#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "protocols/events.h"
#include "protocols/http/head.h"

namespace squall::protocols {

// A reply whose events are binary frames, and not server-sent events: the messages of a gRPC call,
// or those that a server sends on a WebSocket.
class MessageStream {
 public:
  struct Part {
    std::string bytes;
    // Whatever does not begin a message is a `ping`, so nothing breaks or waits before it.
    EventKind kind = EventKind::ping;
  };
  enum class Break { early_end, error, garbage };
  struct End {
    std::string bytes;
    std::string trailers;  // header lines, each with its CRLF
  };
  // What a server that has stopped sending messages still owes its client.
  struct Owed {
    std::string pongs;
    std::string close;
  };

  virtual ~MessageStream() = default;

  virtual std::vector<Part> read_server(std::string_view content) = 0;
  // What is held of a frame that never ended.
  virtual std::string rest() = 0;
  // How the stream ends if it breaks before `next`.
  virtual End end(Break how, const Part& next) const = 0;
  // Empty where the protocol has none.
  virtual std::string ping() const { return ""; }
  virtual Owed read_client(std::string_view /*bytes*/) { return {}; }
};

// Null for any other reply.
std::unique_ptr<MessageStream> message_stream_of(const Request& request, const Head& reply);

// The request's head without its offers to compress such messages, and without the blank line.
std::string head_for_plain_messages(const Head& request);

}  // namespace squall::protocols
