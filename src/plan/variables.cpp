#include "plan/variables.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/limits.h"
#include "base/secrets.h"
#include "base/text.h"
#include "plan/lookalikes.h"

namespace squall::plan {
namespace {

// Where a part of a scalar stands in the file.
Place place_of(std::string_view part, const yaml::Node& scalar) {
  const auto offset = scalar.place.source->text.find(part, scalar.place.offset);
  return offset == npos ? scalar.place : Place{scalar.place.source, offset};
}

std::size_t closing_brace(std::string_view text) {
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '{') ++depth;
    if (text[i] == '}' && --depth == 0) return i;
  }
  return npos;
}

}  // namespace

bool is_variable_name(std::string_view name) {
  return !name.empty() && !is_digit(name.front()) && std::ranges::all_of(name, [](char c) {
    return is_digit(c) || c == '_' || (to_lower(c) >= 'a' && to_lower(c) <= 'z');
  });
}

std::string Variables::expand(const yaml::Node& scalar) {
  refuse_lookalike_edges(scalar);
  return expand(yaml::text(scalar), scalar, 0);
}

std::string Variables::expand(std::string_view text, const yaml::Node& scalar, std::size_t depth) {
  if (depth > limits::file_depth) fail(scalar.place, "variables are nested too deep");
  std::string result;
  while (!text.empty()) {
    std::size_t used = 1;
    if (text.starts_with("$${")) {
      result += "${";
      used = 3;
    } else if (text.starts_with("${")) {
      const auto end = closing_brace(text);
      if (end == npos)
        fail(place_of(text, scalar), "this ${ is never closed", "add }, or write $${ for the text");
      used = end + 1;
      result += value_of(text.substr(0, used), scalar, depth);
    } else {
      result += text.front();
    }
    if (result.size() > limits::file_expanded_bytes)
      fail(scalar.place, "this value is too large once its variables are expanded");
    text.remove_prefix(used);
  }
  return result;
}

std::string Variables::value_of(std::string_view reference, const yaml::Node& scalar,
                                std::size_t depth) {
  const auto inside = reference.substr(2, reference.size() - 3);
  const auto split_at = inside.find(":-");
  const std::string name(inside.substr(0, split_at));
  if (!is_variable_name(name))
    fail(place_of(reference, scalar), "a variable is written ${NAME} or ${NAME:-default}",
         "write $${ to leave it to the shell");
  if (name == "SQUALL_TASK") return std::string(task_placeholder);
  auto value = environment_(name);
  if (split_at != npos && value.value_or("").empty())
    value = expand(inside.substr(split_at + 2), scalar, depth + 1);
  if (!value)
    throw UnsetVariable(pointing_at(place_of(reference, scalar),
                                    fmt::format("the variable {} is not set", name),
                                    fmt::format("export it, or write ${{{}:-default}}", name)));
  note_secrets(name, *value);
  return *value;
}

void Variables::note_secrets(std::string_view name, std::string_view value) {
  note(secrets_in(name, value));
}

void Variables::note_secrets(const std::vector<std::string>& command) {
  note(secrets_in_command(command));
}

void Variables::note(std::vector<std::string> secrets) {
  for (auto& secret : secrets)
    if (std::ranges::find(secrets_, secret) == secrets_.end())
      secrets_.push_back(std::move(secret));
}

std::vector<std::string> Variables::secrets() const {
  auto sorted = secrets_;
  std::ranges::sort(sorted, std::greater{}, &std::string::size);
  return sorted;
}

}  // namespace squall::plan
