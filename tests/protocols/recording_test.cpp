#include "protocols/models/recording.h"

#include <gmock/gmock.h>

#include "base/error.h"
#include "protocols/apis.h"
#include "protocols/models/model.h"

namespace squall::protocols {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

Request prompt(const std::string& text, const std::string& model = "small-1") {
  return {.verb = "POST",
          .path = "/chat/completions",
          .body = R"({"model": ")" + model + R"(", "prompt": ")" + text + "\"}",
          .api = &chat_api};
}

std::string taped(const Request& request, const std::string& answer, bool streamed = false) {
  return Recording("").add(request, {.status = 200, .body = answer, .streamed = streamed});
}

TEST(Recording, AnswersTheSameRequestWithItsOwnIds) {
  const Recording recording(
      taped(prompt("Book sq-0a1b2c3d-00001 on 2026-01-05, after evt_17"), "evt_17 on 2026-01-05"));
  const auto again = prompt("Book sq-ffffffff-00002 on 2027-02-06, after evt_99");
  EXPECT_EQ(recording.find(again, false).value().body, "evt_99 on 2027-02-06");
  EXPECT_FALSE(recording.find(again, true));
  EXPECT_TRUE(recording.find(prompt("Book sq-ffffffff-00002 on 2026-01-05, after evt_17"), true));
}

TEST(Recording, HasNoAnswerToAnotherRequest) {
  const Recording recording(taped(prompt("Book 2 rooms"), "Done"));
  EXPECT_TRUE(recording.find(prompt("Book 2 rooms"), false));
  EXPECT_FALSE(recording.find(prompt("Book 3 rooms"), false));
  EXPECT_FALSE(recording.find(prompt("Book 2 rooms. The tool failed."), false));
  EXPECT_FALSE(recording.find(prompt("Book 2 rooms", "small-2"), false));
}

TEST(Recording, PrefersTheReplyWhoseIdsAgree) {
  const Recording recording(taped(prompt("Is order_1 paid?"), "yes") +
                            taped(prompt("Is order_2 paid?"), "no"));
  EXPECT_EQ(recording.find(prompt("Is order_2 paid?"), false).value().body, "no");
  EXPECT_EQ(recording.find(prompt("Is order_1 paid?"), false).value().body, "yes");
}

TEST(Recording, FindsAnIdThatAStreamSplit) {
  const auto delta = [](const std::string& text) {
    return R"(data: {"choices":[{"delta":{"content":")" + text + "\"}}]}\n\n";
  };
  const Recording recording(
      taped(prompt("sq-0a1b2c3d-00001"), delta("Did sq-0a1b") + delta("2c3d-00001"), true));
  const auto reply = recording.find(prompt("sq-ffffffff-00002"), false).value();
  EXPECT_EQ(read_turn(&chat_api, reply.body).value().text, "Did sq-ffffffff-00002");
}

TEST(Recording, KeepsNoPrompt) {
  EXPECT_THAT(taped(prompt("Lay off Sam, order_1"), "Done"),
              testing::AllOf(Not(HasSubstr("Sam")), Not(HasSubstr("order_1"))));
}

TEST(Recording, NamesTheLineThatItCannotRead) {
  const auto text = taped(prompt("a"), "b");
  EXPECT_TRUE(Recording("\xEF\xBB\xBF" + text + "\r\n").find(prompt("a"), true));
  EXPECT_THAT([&] { return Recording(text + "<<<<<<< HEAD\n"); },
              ThrowsMessage<UsageError>(HasSubstr("3: this is not a line")));
  EXPECT_THAT([] { return Recording(R"({"squall_replay":2})"); },
              ThrowsMessage<UsageError>(HasSubstr("upgrade squall")));
}

}  // namespace
}  // namespace squall::protocols
