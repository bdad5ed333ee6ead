#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "plan/plan.h"

namespace squall::plan {

inline constexpr const char* default_file = "squall.yaml";
inline constexpr const char* other_default_file = "squall.yml";  // read where the first is missing

// A command asks only for the parts it uses.
enum class Use {
  run,     // everything but `gateway`; needs `agent` and `experiments`
  check,   // whatever the file has
  serve,   // no `agent` and no `services`, whose variables may be unset; needs `listen` addresses
  record,  // names, questions and fingerprints only, so no variable need be set
};

using Environment = std::function<std::optional<std::string>(const std::string& name)>;

// Both throw UsageError with FILE:LINE:COLUMN, the line and a caret.
Plan load(const std::string& file, Use use);
Plan parse(std::string_view text, const std::string& file, Use use, const Environment& environment);

// The command of one stdio server, and the folder that it runs in. Nothing else in the file is
// read, as an MCP client hides the variables that the rest may need.
std::pair<Command, std::string> load_stdio_server(const std::string& file, std::string_view name);

}  // namespace squall::plan
