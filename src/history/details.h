#pragma once

#include <string_view>

// Values of CallEnd::detail that the judge reads.
namespace squall::history {

// The agent got the start of a model's stream, and not the event that ends its answer.
inline constexpr std::string_view stream_cut = "stream cut";

}  // namespace squall::history
