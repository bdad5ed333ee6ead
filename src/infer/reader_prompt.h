#pragma once

#include <string>
#include <string_view>

#include "infer/reading.h"

// What squall asks the model of `task.reader`, and what its reply means.
namespace squall::infer {

// The body of a chat-completions request.
std::string reader_prompt(const std::string& model, std::string_view answer);

// Anything but one of the words that were asked for is unusable.
Reading reading_in_reply(std::string_view body);

}  // namespace squall::infer
