#pragma once

#include <string_view>

namespace squall::protocols {

// Redis's own flags for a command, as `COMMAND` gives them. A script has neither.
enum class CommandFlag { none, read_only, write };
CommandFlag flag_of(std::string_view verb);

}  // namespace squall::protocols
