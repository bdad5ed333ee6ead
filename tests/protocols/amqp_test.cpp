#include "protocols/amqp/frames.h"

#include <gmock/gmock.h>

#include "base/limits.h"
#include "protocols/amqp/call.h"
#include "protocols/pieces.h"

namespace squall::protocols::amqp {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::Pair;

const auto heartbeat = "\x08\0\0\0\0\0\0\xCE"s;

// The frames, and then what was taken of no frame along with what was left.
std::vector<std::string> cut(const std::vector<std::string>& pieces, bool* malformed = nullptr) {
  Framer framer(true);
  std::vector<std::string> frames;
  std::string left;
  for (std::string_view piece : pieces) {
    while (!piece.empty() && !framer.malformed())
      if (const auto frame = framer.take(piece)) frames.emplace_back(frame->bytes);
    left += piece;
  }
  if (malformed != nullptr) *malformed = framer.malformed();
  frames.push_back(framer.rest() + left);
  return frames;
}

Content content_of(const Writer& headers, const std::string& body, std::size_t most = limits::mib) {
  const auto properties = Writer().number(0xA000, 2).short_text("x/y").long_text(headers.bytes);
  const auto frames = content_frames(1, properties.bytes, body);
  Framer framer(false);
  Content content;
  for (std::string_view rest = frames; !rest.empty();) {
    EXPECT_FALSE(content.whole());
    const auto frame = framer.take(rest).value();
    EXPECT_LE(frame.bytes.size(), 4096);
    content.add(frame, most);
  }
  EXPECT_TRUE(content.whole());
  return content;
}

TEST(Amqp, WritesAnAckAsTheSpecificationHasIt) {
  const auto bytes = "\x01\0\x05\0\0\0\x0D\0\x3C\0\x50\0\0\0\0\0\0\x01\x02\x01\xCE"s;
  EXPECT_EQ(settle_frame(5, Method::ack, 258, true), bytes);
  std::string_view input = bytes;
  const auto frame = Framer(false).take(input).value();
  EXPECT_EQ(frame.channel, 5);
  EXPECT_EQ(frame.method(), Method::ack);
  EXPECT_EQ(frame.arguments().number(8), 258);
}

TEST(Amqp, GivesTheSameFramesHoweverTheBytesArrive) {
  const std::vector frames{std::string(greeting),
                           settle_frame(1, Method::nack, 0xCE),
                           heartbeat,
                           content_frames(2, "\0\0"s, ""),
                           goodbye_frame(),
                           "\x01\0\0\0"s};
  std::string bytes;
  for (const auto& frame : frames) bytes += frame;
  for (const auto& pieces : splits_of(bytes)) {
    bool malformed = true;
    ASSERT_EQ(cut(pieces, &malformed), frames);
    ASSERT_FALSE(malformed);
  }
}

TEST(Amqp, LosesNoByteOfWhatItCannotRead) {
  const std::string hello(greeting);
  for (const auto& [good, bad] : std::vector<std::pair<std::string, std::string>>{
           {"", "AMQP\x03\x01\0\0 of version 1.0"s},
           {"", "GET / HTTP/1.1\r\n"},
           {hello, "\x09\0\0\0\0\0\0\xCE"s + heartbeat},
           {hello, "\x08\0\0\0\0\0\0\0"s + heartbeat},
           {hello, "\x03\0\x01\xFF\xFF\xFF\xFF and no more"s}})
    for (const auto& pieces : splits_of(good + bad)) {
      bool malformed = false;
      ASSERT_EQ(cut(pieces, &malformed),
                good.empty() ? std::vector{bad} : (std::vector{good, bad}));
      ASSERT_TRUE(malformed) << bad;
    }
}

TEST(Amqp, JoinsABodyAndKeepsAsMuchAsAsked) {
  const std::string body(10'000, '\xCE');
  EXPECT_EQ(content_of({}, body).body, body);
  EXPECT_EQ(content_of({}, body, 5000).body, body.substr(0, 5000));
  EXPECT_EQ(content_of({}, "").body, "");
}

TEST(Amqp, ReadsHeadersPastValuesOfOtherTypes) {
  Writer headers;
  headers.short_text("none").number('V', 1);
  headers.short_text("list").number('A', 1).long_text("t\x01");
  headers.short_text("real").number('d', 1).number(1, 8);
  headers.short_text("count").number('l', 1).number(300, 8);
  headers.short_text("minus").number('b', 1).number(0xFF, 1);
  headers.short_text("text").number('S', 1).long_text("yes");
  headers.short_text("odd").number('?', 1).short_text("later").number('S', 1).long_text("no");
  EXPECT_THAT(content_of(headers, "").headers(),
              ElementsAre(Pair("count", "300"), Pair("text", "yes")));
}

TEST(Amqp, NamesAPublishByItsExchangeAndKey) {
  const auto content = content_of({}, "hello");
  EXPECT_EQ(describe_publish("", "results", content).path, "results");
  EXPECT_EQ(describe_publish("events", "done", content).path, "events/done");
  EXPECT_EQ(describe_publish("events", "", content).path, "events");
  EXPECT_FALSE(describe_publish("events", "", content).housekeeping);
  EXPECT_TRUE(describe_publish("celeryev", "worker.heartbeat", content).housekeeping);
}

TEST(Amqp, KnowsTheLastDeliveryThatAQueueAllows) {
  Writer options;
  options.short_text("x-delivery-limit").number('b', 1).number(2, 1);
  const auto declare =
      Writer().number(0, 2).short_text("tasks").number(0, 1).long_text(options.bytes);
  Topology topology;
  topology.declare(Reader(declare.bytes));
  const std::string name = "tasks";
  const auto rules = topology.rules_of(name);
  EXPECT_FALSE(rules.dead_letters);
  const auto returned = [](std::uint64_t times) {
    return content_of(Writer().short_text("x-delivery-count").number('l', 1).number(times, 8), "");
  };
  EXPECT_FALSE(describe_message(name, returned(1), rules).last_chance);
  EXPECT_TRUE(describe_message(name, returned(2), rules).last_chance);
  EXPECT_FALSE(describe_message(name, returned(2)).last_chance);
}

}  // namespace
}  // namespace squall::protocols::amqp
