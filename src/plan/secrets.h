#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace squall::plan {

// Whether a value under this name may be a credential. It errs further than names_a_secret towards
// yes: a file's names are few, and hiding one too many costs no evidence from the wire.
bool may_be_secret(std::string_view name);

// The credentials in a named value: the value itself where the name looks secret, and the password
// and secret-looking query values of a URL.
std::vector<std::string> secrets_in(std::string_view name, std::string_view value);

// For each byte of a line of YAML or shell, whether it belongs to a literal credential.
std::vector<bool> secret_bytes(std::string_view line);

// The line with "***" in place of each literal credential.
std::string without_secrets(std::string_view line);

}  // namespace squall::plan
