#include "relay/samples.h"

#include <fmt/core.h>

#include <map>

#include "base/text.h"
#include "protocols/amqp/frames.h"
#include "protocols/grpc/grpc.h"
#include "protocols/http/binary_events.h"
#include "protocols/http/body.h"
#include "protocols/kafka_session.h"
#include "protocols/postgres_session.h"
#include "protocols/redis/resp.h"
#include "protocols/websocket/websocket.h"

namespace squall::relay::test {
namespace {

namespace amqp = protocols::amqp;
namespace sql = protocols::postgres::test;

const std::string no_properties(2, '\0');

// The word PAD shows where the padding goes.
std::string padded(std::string text, const std::string& padding) {
  return text.replace(text.find("PAD"), 3, padding);
}

std::string http_reply(std::string_view type, const std::string& body) {
  return fmt::format("HTTP/1.1 200 OK\r\nContent-Type: {}\r\nContent-Length: {}\r\n\r\n{}", type,
                     body.size(), body);
}

Sample over_http(const std::string& path, const std::string& request, const std::string& reply,
                 const std::vector<std::string>& events, const std::string& verb = "POST") {
  std::string stream;
  for (const auto& event : events) stream += "data: " + event + "\n\n";
  return {.verb = verb,
          .request =
              [=](const std::string& host, const std::string& padding) {
                const auto body = padded(request, padding);
                return fmt::format(
                    "POST {} HTTP/1.1\r\nHost: {}\r\nAuthorization: Bearer t\r\nMcp-Session-Id: "
                    "s\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{}",
                    path, host, body.size(), body);
              },
          .reply =
              [=](const std::string& padding) {
                return http_reply("application/json", padded(reply, padding));
              },
          .events = http_reply("text/event-stream", stream)};
}

Sample of_bedrock() {
  auto sample = over_http(
      "/model/m/converse", R"({"messages":[{"role":"user","content":[{"text":"hiPAD"}]}]})",
      R"({"output":{"message":{"role":"assistant","content":[{"text":"aPAD"}]}},"stopReason":"end_turn"})",
      {});
  const std::string delta =
      "event: contentBlockDelta\ndata: {\"contentBlockIndex\":0,\"delta\":{\"text\":\"a\"}}\n\n";
  const std::string stop = "event: messageStop\ndata: {\"stopReason\":\"end_turn\"}\n\n";
  sample.events = http_reply(protocols::binary_events_type,
                             protocols::text_as_frames(delta + delta + delta + stop));
  return sample;
}

Sample sqs_sample() {
  auto sample = over_http("/", R"({"QueueUrl":"results","MessageBody":"aPAD"})",
                          R"({"MessageId":"m","a":"PAD"})", {}, "send");
  sample.request = [plain = sample.request](const std::string& host, const std::string& padding) {
    auto request = plain(host, padding);
    return request.insert(request.find("Content-Type"), "X-Amz-Target: AmazonSQS.SendMessage\r\n");
  };
  return sample;
}

Sample grpc_sample() {
  using protocols::grpc::framed;
  const auto reply = [](const std::string& body) {
    return "HTTP/1.1 200 OK\r\ncontent-type: application/grpc\r\ntransfer-encoding: "
           "chunked\r\n\r\n" +
           protocols::chunk(body) + "0\r\ngrpc-status: 0\r\n\r\n";
  };
  return {.verb = "POST",
          .request =
              [](const std::string& host, const std::string& padding) {
                const auto body = framed("a" + padding);
                return fmt::format(
                    "POST /a.B/C HTTP/1.1\r\nHost: {}\r\nauthorization: Bearer t\r\ncontent-type: "
                    "application/grpc\r\ncontent-length: {}\r\n\r\n{}",
                    host, body.size(), body);
              },
          .reply = [=](const std::string& padding) { return reply(framed("b" + padding)); },
          .events = reply(framed("1") + framed("2") + framed("3"))};
}

// A connection can be upgraded only once, so the plain reply is one that declines.
Sample websocket_sample() {
  const auto message = protocols::websocket::frame(protocols::websocket::Opcode::text, "a");
  constexpr std::string_view upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\n";
  return {
      .verb = "GET",
      .request =
          [=](const std::string& host, const std::string& padding) {
            return fmt::format(
                "GET /feed HTTP/1.1\r\nHost: {}\r\nAuthorization: Bearer t\r\n{}Content-Length: "
                "{}\r\n\r\n{}",
                host, upgrade, padding.size(), padding);
          },
      .reply = [](const std::string& padding) { return http_reply("text/plain", "b" + padding); },
      .events =
          fmt::format("HTTP/1.1 101 Switching Protocols\r\n{0}\r\n{1}{1}{1}", upgrade, message)};
}

Sample a2a_sample() {
  const std::string artifact =
      R"({"jsonrpc":"2.0","id":1,"result":{"artifactUpdate":{"taskId":"t","artifact":{"parts":[{"text":"a"}]}}}})";
  const std::string completed =
      R"({"jsonrpc":"2.0","id":1,"result":{"task":{"id":"t","status":{"state":"TASK_STATE_COMPLETED"},"artifacts":[{"parts":[{"text":"aPAD"}]}]}}})";
  return over_http(
      "/",
      R"({"jsonrpc":"2.0","id":1,"method":"SendMessage","params":{"message":{"parts":[{"text":"hiPAD"}]}}})",
      completed, {artifact, artifact, completed});
}

std::map<std::string, Sample> all_samples() {
  const std::string call =
      R"({"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"book","arguments":{"a":"PAD"}}})";
  const std::string result =
      R"({"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"{\"a\":\"bPAD\"}"}]}})";
  const std::string chat = R"({"model":"m","messages":[{"role":"user","content":"hiPAD"}]})";
  const std::string chunk = R"({"choices":[{"index":0,"delta":{"content":"a"}}]})";
  const std::string delta =
      R"({"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"a"}})";
  const std::string part = R"({"candidates":[{"content":{"parts":[{"text":"a"}]}}]})";
  const std::string last_part =
      R"({"candidates":[{"content":{"parts":[{"text":"aPAD"}]},"finishReason":"STOP"}]})";
  return {
      {"http", over_http("/events", R"({"a":"PAD"})", R"({"a":"bPAD"})", {"1", "2", "3"})},
      {"oauth", over_http("/introspect", R"({"a":"PAD"})", R"({"active":true,"a":"PAD"})", {})},
      {"openai",
       over_http(
           "/v1/chat/completions", chat,
           R"({"choices":[{"index":0,"message":{"role":"assistant","content":"aPAD"},"finish_reason":"stop"}]})",
           {chunk, chunk, chunk, "[DONE]"})},
      {"anthropic",
       over_http(
           "/v1/messages", chat,
           R"({"type":"message","content":[{"type":"text","text":"aPAD"}],"stop_reason":"end_turn"})",
           {delta, delta, delta, R"({"type":"message_stop"})"})},
      {"gemini", over_http("/v1beta/models/m:generateContent",
                           R"({"contents":[{"parts":[{"text":"hiPAD"}]}]})", last_part,
                           {part, part, part, last_part})},
      {"bedrock", of_bedrock()},
      {"mcp", over_http("/mcp", call, result, {result}, "call")},
      {"a2a", a2a_sample()},
      {"grpc", grpc_sample()},
      {"websocket", websocket_sample()},
      {"mcp_stdio",
       {.verb = "call",
        .request = [=](const auto&, const auto& padding) { return padded(call, padding) + "\n"; },
        .reply = [=](const auto& padding) { return padded(result, padding) + "\n"; }}},
      {"redis",
       {.opening = {{"SELECT 1\r\n", "+OK\r\n"}},
        .verb = "GETSET",
        .request =
            [](const auto&, const std::string& padding) {
              return protocols::write_command({"GETSET", "k", "v" + padding});
            },
        .reply =
            [](const std::string& padding) {
              return protocols::write_resp({'$', padded(R"({"a":"bPAD"})", padding)});
            }}},
      {"amqp",
       {.opening = {{amqp_opening(true), ""}},
        .verb = "publish",
        .request = [](const auto&,
                      const std::string& padding) { return amqp_publish("a" + padding); },
        // Tag 1000 with `multiple` confirms every publish of a test.
        .reply =
            [](const std::string& padding) {
              return (padding.empty() ? "" : amqp_delivery(1, padding)) +
                     amqp::settle_frame(1, amqp::Method::ack, 1000, true);
            }}},
      {"sqs", sqs_sample()},
      {"postgres",
       {.opening = {{sql::startup_packet(), sql::logged_in()}},
        .verb = "INSERT",
        .request =
            [](const auto&, const std::string& padding) {
              return sql::query(padded("INSERT INTO t VALUES ('aPAD')", padding));
            },
        .reply =
            [](const std::string& padding) {
              return protocols::postgres::text_message('N', "M" + padding + '\0') +
                     sql::completed("INSERT 0 1") + sql::ready();
            },
        .opening_is_call = true}},
      {"kafka",
       {.verb = "produce",
        .request =
            [](const auto&, const std::string& padding) {
              namespace kafka = protocols::kafka::test;
              return kafka::produce_request(kafka::batch_of({"a" + padding}));
            },
        .reply =
            [](const std::string& padding) {
              return protocols::kafka::test::produce_reply(0, padding);
            }}},
      {"tcp",
       {.opening = {{"", "220 the server speaks first\r\n"}},
        .verb = "send",
        .request = [](const auto&,
                      const std::string& padding) { return "HELO a" + padding + "\r\n"; },
        .reply = [](const std::string& padding) { return "250 b" + padding + "\r\n"; }}},
  };
}

}  // namespace

std::optional<Sample> sample_of(const std::string& name) {
  const auto samples = all_samples();
  const auto found = samples.find(name);
  return found == samples.end() ? std::nullopt : std::optional(found->second);
}

std::string amqp_opening(bool confirms) {
  return std::string(amqp::greeting) +
         amqp::method_frame(1, amqp::Method::channel_open, amqp::Writer().short_text("")) +
         (confirms
              ? amqp::method_frame(1, amqp::Method::confirm_select, amqp::Writer().number(0, 1))
              : "");
}

std::string amqp_publish(const std::string& body) {
  return amqp::method_frame(
             1, amqp::Method::publish,
             amqp::Writer().number(0, 2).short_text("").short_text("results").number(0, 1)) +
         amqp::content_frames(1, no_properties, body);
}

std::string amqp_delivery(std::uint64_t tag, const std::string& body) {
  return amqp::method_frame(1, amqp::Method::deliver,
                            amqp::Writer().short_text("worker").number(tag, 8).number(0, 3)) +
         amqp::content_frames(1, no_properties, body);
}

}  // namespace squall::relay::test
