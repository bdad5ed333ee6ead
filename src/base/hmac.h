#pragma once

#include <string>
#include <string_view>

namespace squall {

// The 32 bytes of an HMAC with SHA-256.
std::string hmac_sha256(std::string_view key, std::string_view text);

// Takes the same time wherever the two differ, so that a forger learns nothing from it.
bool equal_in_constant_time(std::string_view a, std::string_view b);

}  // namespace squall
