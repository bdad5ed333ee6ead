// Parts of the providers' replies that a change by squall must not lose, or leave in.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "protocols/apis.h"
#include "protocols/events.h"
#include "protocols/http/call.h"
#include "protocols/http/sse.h"
#include "protocols/models/model.h"
#include "protocols/models/recording.h"

namespace squall::protocols {
namespace model_details {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string stream_of(const std::vector<std::string>& events) {
  std::string stream;
  for (const auto& event : events) stream.append("data: ").append(event).append("\n\n");
  return stream;
}

TEST(RewrittenStream, KeepsAnthropicsCompactionCitationsAndContainer) {
  const auto stream = stream_of({
      R"({"type":"content_block_start","index":0,"content_block":{"type":"compaction","content":null}})",
      R"({"type":"content_block_delta","index":0,"delta":{"type":"compaction_delta","content":"So far"}})",
      R"({"type":"content_block_start","index":1,"content_block":{"type":"text","text":""}})",
      R"({"type":"content_block_delta","index":1,"delta":{"type":"citations_delta","citation":{"n":7}}})",
      R"({"type":"content_block_delta","index":1,"delta":{"type":"text_delta","text":"Yes"}})",
      R"({"type":"message_delta","delta":{"stop_reason":"end_turn","container":{"id":"c1"}}})",
  });
  const auto changed = with_turn(&messages_api, stream, {"Yes", {{"toolu_1", "book", "{}"}}});
  EXPECT_THAT(changed, HasSubstr(R"({"type":"compaction_delta","content":"So far"})"));
  EXPECT_THAT(changed, HasSubstr(R"({"type":"citations_delta","citation":{"n":7}})"));
  EXPECT_THAT(changed, HasSubstr(R"("stop_sequence":null,"container":{"id":"c1"})"));
  EXPECT_THAT(with_turn(&messages_api, stream, {"No"}), Not(HasSubstr("citation")));
}

TEST(RewrittenStream, IsNotBlankedByAzuresFilterEvent) {
  const auto stream = stream_of({
      R"({"id":"c1","object":"chat.completion.chunk","created":7,"choices":[{"delta":{"content":"Yes"}}]})",
      R"({"id":"","object":"","created":0,"choices":[{"index":0,"content_filter_results":{}}]})",
  });
  EXPECT_THAT(with_turn(&chat_api, stream, {"No"}),
              HasSubstr(R"({"id":"c1","object":"chat.completion.chunk","created":7,)"));
}

TEST(EmptyResponse, CallsNoToolOfAnyKind) {
  const auto* body = R"({"id":"resp_1","output":[{"type":"reasoning"},{"type":"shell_call"}]})";
  EXPECT_THAT(with_turn(&responses_api, body, {}), HasSubstr("reasoning"));
  EXPECT_THAT(with_turn(&responses_api, body, {}), Not(HasSubstr("shell_call")));
  EXPECT_THAT(with_turn(&responses_api, body, {"Running it."}), HasSubstr("shell_call"));
}

TEST(PolledResponse, IsAnAnswerAndIsReplayedFinished) {
  const auto poll = describe_request(parse_request("GET /responses/resp_1 HTTP/1.1\r\n\r\n"), "",
                                     "", *Protocol::named("openai"));
  EXPECT_EQ(poll.api, &responses_api);
  EXPECT_FALSE(read_turn(poll.api, R"({"status":"queued","output":[]})"));
  EXPECT_TRUE(read_turn(poll.api, R"({"status":"completed","output":[]})"));
  Recording recording("");
  EXPECT_EQ(recording.add(poll, {.status = 200, .body = R"({"status":"in_progress"})"}), "");
  EXPECT_FALSE(recording.find(poll, true));
  const Recording saved(recording.add(poll, {.status = 200, .body = R"({"status":"completed"})"}));
  EXPECT_THAT(saved.find(poll, true).value_or(HttpReply{}).body, HasSubstr("completed"));
}

TEST(EventOfSeveralLines, IsReadWhole) {
  const auto* event = "data: {\"choices\":[{\r\ndata: \"delta\":{\"content\":\"Yes\"}}]}\r\n\r\n";
  EXPECT_EQ(kind_of(&chat_api, event), EventKind::content);
  EXPECT_EQ(read_turn(&chat_api, event).value_or(ModelAnswer{}).text, "Yes");
}

TEST(EventOfSeveralLines, IsChangedWholeAndKeepsItsOtherFields) {
  EXPECT_EQ(with_event_data("id: 7\r\ndata: {\r\ndata: }\r\n\r\n", "a\nb"),
            "id: 7\r\ndata: a\r\ndata: b\r\n\r\n");
  EXPECT_EQ(garbled_event("event: e\ndata: {\ndata: \"abc\":1}\n\n"),
            "event: e\ndata: {\ndata: \"ab\n\n");
}

}  // namespace
}  // namespace model_details
}  // namespace squall::protocols
