#pragma once

#include <string_view>
#include <vector>

namespace squall::infer {

// The lines of standard output that are the answer. If all of them are a log, its last few
// messages.
std::vector<std::string_view> without_log(std::vector<std::string_view> lines);

}  // namespace squall::infer
