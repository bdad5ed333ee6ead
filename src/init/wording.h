#pragma once

#include <string>
#include <vector>

namespace squall::init {

// A regular expression for the words with which the agent ended a good task, or "" if it had none.
// It holds to what came before them, so that "sent" does not match "not sent".
std::string words_of_success(std::vector<std::string> said, const std::string& task_id);

}  // namespace squall::init
