#pragma once

#include <string>
#include <string_view>

namespace squall {

// In hex, for the checksums that a protocol asks for. It protects nothing.
std::string md5(std::string_view text);

}  // namespace squall
