#pragma once

#include <string>
#include <string_view>
#include <vector>

// Hides the secrets in a line of YAML or shell that is to be shown, though it may be malformed.
namespace squall {

// For each byte of the line, whether it belongs to a literal secret.
std::vector<bool> secret_bytes(std::string_view line);

// The line with "***" in place of each literal secret.
std::string without_secrets(std::string_view line);

}  // namespace squall
