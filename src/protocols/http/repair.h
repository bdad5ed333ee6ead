#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace squall::protocols {

// A whole reply head that breaks HTTP/1.1's syntax in a way that common clients forgive, written
// again so that it can be read in only one way: each line ends with CRLF, each field is one line,
// and at most one field frames the body. Nothing where the status or the body's length is unknown.
std::optional<std::string> repaired_reply_head(std::string_view head);

}  // namespace squall::protocols
