#include <gmock/gmock.h>

#include "faults/model.h"
#include "faults/reply_schedule.h"
#include "faults/stream.h"
#include "protocols/apis.h"

namespace squall::faults {
namespace {

// Events are written p(ing), f(raming), c(ontent) and l(ast). Gives those that pass.
std::string before_the_break(const std::string& events, std::optional<int> after = {},
                             const protocols::Api* api = &protocols::chat_api) {
  BreakPoint point({.after_events = after}, api);
  for (std::size_t i = 0; i < events.size(); ++i)
    if (point.is_before(
            static_cast<protocols::EventKind>(std::string_view("pfcl").find(events[i]))))
      return events.substr(0, i) + "|";
  return events;
}

TEST(StreamBreak, ComesOnceTheAnswerHasBegunAndBeforeItEnds) {
  EXPECT_EQ(before_the_break("ffcccl"), "ffc|");
  EXPECT_EQ(before_the_break("ffl"), "ff|");
  EXPECT_EQ(before_the_break("l"), "|");
}

TEST(StreamBreak, DoesNotCountPings) { EXPECT_EQ(before_the_break("pfpcpccl", 3), "pfpcpc|"); }

TEST(StreamBreak, SparesAnAnswerThatIsWholeByThen) {
  EXPECT_EQ(before_the_break("fclfl", 3), "fclfl");
  EXPECT_EQ(before_the_break("fl", 3, &protocols::mcp_api), "f|");
}

const protocols::ModelAnswer books{.text = "Booking.",
                                   .calls = {{"call_1", "book", R"({"room":"Atrium"})"}}};
const protocols::ModelAnswer chats{.text = "It is booked"};

std::optional<protocols::ModelAnswer> under(
    plan::Model::Mode mode, const protocols::ModelAnswer& turn,
    const std::optional<protocols::ToolCall>& earlier = {}) {
  return altered({mode}, turn, earlier);
}

TEST(ModelFault, CutsTheLastThingSaid) {
  using enum plan::Model::Mode;
  EXPECT_EQ(under(length, chats)->text, "It is bo");
  EXPECT_EQ(under(length, chats)->stop, protocols::ModelAnswer::Stop::length);
  EXPECT_EQ(under(length, books)->text, books.text);
  EXPECT_EQ(under(length, books)->calls[0].arguments, R"({"room":"At)");
  EXPECT_EQ(under(length, {.text = "éé"})->text, "é");
}

TEST(ModelFault, WaitsForATurnThatItFits) {
  using enum plan::Model::Mode;
  EXPECT_FALSE(under(bad_arguments, chats));
  EXPECT_FALSE(under(unknown_tool, chats));
  EXPECT_FALSE(under(repeat_tool_call, books));
  EXPECT_NE(under(bad_arguments, books)->calls[0].arguments, books.calls[0].arguments);
  EXPECT_NE(under(unknown_tool, books)->calls[0].name, "book");
}

TEST(ModelFault, RepeatsACallUnderANewId) {
  const auto call = under(plan::Model::Mode::repeat_tool_call, chats, books.calls[0])->calls.at(0);
  EXPECT_EQ(call.name + call.arguments, R"(book{"room":"Atrium"})");
  EXPECT_THAT(call.id, testing::AllOf(testing::StartsWith("call_"), testing::Ne("call_1")));
}

TEST(ModelFault, RepeatsACallInThePlaceOfEachThatTheModelMade) {
  const protocols::ModelAnswer two{.calls = {{"call_2", "look", "{}"}, {"call_3", "look", "{}"}}};
  const auto calls = under(plan::Model::Mode::repeat_tool_call, two,
                           protocols::ToolCall{"call_1", "book", "{}", "c2ln"})
                         ->calls;
  ASSERT_EQ(calls.size(), 2U);
  EXPECT_EQ(calls[0].id + calls[0].name + calls[0].signature, "call_2bookc2ln");
  EXPECT_EQ(calls[1].id + calls[1].name, "call_3book");
}

// "MILLISECONDS:BYTES" for each time that something is sent.
std::vector<std::string> sendings(const plan::Network& network, const std::string& bytes) {
  ReplySchedule outbox;
  outbox.shape(network);
  outbox.add(0ms, bytes);
  outbox.finish(false, 0ms);
  std::vector<std::string> sent;
  while (!outbox.empty()) {
    const auto now = outbox.next();
    sent.push_back(std::to_string(now / 1ms) + ":" + outbox.take(now));
  }
  if (outbox.cut_off()) sent.emplace_back("cut");
  return sent;
}

TEST(NetworkFault, PacesSlicesAndCuts) {
  using testing::ElementsAre;
  EXPECT_THAT(sendings({}, "abcde"), ElementsAre("0:abcde"));
  EXPECT_THAT(sendings({.bandwidth = 100}, "abcde"), ElementsAre("0:ab", "20:cd", "40:e"));
  EXPECT_THAT(sendings({.slice = 3}, "abcde"), ElementsAre("0:abc", "1:de"));
  EXPECT_THAT(sendings({.limit_bytes = 3}, "abcde"), ElementsAre("0:abc", "cut"));
  EXPECT_THAT(sendings({.limit_bytes = 5}, "abcde"), ElementsAre("0:abcde"));
  EXPECT_THAT(sendings({.slow_close = 2s}, "abcde"), ElementsAre("0:abcd", "2000:e"));
}

TEST(NetworkFault, LetsGoOfEverythingWhenLifted) {
  ReplySchedule outbox;
  outbox.shape({.bandwidth = 1});
  outbox.add(0ms, "abc");
  outbox.add(1h, "de");
  EXPECT_EQ(outbox.take(0ms), "a");
  outbox.release();
  EXPECT_EQ(outbox.take(1ms), "bcde");
}

}  // namespace
}  // namespace squall::faults
