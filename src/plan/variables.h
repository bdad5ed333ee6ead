#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "plan/yaml.h"

namespace squall::plan {

using Environment = std::function<std::optional<std::string>(const std::string& name)>;

struct UnsetVariable : UsageError {
  using UsageError::UsageError;
};

// Expands ${VAR} and ${VAR:-default}, and remembers the secrets that pass through.
class Variables {
 public:
  explicit Variables(Environment environment) : environment_(std::move(environment)) {}

  std::string expand(const yaml::Node& scalar);
  const Environment& environment() const { return environment_; }
  void note_secrets(std::string_view name, std::string_view value);
  void note_secrets(const std::vector<std::string>& command);
  // Longest first, so that one which holds another is hidden whole.
  std::vector<std::string> secrets() const;

 private:
  void note(std::vector<std::string> secrets);
  std::string expand(std::string_view text, const yaml::Node& scalar, std::size_t depth);
  std::string value_of(std::string_view reference, const yaml::Node& scalar, std::size_t depth);

  Environment environment_;
  std::vector<std::string> secrets_;
};

bool is_variable_name(std::string_view name);

}  // namespace squall::plan
