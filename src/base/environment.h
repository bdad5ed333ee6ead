#pragma once

#include <unistd.h>

#include <cstdlib>
#include <map>
#include <string>

namespace squall {

// Empty if the variable is not set.
inline std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

inline std::map<std::string, std::string> environment_variables() {
  std::map<std::string, std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry)
    if (const std::string text = *entry; text.find('=') != std::string::npos)
      variables.emplace(text.substr(0, text.find('=')), text.substr(text.find('=') + 1));
  return variables;
}

}  // namespace squall
