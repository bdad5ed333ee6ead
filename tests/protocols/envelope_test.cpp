#include "protocols/envelope.h"

#include <gmock/gmock.h>

#include "protocols/amqp/call.h"
#include "protocols/bullmq/bullmq.h"
#include "protocols/celery/celery.h"
#include "protocols/redis/call.h"

namespace squall::protocols {
namespace {

using Command = QueueCommand::Kind;

const std::string clean = R"({"version": 1.0, "id": "a"})";

Message kombu(const std::string& body) {
  Message message{
      "celery\x06\x16"
      "3",
      "",
      celery::reseal(R"({"body": "", "headers": {"id": "job"}, "properties":
                      {"body_encoding": "base64", "delivery_tag": "tag"}})",
                     body)
          .value()};
  celery::open_envelope(message);
  return message;
}

std::string inside_celery(const std::string& body, const std::string& other) {
  Message changed{.bytes = replace_payload(kombu(body), clean, other).value()};
  celery::open_envelope(changed);
  EXPECT_EQ(changed.job, "job");
  return changed.content;
}

TEST(Envelope, OpensKombus) {
  for (const std::string body : {"", "a", "ab", "abc"}) EXPECT_EQ(kombu(body).content, body);
  const auto message = kombu("[]");
  EXPECT_EQ(message.queue, "celery");
  EXPECT_EQ(message.id, "tag");
  Message other{.bytes = R"({"body_encoding": "base64"})"};
  celery::open_envelope(other);
  EXPECT_EQ(other.carrier, &plain_carrier);
}

TEST(Envelope, NamesTheQueueOfAPriorityWithAnySeparator) {
  const auto queue_of = [](const std::string& list, const std::string& route) {
    Message message{.queue = list,
                    .bytes = R"({"properties": {"body_encoding": "base64", "delivery_tag": "tag",
                                 "delivery_info": {"routing_key": ")" +
                             route + "\"}}}"};
    celery::open_envelope(message);
    return message.queue;
  };
  EXPECT_EQ(queue_of("jobs:3", "jobs"), "jobs");
  EXPECT_EQ(queue_of("jobs:3", "jobs:3"), "jobs:3");
  EXPECT_EQ(queue_of("jobs-eu3", "jobs"), "jobs-eu3");
}

TEST(Envelope, StaysReadableAroundAnyPayload) {
  const std::string body = R"([[], {"task": {"id": "a", "version": 1}}])";
  EXPECT_EQ(inside_celery(body, R"({"version": 2})"), R"([[],{"task":{"version": 2}}])");
  EXPECT_EQ(inside_celery(body, R"({"ver)"), R"([[],{"task":"{\"ver"}])");
  EXPECT_EQ(inside_celery(body, ""), R"([[],{"task":""}])");
  EXPECT_EQ(inside_celery(body, "{\"id\": \"é\xFF\"}"), R"([[],{"task":{"id": "é\udcff"}}])");
  EXPECT_EQ(inside_celery(body, R"({"id": "\ud800"})"), R"([[],{"task":{"id": "\ud800"}}])");
}

TEST(Envelope, KeepsTextAsText) {
  EXPECT_EQ(inside_celery(R"(["{\"version\": 1.0, \"id\": \"a\"}\n"])", "{}"), R"(["{}"])");
}

TEST(Envelope, IsNoneForABareMessage) {
  EXPECT_EQ(replace_payload({.bytes = clean, .carrier = &amqp::carrier}, clean, "{\xFF"), "{\xFF");
  EXPECT_EQ(replace_payload({.bytes = clean, .carrier = &bullmq::carrier}, clean, "{"), R"("{")");
}

TEST(Envelope, IsLeftAloneWhereThePayloadWasTakenApart) {
  EXPECT_EQ(replace_payload(kombu(R"([[1, "a"], {}])"), clean, ""), std::nullopt);
  EXPECT_EQ(replace_payload(kombu("\x80pickled"), clean, ""), std::nullopt);
}

TEST(Celery, TellsItsCommandsFromTheUsersOwn) {
  const std::string tag = "0a1b2c3d-0000-4000-8000-000000000000";
  const auto kind = [](const std::vector<std::string>& words) {
    const auto queue = describe_command(words, 0).queue;
    return queue ? std::optional(queue->kind) : std::nullopt;
  };
  EXPECT_EQ(kind({"HDEL", "unacked", tag}), Command::ack);
  EXPECT_EQ(kind({"HDEL", "unacked", "mine"}), std::nullopt);
  EXPECT_EQ(kind({"SETEX", "celery-task-meta-a", "9", R"({"status": "FAILURE"})"}),
            Command::failed);
  EXPECT_EQ(kind({"SETEX", "celery-task-meta-a", "9", R"({"status": "RETRY"})"}), std::nullopt);
  EXPECT_TRUE(describe_command({"SADD", "_kombu.binding.celery", "x"}, 0).housekeeping);
}

TEST(Bullmq, ReadsTheJobThatComesWithTheEndOfAnother) {
  const auto request =
      describe_command({"EVALSHA", "hash", "3", "bull:q:wait", "bull:q:active",
                        "bull:q:metrics:failed", "7", "now", "failedReason", "why", "failed", "1"},
                       0);
  EXPECT_EQ(request.verb + " " + request.path, "fail q");
  const auto reply =
      describe_reply(request, parse_resp("*2\r\n*2\r\n$4\r\ndata\r\n$2\r\n{}\r\n$1\r\n8\r\n"));
  EXPECT_EQ(reply.messages.at(0).id, "7");
  EXPECT_EQ(reply.next.at(0).id + reply.next.at(0).bytes, "8{}");
  EXPECT_TRUE(describe_reply(request, parse_resp(":-2\r\n")).failed);
}

TEST(Bullmq, LeavesOtherScriptsAlone) {
  for (const auto* count : {"1", "0", "99", "x"}) {
    const auto request = describe_command({"EVAL", "return 1", count, "orders:wait", "a"}, 0);
    EXPECT_EQ(request.verb, "EVAL");
    EXPECT_FALSE(request.queue || request.housekeeping);
  }
}

}  // namespace
}  // namespace squall::protocols
