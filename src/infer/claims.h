#pragma once

#include <string>
#include <string_view>
#include <vector>

// What the words of an agent say about its task.
namespace squall::infer {

// A regular expression for the words with which the agent ended a good task, or "" if it had none.
// It is anchored to what precedes them, so that "sent" does not match "not sent".
std::string words_of_success(std::vector<std::string> said, const std::string& task_id);

// Whether the text speaks of a warning, an error, a timeout or slowness.
bool reads_like_trouble(std::string_view text);

// Whether two lines differ only in a few values, none of which reads like trouble.
bool is_same_message(std::string_view one, std::string_view other);

}  // namespace squall::infer
