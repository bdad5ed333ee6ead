#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocols/http/body.h"
#include "protocols/http/sse.h"

// A model's API over a WebSocket, as OpenAI's Responses has it. A message that asks for an answer
// is the body of a POST, and the messages that follow are the events of its reply. These classes
// translate between the two forms, and do no I/O.
namespace squall::protocols {

bool opens_model_socket(const Head& request);

struct SocketMessage {
  // `unread` is all that follows a message over limits::held_reply_bytes, or a malformed frame.
  enum class Kind { text, binary, ping, pong, close, unread };
  Kind kind = Kind::unread;
  std::string bytes;  // its frames, as they came
  std::string text;
};

// Finds the whole messages in what one side sends.
class SocketReader {
 public:
  std::vector<SocketMessage> feed(std::string_view bytes);
  // Returns what it holds. All that it is fed from now on is `unread`.
  std::string give_up();

 private:
  std::string unframed_;
  SocketMessage message_;  // of which some fragments have come
  bool gave_up_ = false;
};

// One request on a socket and its answer. Each passes from the socket to HTTP/1.1 and back.
class SocketTurn {
 public:
  // Nothing unless the client's message asks for an answer.
  static std::optional<SocketTurn> begun_by(const SocketMessage& message);

  // From the client, and on to the server.
  static std::string as_request(const Head& handshake, const SocketMessage& message);
  std::string for_server(std::string_view request_bytes);
  bool was_asked() const { return asked_; }

  // From the server, and on to the client.
  std::string as_reply(const SocketMessage& message);
  bool awaits_answer() const { return asked_ && !answered_; }
  std::string for_client(std::string_view reply_bytes);
  // Whether the client has been given a last event or an error.
  bool is_delivered() const { return delivered_; }

 private:
  std::string message_for(std::string_view event);

  std::string lane_;  // `stream_id`, which each event must repeat
  std::string request_;
  HeadReader reply_head_;
  BodyFramer reply_body_;
  EventSplitter events_;
  std::string plain_body_;  // of a reply that is no stream
  int status_ = 0;
  bool streamed_ = false;
  bool asked_ = false;
  bool answer_began_ = false;
  bool answered_ = false;
  bool delivered_ = false;
};

// The frame with which a server leaves.
std::string going_away_frame();

}  // namespace squall::protocols
