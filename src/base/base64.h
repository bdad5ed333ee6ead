#pragma once

#include <string>
#include <string_view>

namespace squall {

std::string to_base64(std::string_view bytes);
// Empty if it is malformed.
std::string from_base64(std::string_view text);

}  // namespace squall
