#pragma once

#include <string>
#include <string_view>

// UTF-8 text as one YAML value, on one printable line. Both forms are safe inside braces too.
namespace squall::plan::yaml {

std::string in_quotes(std::string_view text);

// Without quotes where every YAML reader takes it for the same text.
std::string scalar(std::string_view text);

}  // namespace squall::plan::yaml
