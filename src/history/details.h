#pragma once

#include <string_view>

// Values of CallEnd::detail and Gap::reason that the judge reads.
namespace squall::history {

// The agent got the start of a model's or an MCP server's stream, and not the event that ends it.
inline constexpr std::string_view stream_cut = "stream cut";

inline constexpr std::string_view caller_left = "the caller hung up before the agent replied";

}  // namespace squall::history
