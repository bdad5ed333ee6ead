// The parts: a request's head; its body; the body of its reply; a file of AWS credentials; and then
// the bodies with which the server answers squall's own client, in turn.
#include "protocols/sqs/sqs.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "base/text.h"
#include "fuzz/targets.h"
#include "protocols/aws/aws.h"
#include "protocols/http/call.h"
#include "protocols/signature.h"

namespace squall::fuzz {
namespace {

using protocols::sqs::api;

void check_sqs_call(const protocols::Head& head, std::string_view body, std::string_view answer) {
  const auto& row = *protocols::Protocol::named("sqs");
  const auto request = protocols::describe_request(head, "", body, row);
  const auto ok = protocols::parse_reply("HTTP/1.1 200 OK\r\n\r\n");
  const auto reply = protocols::describe_reply(ok, answer, row, request);
  const auto refusal = protocols::aws::error_reply(503, "ServiceUnavailable", "later", request);
  require(refusal.status == 503, "an error has the status that it was given");
  require(is_json(api.with_origin(answer, "http://h:1")) || !is_json(answer),
          "a reply with other URLs is still JSON");
  if (!request.queue) return;
  if (request.verb == "receive") {
    const auto sliced = protocols::describe_request(head, "", api.with_wait(body, 1s), row);
    require(sliced.queue && sliced.queue->wait == 1s && sliced.path == request.path,
            "a part of a poll asks the same queue");
    if (reply.messages.empty()) return;
    const auto& id = reply.messages.front().id;
    const auto rest = protocols::describe_reply(ok, api.without(answer, {id}), row, request);
    require(std::ssize(rest.messages) +
                    std::ranges::count(reply.messages, id, &protocols::Message::id) ==
                std::ssize(reply.messages),
            "to withhold one message loses no other");
    return;
  }
  require(reply.messages.size() <= request.queue->messages.size(),
          "no more is accepted than was sent");
  if (request.verb != "send") return;
  const auto corrupt = protocols::sqs::nearest_body(answer);
  require(!corrupt.empty() && is_utf8(corrupt), "a corrupt task is a body that SQS accepts");
  const auto changed = protocols::describe_request(head, "", api.with_message(body, corrupt), row);
  require(changed.queue && changed.queue->messages.size() == request.queue->messages.size() &&
              changed.queue->messages.front().bytes == corrupt,
          "to corrupt a send changes its first message");
  api.confirming(answer, request.queue->messages.front());
}

void check_aws_signature(const protocols::Head& head, std::string_view body) {
  protocols::signed_service(head);
  protocols::signing_key_id(head);
  protocols::signs_body(head);
  protocols::obstacle_to_signing(head, {.scheme = "http", .address = {"127.0.0.1", 1}});
  require(!protocols::signed_again(head, body, "h", "a secret that the input does not have"),
          "a request is signed again only for the holder of the secret");
  const auto own = protocols::aws::sign("POST / HTTP/1.1\r\nHost: h\r\n\r\n", body,
                                        {"KEY", "secret", ""}, "eu-west-1", "sqs", {});
  require(protocols::signed_again(protocols::parse_request(own), body, "i", "secret").has_value(),
          "a valid signature is recognised");
}

struct SqsLink final : protocols::BrokerClient::Link {
  void send(std::string_view /*bytes*/) override { awaits_reply = true; }
  void close() override {}
  bool closed() const override { return false; }
  Duration now() const override { return {}; }
  void wake_at(Duration /*when*/) override {}

  bool awaits_reply = false;
};

void check_sqs_client(std::string_view input) {
  constexpr std::size_t first_part = 4;
  constexpr std::size_t most_replies = 12;
  SqsLink link;
  const auto client = protocols::sqs::make_client(link, {.scheme = "http", .address = {"h", 80}});
  const protocols::WorkQueue queue{.name = "jobs", .isolated = true};
  int results = 0;
  client->publish(queue, {.bytes = "task"}, [&](const auto&, const auto&) { ++results; });
  client->inspect(queue, [](const auto&) {});
  client->measure(queue, [](auto) {});
  client->remove(queue, {{{.queue = "jobs", .key = "ours"}}}, true);
  for (std::size_t n = 0; n < most_replies && std::exchange(link.awaits_reply, false); ++n) {
    const std::string text(part(input, first_part + n));
    client->feed(text.starts_with("HTTP/") ? text
                                           : protocols::HttpReply{200, "", text}.bytes(false));
  }
  // A failure ends the call that was sent, and the next goes out on a new connection.
  for (std::size_t n = 0; n < most_replies && !client->idle(); ++n)
    client->fail("the input has ended");
  require(results == 1, "a publish ends once");
}

}  // namespace

void sqs(std::string_view input) {
  const auto text = replace_all(part(input, 0), "\n", "\r\n") + "\r\n\r\n";
  std::string_view rest = text;
  protocols::Head head;
  if (protocols::HeadReader().read_request(rest, head) == protocols::HeadReader::State::done) {
    check_sqs_call(head, part(input, 1), part(input, 2));
    check_aws_signature(head, part(input, 1));
  }
  protocols::signing_keys([](const std::string& name) { return name == "HOME" ? "/home" : ""; },
                          [&](const std::string& /*file*/) { return std::string(part(input, 3)); });
  check_sqs_client(input);
}

}  // namespace squall::fuzz
