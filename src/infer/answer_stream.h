#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "infer/answer.h"

namespace squall::infer {

// Joins server-sent events, lines of JSON, or the AI SDK's data stream. Nothing if the lines are
// none of those.
std::optional<AnswerText> joined_stream(std::span<const std::string_view> lines);

}  // namespace squall::infer
