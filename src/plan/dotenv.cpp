#include "plan/dotenv.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/encoding.h"
#include "base/error.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"
#include "plan/variables.h"

namespace squall::plan {
namespace {

using Named = std::map<std::string, std::string>;

std::optional<std::string> value_in(const Named& values, const std::string& name) {
  const auto found = values.find(name);
  return found == values.end() ? std::nullopt : std::optional(found->second);
}

Named by_name(const Pairs& pairs) { return {pairs.begin(), pairs.end()}; }

// Takes a value off the front of the text; one in quotes may run over several lines.
std::string take_dotenv_value(std::string_view& text) {
  const char quote = text.empty() ? ' ' : text.front();
  if (!contains("\"'`", {&quote, 1})) {
    const auto line = text.substr(0, text.find('\n'));
    const auto comment = quote == '#' ? 0 : std::min(line.find(" #"), line.find("\t#"));
    return std::string(trim(line.substr(0, comment)));
  }
  std::string value;
  for (std::size_t i = 1; i < text.size(); ++i) {
    if (text[i] == quote) {
      text.remove_prefix(i);
      return value;
    }
    const bool escape = quote == '"' && text[i] == '\\' && i + 1 < text.size() &&
                        contains("\"\\n", text.substr(i + 1, 1));
    if (escape) ++i;
    value += escape && text[i] == 'n' ? '\n' : text[i];
  }
  return std::string(trim(text.substr(0, text.find('\n'))));
}

// It stops once the result is longer than `room`.
std::string interpolated(std::string_view text, const Environment& environment, std::size_t room) {
  std::string result;
  while (result.size() <= room) {
    const auto open = text.find("${");
    const auto close = text.find('}', open);
    if (close == npos) return result.append(text);
    const auto inside = text.substr(open + 2, close - open - 2);
    const auto otherwise = inside.find(":-");
    auto value = environment(std::string(inside.substr(0, otherwise))).value_or("");
    if (value.empty() && otherwise != npos) value = inside.substr(otherwise + 2);
    result.append(text.substr(0, open)).append(value);
    text.remove_prefix(close + 1);
  }
  return result;
}

// The line is not shown, as it may hold a secret.
[[noreturn]] void refuse_encoding(const std::string& path, const std::string& name) {
  const auto text = plain_text(read_file(path, limits::file_bytes));
  const auto assignment =
      Regex(R"((?m)^[ \t]*(export[ \t]+)?)" + name + R"([ \t]*=)").first_match(text);
  const auto start = assignment ? static_cast<std::size_t>(assignment->data() - text.data()) : 0;
  const auto invalid = first_invalid_byte(std::string_view(text).substr(start));
  throw UsageError("{}:{}: the value of {} is not UTF-8 text; save the file as UTF-8",
                   printable(path), line_and_column(text, start + (invalid == npos ? 0 : invalid)),
                   name);
}

}  // namespace

Pairs parse_dotenv(std::string_view text, const Environment& environment) {
  const auto lines = plain_text(text) + "\n";
  refuse_nul_bytes(lines, "it");
  Pairs found;
  Named latest;
  std::size_t room = limits::file_expanded_bytes;
  const auto known = [&](const std::string& name) {
    auto value = environment(name);
    return value ? value : value_in(latest, name);
  };
  for (text = lines; !text.empty(); text.remove_prefix(text.find('\n') + 1)) {
    const auto equals = text.find_first_of("=\n");
    auto name = trim(text.substr(0, equals));
    if (name.starts_with("export ") || name.starts_with("export\t")) name = trim(name.substr(6));
    if (text[equals] != '=' || !is_variable_name(name)) continue;
    text.remove_prefix(text.find_first_not_of(" \t", equals + 1));
    const bool literal = text.starts_with('\'');
    auto value = take_dotenv_value(text);
    if (!literal) value = interpolated(value, known, room);
    if (value.size() > room)
      throw UsageError("at {}, its variables expand past the limit of {} MiB", shorten(name, 60),
                       limits::file_expanded_bytes / limits::mib);
    room -= value.size();
    if (latest.insert_or_assign(std::string(name), std::move(value)).second)
      found.emplace_back(name, "");
  }
  for (auto& [name, value] : found) value = std::move(latest[name]);
  return found;
}

Pairs read_dotenv(const std::string& path, const Environment& environment) {
  std::error_code missing;
  if (!std::filesystem::is_regular_file(path, missing)) return {};
  const auto text = read_file(path, limits::file_bytes);
  try {
    return parse_dotenv(text, environment);
  } catch (const UsageError& error) {
    throw UsageError("cannot read {}: {}", printable(path), error.what());
  }
}

Environment with_dotenv(const Environment& environment, const std::string& path) {
  return
      [environment, path, file = by_name(read_dotenv(path, environment))](const std::string& name) {
        if (auto value = environment(name)) return value;
        auto value = value_in(file, name);
        // Checked only on use, since the file has values for other programs too.
        if (value && !is_utf8(*value)) refuse_encoding(path, name);
        return value;
      };
}

Environment with_fallback(Environment environment, const Pairs& file) {
  return [environment = std::move(environment), file = by_name(file)](const std::string& name) {
    auto value = environment(name);
    return value ? value : value_in(file, name);
  };
}

}  // namespace squall::plan
