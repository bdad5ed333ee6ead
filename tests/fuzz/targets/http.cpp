// The parts: what a client sends, and what a server sends.
#include <fmt/core.h>

#include <algorithm>

#include "base/random.h"
#include "base/text.h"
#include "base/url.h"
#include "faults/reply_schedule.h"
#include "fuzz/targets.h"
#include "protocols/http/call.h"
#include "protocols/http/compression.h"
#include "protocols/http/http2_message.h"
#include "protocols/refusal.h"

namespace squall::fuzz {
namespace {

enum class Side { request, reply, reply_to_head };

struct HttpMessage {
  std::string head;
  std::string meaning;
  std::string body;  // with its framing
  std::string content;
  bool whole = false;
  bool operator==(const HttpMessage&) const = default;
};

std::string framing_of(const protocols::Head& head) {
  return fmt::format("{} {} {} {} {} {} {}", head.method, head.target, head.status, head.http10,
                     static_cast<int>(head.framing), head.length, head.upgrade);
}

// A head that is wrong may be refused sooner where more of it comes at once, so how the bytes end
// is left out.
std::vector<HttpMessage> http_messages(const Pieces& pieces, Side side) {
  std::vector<HttpMessage> messages;
  protocols::HeadReader reader;
  protocols::BodyFramer body;
  for (const auto& piece : pieces) {
    for (auto rest = view(piece); !rest.empty();) {
      if (body.done()) {
        protocols::Head head;
        const auto state = side == Side::request
                               ? reader.read_request(rest, head)
                               : reader.read_reply(rest, head, side == Side::reply_to_head);
        if (state == protocols::HeadReader::State::more) break;
        if (state != protocols::HeadReader::State::done) return messages;
        messages.push_back({std::string(head.raw), framing_of(head)});
        body.start(head);
      }
      messages.back().body += body.take(rest, &messages.back().content);
      messages.back().whole = body.done();
      if (body.malformed()) return messages;
    }
  }
  return messages;
}

HttpMessage only_message(std::string_view bytes, Side side, const char* promise) {
  const auto messages = http_messages({{bytes.begin(), bytes.end()}}, side);
  require(messages.size() == 1 && messages[0].head + messages[0].body == bytes, promise);
  return messages[0];
}

void check_forwarding(const HttpMessage& message, const protocols::Head& head) {
  std::string bytes;
  protocols::write_forwarded(head, "upstream:1", bytes);
  const auto sent = only_message(bytes + message.body, Side::request, "one request goes as one");
  const auto again = protocols::parse_request(sent.head);
  require(sent.content == message.content && sent.whole == message.whole &&
              again.method == head.method && again.target == head.target,
          "the upstream frames a request as squall did");
  require(again.field("host") == "upstream:1", "the upstream gets its own Host");
  std::string hop_by_hop = "host connection keep-alive proxy-connection upgrade";
  for (const auto& field : head.fields)
    if (equal_nocase(field.name, "connection")) hop_by_hop += field.value;
  for (const auto& field : head.fields)
    require(contains_nocase(hop_by_hop, field.name) ||
                again.field(field.name) == head.field(field.name),
            "end-to-end fields pass");
}

void check_new_heads(const protocols::Head& head) {
  for (const auto& bytes : {protocols::closing_head(head), protocols::head_for_events(head),
                            protocols::head_for_new_body(head) + "Content-Length: 0\r\n\r\n"}) {
    const auto sent = only_message(bytes, Side::reply, "a changed head is one head");
    require(protocols::parse_reply(sent.head).status == head.status,
            "a changed head keeps its status");
  }
}

struct Http2Message {
  std::vector<protocols::Http2Fields> heads;
  std::string content;
  protocols::Http2Fields trailers;
  bool done = false;
  bool operator==(const Http2Message&) const = default;
};

Http2Message as_http2(const Pieces& pieces, Side side) {
  auto reader = side == Side::request
                    ? protocols::Http1Reader::of_request("https")
                    : protocols::Http1Reader::of_reply(side == Side::reply_to_head);
  for (const auto& piece : pieces) reader.read(view(piece));
  reader.closed();
  return {reader.heads, reader.content, reader.trailers, reader.done()};
}

void check_translation(std::string_view bytes, Side side) {
  const auto message = however_split(bytes, [&](const auto& in) { return as_http2(in, side); });
  if (!message.done) return;
  // nghttp2 refuses any other status.
  const auto status = protocols::value_of(message.heads.back(), ":status");
  if (side != Side::request && status.size() != 3) return;
  protocols::Http1Writer writer;
  auto back = side == Side::request
                  ? writer.request(message.heads.back(), false)
                  : writer.reply(message.heads.back(), side == Side::reply_to_head);
  const auto content = writer.content(message.content);
  require(content.has_value(), "a whole message's content agrees with its length");
  back += *content;
  const auto early = http_messages({{back.begin(), back.end()}}, side);
  require(early.empty() || !early[0].whole, "a translated message is not whole before its end");
  const auto end = writer.end(message.trailers);
  require(end.has_value(), "a whole message can end");
  const auto again = only_message(back + *end, side, "one message is translated to one");
  require(again.whole && again.content == message.content, "translation keeps the content");
}

void check_calls(const HttpMessage& asked, const std::vector<HttpMessage>& replies,
                 std::uint64_t seed) {
  const auto head = protocols::parse_request(asked.head);
  const auto& protocol = *protocols::Protocol::all()[seed % 7];  // those over HTTP
  const auto request = protocols::describe_request(head, "/v1/", asked.content, protocol);
  require(!request.verb.empty() || protocols::is_rpc(request.api), "a call has a verb");
  require(contains(asked.head, protocols::task_key(head, "")), "a task's key is in the head");
  if (const auto url = parse_url(head.field("referer")))
    require(parse_url(url->text()).value().text() == url->text(), "a URL reads as it was written");
  const protocols::Refusal refusal{static_cast<protocols::Refusal::Kind>(seed / 7 % 11), 429,
                                   1500ms};
  const auto refused = only_message(protocol.refuse(refusal, request).bytes(false), Side::reply,
                                    "a refusal is one reply");
  const bool asks_aws = !request.service.empty() || request.dialect == protocols::Dialect::aws;
  require(refused.whole && (asks_aws || is_json(refused.content)),
          "a refusal is JSON, unless AWS would give it as XML or CBOR");
  for (const auto& answer : replies) {
    const auto reply = protocols::describe_reply(protocols::parse_reply(answer.head),
                                                 answer.content, protocol, request);
    require(reply.tokens >= 0 && reply.retry_after.value_or(0s) >= 0s, "amounts are not negative");
  }
}

void check_compression(const HttpMessage& message, const protocols::Head& head) {
  const auto encoding = head.field("content-encoding");
  const auto plain = protocols::decompress(encoding, message.content);
  if (!plain || message.content.empty()) return;
  const auto cut = protocols::decompress(
      encoding, std::string_view(message.content).substr(0, message.content.size() - 1));
  require(!cut || plain->starts_with(*cut), "a body that is cut short gains no other content");
}

void check_pacing(std::string_view bytes, std::uint64_t seed) {
  Random random(seed);
  const auto maybe = [&](std::size_t least) {
    return random.next() % 2 == 0 ? std::optional(least + random.next() % 500) : std::nullopt;
  };
  const plan::Network network{maybe(500), maybe(8), maybe(0), std::optional<Duration>(maybe(0))};
  faults::ReplySchedule outbox;
  outbox.shape(network);
  const auto ways = arrivals(bytes);
  for (const auto& piece : ways.back()) outbox.add(random.up_to(1s), std::string(view(piece)));
  outbox.finish(random.next() % 2 == 0, 0s);
  std::string sent;
  for (Duration now{}; !outbox.empty(); sent += outbox.take(now))
    now = std::max(now, outbox.next());
  require(sent == bytes.substr(0, network.limit_bytes.value_or(npos)) && outbox.size() == 0,
          "a poor network changes no byte, and drops only those past its limit");
}

}  // namespace

void http(std::string_view input) {
  const auto seed = mix(0, input);
  const auto side = part(input, 0).starts_with("HEAD") ? Side::reply_to_head : Side::reply;
  const auto requests = however_split(
      part(input, 0), [](const auto& in) { return http_messages(in, Side::request); });
  const auto replies =
      however_split(part(input, 1), [&](const auto& in) { return http_messages(in, side); });
  for (const auto& request : requests) {
    check_forwarding(request, protocols::parse_request(request.head));
    check_calls(request, replies, seed);
  }
  for (const auto& reply : replies) {
    const auto head = protocols::parse_reply(reply.head);
    check_new_heads(head);
    check_compression(reply, head);
  }
  check_translation(part(input, 0), Side::request);
  check_translation(part(input, 1), side);
  check_pacing(part(input, 1), seed);
}

}  // namespace squall::fuzz
