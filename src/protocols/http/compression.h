#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace squall::protocols {

// Undoes a Content-Encoding: gzip, deflate, br, zstd, or none. Gives nothing for another
// encoding, for broken or incomplete data, and for more than limits::held_reply_bytes.
std::optional<std::string> decompress(std::string_view encoding, std::string_view body);

}  // namespace squall::protocols
