#pragma once

#include <string_view>

namespace squall::infer {

// Whether one part of a path or key is a version, or is made only of words so common in APIs that
// it says nothing of any user: "v2", "events", "chat.postMessage", "reset-password".
bool is_api_word(std::string_view part);

}  // namespace squall::infer
