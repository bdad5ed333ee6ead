#pragma once

#include <string_view>

namespace squall::protocols {

// The value of `Upgrade` that a proxy before squall must let through.
inline constexpr std::string_view socket_upgrade = "websocket";

}  // namespace squall::protocols
