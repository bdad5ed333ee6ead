#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace squall::capture {

// What a client's first bytes say of its connection.
struct Opening {
  std::string scheme;  // of the protocol's URLs; empty if squall does not know the protocol
  std::string host;    // from TLS's server name or HTTP's Host, without a port; may be empty
  bool tls = false;
};

// Unset if it takes more bytes to tell. `port` is the one that the client dialled.
std::optional<Opening> opening_of(std::string_view bytes, std::uint16_t port);

}  // namespace squall::capture
