#include "protocols/model_socket.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/limits.h"
#include "base/text.h"
#include "protocols/http/call.h"
#include "protocols/json.h"
#include "protocols/models/model.h"
#include "protocols/refusal.h"
#include "protocols/websocket/websocket.h"

namespace squall::protocols {

extern const Api responses_api;

namespace websocket {
namespace {

// `amid_message`: some fragments have come, and the last has not.
bool can_follow(const Header& header, bool amid_message) {
  if (header.extended) return false;
  if (header.is_control()) return header.is_final && header.opcode <= Opcode::pong;
  return header.opcode <= Opcode::binary && (header.opcode == Opcode::more) == amid_message;
}

SocketMessage::Kind kind_for(Opcode opcode) {
  using Kind = SocketMessage::Kind;
  switch (opcode) {
    case Opcode::text: return Kind::text;
    case Opcode::close: return Kind::close;
    case Opcode::ping: return Kind::ping;
    case Opcode::pong: return Kind::pong;
    default: return Kind::binary;
  }
}

// In JSON, a line can end only where a space may stand.
std::string event_of(std::string text) {
  std::ranges::replace_if(text, [](char c) { return c == '\n' || c == '\r'; }, ' ');
  return "data: " + text + "\n\n";
}

// The message that reports what an HTTP status would.
std::string error_for(int status, std::string_view body) {
  const auto given = parsed(body);
  if (text_at(given, "/type") == "error") return std::string(body);
  bj::object event{{"type", "error"}, {"status", status}, {"error", at(given, "/error")}};
  if (!event["error"].is_object())
    event["error"] = bj::object{{"type", "server_error"}, {"message", reason_of(status)}};
  return bj::serialize(event);
}

}  // namespace
}  // namespace websocket

bool opens_model_socket(const Head& request) {
  return websocket::is_upgrade(request) && model_api("POST", path_of(request)) == &responses_api;
}

std::string going_away_frame() { return websocket::close_frame(websocket::going_away); }

std::vector<SocketMessage> SocketReader::feed(std::string_view bytes) {
  std::vector<SocketMessage> messages;
  std::string_view left = unframed_.append(bytes);
  while (!gave_up_) {
    const auto header = websocket::header_of(left);
    if (!header) break;
    const auto size = header->size + header->payload_size;
    gave_up_ = !websocket::can_follow(*header, !message_.bytes.empty()) ||
               message_.bytes.size() + size > limits::held_reply_bytes;
    if (gave_up_ || size > left.size()) break;
    const auto frame = left.substr(0, size);
    left.remove_prefix(size);
    if (header->is_control()) {
      messages.push_back({websocket::kind_for(header->opcode), std::string(frame)});
      continue;
    }
    if (message_.bytes.empty()) message_.kind = websocket::kind_for(header->opcode);
    message_.bytes += frame;
    if (message_.kind == SocketMessage::Kind::text)
      message_.text += websocket::payload_of(frame, *header);
    if (header->is_final) messages.push_back(std::exchange(message_, {}));
  }
  unframed_.erase(0, unframed_.size() - left.size());
  if (gave_up_) messages.push_back({.bytes = give_up()});
  return messages;
}

std::string SocketReader::give_up() {
  gave_up_ = true;
  return std::exchange(message_, {}).bytes + std::exchange(unframed_, {});
}

std::optional<SocketTurn> SocketTurn::begun_by(const SocketMessage& message) {
  const auto request = parsed(message.text);
  if (text_at(request, "/type") != "response.create") return std::nullopt;
  SocketTurn turn;
  turn.lane_ = text_at(request, "/stream_id");
  return turn;
}

std::string SocketTurn::as_request(const Head& handshake, const SocketMessage& message) {
  const auto head = head_without(
      handshake, {"connection", "upgrade", "content-length", "content-type", "transfer-encoding",
                  "expect", "sec-websocket-key", "sec-websocket-version", "sec-websocket-protocol",
                  "sec-websocket-extensions"});
  return fmt::format("POST{}{}Connection: close\r\nContent-Length: {}\r\n\r\n{}",
                     head.substr(head.find(' ')), json_type, message.text.size(), message.text);
}

std::string SocketTurn::for_server(std::string_view request_bytes) {
  request_ += request_bytes;
  if (asked_ || !contains(request_, "\r\n\r\n")) return "";
  const auto head = parse_request(request_);
  if (request_.size() < head.raw.size() + head.length) return "";
  asked_ = true;
  const auto head_size = head.raw.size();
  return websocket::client_frame(std::exchange(request_, {}).substr(head_size));
}

std::string SocketTurn::as_reply(const SocketMessage& message) {
  const auto event = websocket::event_of(message.text);
  answered_ = kind_of(&responses_api, event) == EventKind::last;
  auto chunks = answered_ ? chunk(event) + chunk("") : chunk(event);
  if (std::exchange(answer_began_, true)) return chunks;
  if (const auto error = parsed(message.text); text_at(error, "/type") == "error") {
    const auto status = static_cast<int>(count_at(error, "/status"));
    return HttpReply{status >= 400 && status < 600 ? status : 500, std::string(json_type),
                     message.text}
        .bytes(true);
  }
  return "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: "
         "chunked\r\n\r\n" +
         chunks;
}

std::string SocketTurn::for_client(std::string_view reply_bytes) {
  if (status_ == 0) {
    Head head;
    if (reply_head_.read_reply(reply_bytes, head, false) != HeadReader::State::done) return "";
    status_ = head.status;
    streamed_ = is_event_stream(head);
    reply_body_.start(head);
  }
  std::string content;
  reply_body_.take(reply_bytes, streamed_ ? &content : &plain_body_);
  std::string frames;
  for (const auto& event : events_.feed(content)) frames += message_for(event);
  if (!reply_body_.done() || delivered_) return frames;
  if (streamed_) {
    const auto rest = events_.rest();
    return rest.empty() ? frames : frames + websocket::frame(websocket::Opcode::text, rest);
  }
  return message_for(websocket::event_of(
      status_ < 300 ? plain_body_ : websocket::error_for(status_, plain_body_)));
}

std::string SocketTurn::message_for(std::string_view event) {
  auto text = whole_event_data(event);
  if (trim(text).empty()) return websocket::frame(websocket::Opcode::ping, "");
  delivered_ = delivered_ || kind_of(&responses_api, event) == EventKind::last;
  if (auto data = lane_.empty() ? bj::value() : parsed(text);
      data.is_object() && data.get_object().emplace("stream_id", lane_).second)
    text = bj::serialize(data);
  return websocket::frame(websocket::Opcode::text, text);
}

}  // namespace squall::protocols
