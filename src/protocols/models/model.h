#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocols/call.h"

// A model's answer, in terms that all providers' APIs share. A `body` is one JSON document, or a
// stream of server-sent events, which may be cut short.
namespace squall::protocols {

struct ToolCall {
  std::string id;
  std::string name;
  std::string arguments;  // JSON, unless the model did not finish it
  std::string signature;  // Gemini refuses a conversation in which a call has lost it
};

struct ModelAnswer {
  enum class Stop { done, length, refusal };
  std::string text;
  std::vector<ToolCall> calls;
  Stop stop = Stop::done;
};

// Null for a request that asks no model for an answer.
const Api* model_api(std::string_view verb, std::string_view path);

// Nothing for a body that is not an answer of that API.
std::optional<ModelAnswer> read_turn(const Api* api, std::string_view body);
// The body in the same form, saying `turn`. Ids, usage, thinking and signatures stay as they were.
std::string with_turn(const Api* api, std::string_view body, const ModelAnswer& turn);
// A provider that keeps the conversation refuses the result of a tool call that it never made. This
// gives the request with those of `calls` that it answers added, or nothing if it needs no change.
std::optional<std::string> with_calls_introduced(const Api* api, std::string_view request,
                                                 const std::vector<ToolCall>& calls);
std::int64_t tokens_in(const Api* api, std::string_view body);

}  // namespace squall::protocols
