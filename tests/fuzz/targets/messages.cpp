// The parts: what a server sends, as gRPC, on a WebSocket or as A2A; and what its client sends.
#include <array>

#include "fuzz/targets.h"
#include "protocols/http/call.h"
#include "protocols/message_stream.h"
#include "protocols/model_socket.h"
#include "protocols/remote_task.h"

namespace squall::fuzz {
namespace {

using protocols::MessageStream;

// Where each message begins, with its kind.
std::vector<std::string> messages_in(const Pieces& pieces, std::string_view whole,
                                     const protocols::Request& request, std::string_view head) {
  const auto open = [&] { return message_stream_of(request, protocols::parse_reply(head)); };
  const auto stream = open();
  std::vector<std::string> found;
  std::string passed;
  for (const auto& piece : pieces)
    for (const auto& part : stream->read_server(view(piece))) {
      if (part.kind != protocols::EventKind::ping) {
        found.push_back(std::to_string(passed.size() * 4 + static_cast<std::size_t>(part.kind)));
        for (const auto how : {MessageStream::Break::error, MessageStream::Break::garbage}) {
          const auto client = open();
          client->read_server(stream->end(how, part).bytes);
          require(client->rest().empty(), "a broken stream ends with whole frames");
        }
      }
      passed += part.bytes;
    }
  require(passed + stream->rest() == whole, "cutting a stream into frames changes no byte");
  return found;
}

void check_frames(std::string_view from_server, std::string_view from_client) {
  constexpr std::string_view upgrade = "HTTP/1.1 101 \r\nUpgrade: websocket\r\n\r\n";
  constexpr std::string_view chunked =
      "HTTP/1.1 200 \r\ncontent-type: application/grpc-web\r\ntransfer-encoding: chunked\r\n\r\n";
  const protocols::Request request{.dialect = protocols::Dialect::status_trailer};
  for (const auto head : {upgrade, chunked})
    however_split(from_server, [&](const Pieces& pieces) {
      return messages_in(pieces, from_server, request, head);
    });
  however_split(from_client, [&](const Pieces& pieces) {
    const auto stream = message_stream_of(request, protocols::parse_reply(upgrade));
    std::string close;
    for (const auto& piece : pieces)
      if (auto owed = stream->read_client(view(piece)); !owed.close.empty()) close = owed.close;
    return close;
  });
}

// Takes what a server sends on a model's socket to HTTP and back.
std::string through_a_turn(const Pieces& pieces, std::string_view whole) {
  auto turn = protocols::SocketTurn::begun_by({.text = R"({"type":"response.create"})"}).value();
  turn.for_server("POST / HTTP/1.1\r\nContent-Length: 0\r\n\r\n");
  protocols::SocketReader reader;
  std::string for_client;
  std::size_t read = 0;
  for (const auto& piece : pieces)
    for (const auto& message : reader.feed(view(piece))) {
      read += message.bytes.size();
      if (message.kind == protocols::SocketMessage::Kind::text && turn.awaits_answer())
        for_client += turn.for_client(turn.as_reply(message));
    }
  require(read + reader.give_up().size() == whole.size(), "no byte of a socket is lost");
  require(turn.awaits_answer() != turn.is_delivered(),
          "an answer ends on both sides or on neither");
  return for_client;
}

protocols::Reply reply_to(std::string_view name, std::string_view head, std::string_view sent,
                          std::string_view body) {
  const auto& protocol = *protocols::Protocol::named(name);
  const auto request = describe_request(protocols::parse_request(head), "", sent, protocol);
  if (request.api != nullptr && is_json(sent))
    require(is_json(protocol.refuse({}, request).body), "a refusal is JSON");
  return describe_reply(
      protocols::parse_reply("HTTP/1.1 200 \r\ncontent-type: application/grpc\r\n\r\n"), body,
      protocol, request);
}

}  // namespace

void messages(std::string_view input) {
  const auto from_server = part(input, 0);
  const auto from_client = part(input, 1);
  check_frames(from_server, from_client);
  however_split(from_server,
                [&](const Pieces& pieces) { return through_a_turn(pieces, from_server); });
  constexpr auto call =
      "POST /a.B/C HTTP/1.1\r\ncontent-type: application/grpc\r\ngrpc-encoding: gzip\r\n\r\n";
  require(reply_to("grpc", call, from_client, from_server).result != protocols::Reply::Result::done,
          "a call with no status is not done");
  const auto reply =
      reply_to("a2a", "POST /message:send HTTP/1.1\r\n\r\n", from_client, from_server);
  if (const auto poll = protocols::poll_for("/", from_client, from_server))
    require(is_json(poll->body) && reply.result != protocols::Reply::Result::done,
            "a task that is asked about is not done");
  const auto card = protocols::relocated_card(from_server, {"http://b:2", "http://a:1"});
  require(!card || is_json(*card), "a card stays JSON");
}

}  // namespace squall::fuzz
