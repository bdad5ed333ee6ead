#include "protocols/models/model.h"

#include <gmock/gmock.h>

#include "base/text.h"
#include "protocols/apis.h"
#include "protocols/events.h"
#include "protocols/http/sse.h"

namespace squall::protocols {
namespace {

using testing::HasSubstr;

// Each says "Booking it now." and calls book({"room":"Atrium","hour":9}), for 30 tokens.
struct Sample {
  const char* name;
  const Api* api;
  std::string whole;
  std::vector<std::string> events;

  std::string stream(std::size_t count = npos) const {
    std::string text;
    for (std::size_t i = 0; i < std::min(count, events.size()); ++i)
      text += "data: " + events[i] + "\n\n";
    return text;
  }
};

void PrintTo(const Sample& sample, std::ostream* out) { *out << sample.name; }

const Sample chat_sample{
    "chat",
    &chat_api,
    R"({"id":"kept-1","choices":[{"index":0,"finish_reason":"tool_calls","message":{
        "role":"assistant","content":"Booking it now.","tool_calls":[{"id":"call_1","type":"function",
        "function":{"name":"book","arguments":"{\"room\":\"Atrium\",\"hour\":9}"}}]}}],
        "usage":{"prompt_tokens":20,"completion_tokens":10}})",
    {R"({"id":"kept-1","choices":[{"index":0,"delta":{"role":"assistant","content":""}}]})",
     R"({"choices":[{"index":0,"delta":{"content":"Booking it"}}]})",
     R"({"choices":[{"index":0,"delta":{"content":" now."}}]})",
     R"({"choices":[{"delta":{"tool_calls":[{"index":0,"id":"call_1","function":{"name":"book","arguments":"{\"room\":\"Atr"}}]}}]})",
     R"({"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":"ium\",\"hour\":9}"}}]}}]})",
     R"({"choices":[{"index":0,"delta":{},"finish_reason":"tool_calls"}]})",
     R"({"choices":[],"usage":{"total_tokens":30}})", "[DONE]"}};

const Sample responses_sample{
    "responses",
    &responses_api,
    R"({"id":"kept-1","status":"completed","output":[
        {"type":"message","id":"msg_1","content":[{"type":"output_text","text":"Booking it now."}]},
        {"type":"function_call","id":"fc_1","call_id":"call_1","name":"book",
         "arguments":"{\"room\":\"Atrium\",\"hour\":9}"}],"usage":{"total_tokens":30}})",
    {R"({"type":"response.created","response":{"id":"kept-1","output":[]}})",
     R"({"type":"response.output_text.delta","output_index":0,"delta":"Booking it"})",
     R"({"type":"response.output_text.delta","output_index":0,"delta":" now."})",
     R"({"type":"response.output_item.added","output_index":1,"item":{"type":"function_call","id":"fc_1","call_id":"call_1","name":"book","arguments":""}})",
     R"({"type":"response.function_call_arguments.delta","output_index":1,"delta":"{\"room\":\"Atrium\",\"hour\":9}"})",
     R"({"type":"response.completed","response":{"id":"kept-1","output":[],"usage":{"input_tokens":20,"output_tokens":10}}})"}};

const Sample messages_sample{
    "messages",
    &messages_api,
    R"({"id":"kept-1","stop_reason":"tool_use","content":[{"type":"text","text":"Booking it now."},
        {"type":"tool_use","id":"call_1","name":"book","input":{"room":"Atrium","hour":9}}],
        "usage":{"input_tokens":5,"cache_read_input_tokens":15,"output_tokens":10}})",
    {R"({"type":"message_start","message":{"id":"kept-1","content":[],"usage":{"input_tokens":20,"output_tokens":1}}})",
     R"({"type":"content_block_start","index":0,"content_block":{"type":"text","text":"Booking it"}})",
     R"({"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":" now."}})",
     R"({"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"call_1","name":"book","input":{}}})",
     R"({"type":"content_block_delta","index":1,"delta":{"partial_json":"{\"room\":\"Atrium\",\"hour\":9}"}})",
     R"({"type":"content_block_stop","index":1})",
     R"({"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":10}})",
     R"({"type":"message_stop"})"}};

const Sample gemini_sample{
    "gemini",
    &gemini_api,
    R"({"responseId":"kept-1","candidates":[{"finishReason":"STOP","content":{"parts":[
        {"text":"They want a room.","thought":true},{"text":"Booking it now."},
        {"functionCall":{"name":"book","args":{"room":"Atrium","hour":9}}}]}}],
        "usageMetadata":{"totalTokenCount":30}})",
    {R"({"responseId":"kept-1","candidates":[{"content":{"parts":[{"text":"Hm.","thought":true}]}}]})",
     R"({"candidates":[{"content":{"parts":[{"text":"Booking it"}]}}]})",
     R"({"candidates":[{"content":{"parts":[{"text":" now."}]}}]})",
     R"({"candidates":[{"finishReason":"STOP","content":{"parts":[{"functionCall":{"name":"book","args":{"room":"Atrium","hour":9}}}]}}],"usageMetadata":{"totalTokenCount":30}})"}};

const Sample interactions_sample{
    "interactions",
    &interactions_api,
    R"({"id":"kept-1","status":"requires_action","steps":[{"type":"thought","signature":"s"},
        {"type":"model_output","content":[{"type":"text","text":"Booking it now."}]},
        {"type":"function_call","id":"call_1","name":"book","arguments":{"room":"Atrium","hour":9}}],
        "usage":{"total_tokens":30}})",
    {R"({"event_type":"interaction.created","interaction":{"id":"kept-1","status":"in_progress"}})",
     R"({"event_type":"step.delta","index":0,"delta":{"type":"text","text":"Booking it"}})",
     R"({"event_type":"step.delta","index":0,"delta":{"type":"text","text":" now."}})",
     R"({"event_type":"step.start","index":1,"step":{"type":"function_call","id":"call_1","name":"book","arguments":{}}})",
     R"({"event_type":"step.delta","index":1,"delta":{"type":"arguments_delta","arguments":"{\"room\":\"Atrium\",\"hour\":9}"}})",
     R"({"event_type":"step.stop","index":1})",
     R"({"event_type":"interaction.completed","interaction":{"id":"kept-1","status":"requires_action","usage":{"total_tokens":30}}})"}};

class Models : public testing::TestWithParam<Sample> {
 protected:
  static const Api* api() { return GetParam().api; }
  static std::vector<std::string> bodies() { return {GetParam().whole, GetParam().stream()}; }
};

INSTANTIATE_TEST_SUITE_P(, Models,
                         testing::Values(chat_sample, responses_sample, messages_sample,
                                         gemini_sample, interactions_sample),
                         testing::PrintToStringParamName());

TEST_P(Models, SayTheSameWholeOrStreamed) {
  for (const auto& body : bodies()) {
    const auto turn = read_turn(api(), body).value();
    EXPECT_EQ(turn.text, "Booking it now.");
    ASSERT_EQ(turn.calls.size(), 1);
    EXPECT_EQ(turn.calls[0].name, "book");
    EXPECT_EQ(turn.calls[0].arguments, R"({"room":"Atrium","hour":9})");
    EXPECT_EQ(turn.stop, ModelAnswer::Stop::done);
    EXPECT_EQ(tokens_in(api(), body), 30);
  }
}

TEST_P(Models, GiveWhatACutStreamHadSaid) {
  EXPECT_EQ(read_turn(api(), GetParam().stream(2)).value().text, "Booking it");
}

TEST_P(Models, CanBeMadeToSaySomethingElse) {
  using enum ModelAnswer::Stop;
  for (const auto& body : bodies()) {
    for (const auto& wanted :
         {ModelAnswer{}, ModelAnswer{.text = "Half a \"line\",\nand", .stop = length},
          ModelAnswer{.stop = refusal},
          ModelAnswer{.calls = {{"call_2", "cancel", R"({"id":7})"}, {"call_3", "list", "{}"}}}}) {
      const auto changed = with_turn(api(), body, wanted);
      const auto got = read_turn(api(), changed).value();
      EXPECT_EQ(got.text, wanted.text) << changed;
      EXPECT_EQ(got.stop, wanted.stop) << changed;
      ASSERT_EQ(got.calls.size(), wanted.calls.size()) << changed;
      for (std::size_t i = 0; i < got.calls.size(); ++i) {
        EXPECT_EQ(got.calls[i].name, wanted.calls[i].name);
        EXPECT_EQ(got.calls[i].arguments, wanted.calls[i].arguments);
      }
      EXPECT_EQ(changed.starts_with('{'), body.starts_with('{'));
      EXPECT_THAT(changed, HasSubstr("kept-1"));
      EXPECT_EQ(tokens_in(api(), changed), 30);
    }
  }
}

TEST_P(Models, HaveALastEventOnlyAfterAllTheContent) {
  std::string kinds;
  for (const auto& event : EventSplitter().feed(GetParam().stream()))
    kinds += "pfcl"[static_cast<int>(kind_of(api(), event))];
  EXPECT_THAT(kinds, testing::MatchesRegex("f[fc]*c[fc]*l[fl]*"));
  EXPECT_EQ(kind_of(api(), ping_event(api())), EventKind::ping);
}

TEST_P(Models, FindNoAnswerInOtherBodies) {
  for (const auto* body : {"", "{}", "[]", "<html>", R"({"error":{"message":"no"}})",
                           R"({"choices":7,"output":7,"content":7,"candidates":7})"}) {
    EXPECT_FALSE(read_turn(api(), body)) << body;
    EXPECT_EQ(tokens_in(api(), body), 0) << body;
  }
}

TEST(ModelApi, IsToldByTheEndOfThePath) {
  EXPECT_EQ(model_api("POST", "/openai/deployments/x/chat/completions"), &chat_api);
  EXPECT_EQ(model_api("POST", "/responses"), &responses_api);
  EXPECT_EQ(model_api("POST", "/v1/messages"), &messages_api);
  EXPECT_EQ(model_api("POST", "/v1beta/models/x:streamGenerateContent"), &gemini_api);
  EXPECT_EQ(model_api("GET", "/responses"), nullptr);
  EXPECT_EQ(model_api("POST", "/threads/t1/messages"), nullptr);
  EXPECT_EQ(model_api("POST", "/embeddings"), nullptr);
}

}  // namespace
}  // namespace squall::protocols
