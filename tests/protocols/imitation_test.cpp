#include "protocols/http/imitation.h"

#include <gmock/gmock.h>

#include "base/limits.h"
#include "protocols/apis.h"
#include "protocols/models/model.h"

namespace squall::protocols {
namespace {

using Sign = InBandError::Sign;

TEST(InBandError, TakesTheFormOfTheSuccess) {
  const auto expect = [](const char* success, const char* start, Sign sign,
                         const char* request = "") {
    const auto error = in_band_error(reply_with(200, success), request);
    ASSERT_TRUE(error) << success;
    EXPECT_THAT(error->reply.body, testing::StartsWith(start));
    EXPECT_THAT(error->reply.body, testing::Not(testing::HasSubstr("made")));
    EXPECT_EQ(error->sign, sign) << success;
  };
  expect(R"({"ok":true,"ts":"made"})", R"({"ok":false,"error":)", Sign::envelope);
  expect(R"({"code":0,"data":"made"})", R"({"code":500,)", Sign::envelope);
  expect(R"({"errors":[],"id":"made"})", R"({"errors":[{)", Sign::envelope);
  expect(R"({"status":"ok"})", R"({"status":"error",)", Sign::bare_flag);
  expect(R"({"jsonrpc":"2.0","id":4,"result":"made"})", R"({"jsonrpc":"2.0","id":4,"error":)",
         Sign::protocol);
  expect(R"({"data":{"add":"made"}})", R"({"data":null,"errors":)", Sign::protocol,
         R"({"query":"mutation { add }"})");
}

TEST(InBandError, IsNotMadeUpForAnApiThatShowsNoSignOfOne) {
  EXPECT_FALSE(in_band_error(reply_with(200, R"({"id":"a","status":"confirmed"})"), ""));
  EXPECT_FALSE(in_band_error(reply_with(200, R"({"data":{"id":"a"}})"), R"({"name":"n"})"));
  EXPECT_FALSE(in_band_error(reply_with(201, R"({"ok":true,"id":"a"})"), ""));
}

TEST(SpoiledToken, IsRefusedByAStatusOrInABody) {
  const auto usual = reply_with(200, R"({"success":true,"id":"a"})");
  const auto refuses = [&](int status, const char* body) {
    return refuses_token({.whole = reply_with(status, body)}, &usual);
  };
  EXPECT_TRUE(refuses(403, ""));
  EXPECT_TRUE(refuses(302, ""));
  EXPECT_TRUE(refuses(400, R"({"message":"API key not valid"})"));
  EXPECT_TRUE(refuses(200, R"({"success":false,"code":601})"));
  EXPECT_TRUE(refuses(200, R"({"message":"Session expired"})"));
  EXPECT_TRUE(refuses(200, R"({"meldung":"Bitte anmelden"})"));
  EXPECT_TRUE(refuses(200, "<html>Welcome</html>"));
  EXPECT_FALSE(refuses(200, R"({"success":true,"id":"b","note":"already there"})"));
  EXPECT_FALSE(refuses(409, R"({"error":"slot taken"})"));
  EXPECT_FALSE(refuses(429, "too many tokens"));
  EXPECT_FALSE(refuses(500, "auth service is down"));
}

TEST(RepeatableReply, KeepsTheFieldsThatStayTrue) {
  const std::string head =
      "HTTP/1.1 401 No\r\nWWW-Authenticate: Bearer\r\nSet-Cookie: s=1\r\nContent-Length: 2\r\n\r\n";
  const auto reply = repeatable_reply(parse_reply(head), "no", {});
  ASSERT_TRUE(reply);
  EXPECT_EQ(reply->fields + reply->body, "WWW-Authenticate: Bearer\r\nno");
  EXPECT_FALSE(repeatable_reply(parse_reply(head),
                                std::string(limits::remembered_reply_bytes + 1, '.'), {}));
}

TEST(InventedToolCall, IsIntroducedToAProviderThatKeepsTheConversation) {
  const std::vector<ToolCall> invented{{"call_9", "book", "{}"}};
  const std::string call =
      R"({"type":"function_call","call_id":"call_9","name":"book","arguments":"{}"})";
  const std::string result = R"({"type":"function_call_output","call_id":"call_9"})";
  const auto request = [](const std::string& input) {
    return R"({"previous_response_id":"resp_1","input":[)" + input + "]}";
  };
  const auto both = request(call + "," + result);
  EXPECT_EQ(with_calls_introduced(&responses_api, request(result), invented), both);
  EXPECT_FALSE(with_calls_introduced(&responses_api, both, invented));
  EXPECT_FALSE(with_calls_introduced(&responses_api, R"({"input":"hello"})", invented));
}

TEST(InventedToolCall, KeepsItsSignatureInTheChatApi) {
  const auto signed_call = read_turn(
      &chat_api, R"({"choices":[{"message":{"tool_calls":[{"id":"a","function":{"name":"book"},)"
                 R"("extra_content":{"google":{"thought_signature":"c2ln"}}}]}}]})");
  ASSERT_TRUE(signed_call);
  EXPECT_THAT(
      with_turn(&chat_api, R"({"choices":[{"message":{"content":"Done."}}]})", *signed_call),
      testing::HasSubstr(R"("extra_content":{"google":{"thought_signature":"c2ln"}})"));
}

}  // namespace
}  // namespace squall::protocols
