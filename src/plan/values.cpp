#include "plan/values.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>

#include "base/encoding.h"
#include "base/limits.h"
#include "base/secret_syntax.h"
#include "base/text.h"
#include "plan/lookalikes.h"

namespace squall::plan {
namespace {

using yaml::Node;

bool made_of(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return is_digit(c) || (to_lower(c) >= 'a' && to_lower(c) <= 'z') ||
           contains(punctuation, {&c, 1});
  });
}

const std::string& scalar(const Node& node, std::string_view wanted) {
  if (!node.is_scalar()) yaml::wrong_type(node, wanted);
  return node.text;
}

}  // namespace

std::string as_written(const Node& node) {
  return '"' + shorten(without_secrets(node.text), 60) + '"';
}

std::string read_name(const Node& node) {
  const auto& name = yaml::text(node);
  refuse_lookalike_edges(node);
  if (!made_of(name, "-_.") || name.front() == '.' || name.front() == '-')
    fail(node.place, as_written(node) + " cannot be a name",
         "use letters, digits, '-', '_' and '.', and do not start with '.' or '-'");
  if (name.size() > limits::name_bytes)
    fail(node.place, fmt::format("a name has at most {} characters", limits::name_bytes));
  return name;
}

std::optional<Duration> parse_span(std::string_view text) {
  return trim(text) == "0" ? Duration{} : parse_duration(text);
}

std::optional<double> parse_rate(std::string_view text) {
  const auto spaced = with_plain_spaces(text);
  const auto parts = split(spaced, '/');
  if (parts.size() != 2) return std::nullopt;
  const auto tasks = parse_number<double>(trim(parts[0]));
  auto period = parse_duration(parts[1]);
  if (!period) period = parse_duration("1 " + std::string(parts[1]));
  if (!tasks || !std::isfinite(*tasks) || *tasks <= 0 || !period || *period <= 0us)
    return std::nullopt;
  return *tasks / seconds(*period);
}

std::optional<bool> parse_boolean(std::string_view text) {
  if (equal_nocase(text, "true")) return true;
  if (equal_nocase(text, "false")) return false;
  return std::nullopt;
}

std::optional<Address> parse_endpoint(std::string_view text) {
  if (const auto port = parse_number<std::uint16_t>(text)) return Address{"127.0.0.1", *port};
  return parse_address(text);
}

CallPattern parse_call_pattern(std::string_view text) {
  const auto plain = with_plain_spaces(text);
  const auto name = std::string_view(plain).substr(0, plain.find(body_mark));
  return CallPattern::parse(replace_all(name, task_placeholder, "*") +
                            replace_all(plain.substr(name.size()), task_placeholder, R"([\w-]+)"));
}

std::string Values::nonempty_text(const Node& node) {
  auto value = text(node);
  if (trim(value).empty())
    fail(node.place, fmt::format("\"{}\" is empty", node.name),
         trim(node.text).empty() ? "give it a value" : "check the value of its variable");
  return value;
}

std::string Values::quantity(const Node& node) {
  if (!node.is_scalar()) return "";
  static const Regex comma(R"(\d,\d)");
  const auto value = with_plain_spaces(text(node));
  if (comma.found_in(value)) yaml::refuse_comma_in_number(node.place);
  return std::string(trim(value));
}

int Values::integer(const Node& node, int least, int most) {
  const auto wanted = most == std::numeric_limits<int>::max()
                          ? fmt::format("a whole number, {} or more", least)
                          : fmt::format("a whole number from {} to {}", least, most);
  scalar(node, wanted);
  const auto value = parse_number<int>(quantity(node));
  if (!value || *value < least || *value > most) yaml::wrong_type(node, wanted);
  return *value;
}

bool Values::boolean(const Node& node) {
  scalar(node, "true or false");
  const auto value = parse_boolean(trim(text(node)));
  if (!value) yaml::wrong_type(node, "true or false");
  return *value;
}

Duration Values::duration(const Node& node) {
  const auto& written = scalar(node, "a duration");
  const auto value = quantity(node);
  if (const auto span = parse_span(value)) return *span;
  if (parse_duration(value + "ms"))
    fail(node.place, fmt::format("\"{}\" needs a unit", node.name),
         parse_number<double>(written) ? fmt::format("write {0}s or {0}ms", written)
                                       : "write it like 500ms or 2s");
  yaml::wrong_type(
      node, "a duration",
      fmt::format("write it like 500ms, 2s or 1m30s, up to {}d", limits::longest_duration / 24h));
}

Duration Values::positive_duration(const Node& node) {
  const auto value = duration(node);
  if (value <= 0us) yaml::wrong_type(node, "longer than 0");
  return value;
}

Address Values::address(const Node& node) {
  scalar(node, "HOST:PORT");
  const auto value = parse_endpoint(trim(text(node)));
  if (!value) yaml::wrong_type(node, "HOST:PORT", "write it like 127.0.0.1:9001");
  return *value;
}

Url Values::url(const Node& node, const Schemes& schemes) {
  return url(node, schemes, nonempty_text(node));
}

Url Values::url(const Node& node, const Schemes& schemes, std::string_view expanded) {
  const auto wanted = fmt::format("a URL that starts with {}://{}", schemes.plain,
                                  schemes.tls.empty() ? "" : fmt::format(" or {}://", schemes.tls));
  const auto value = parse_url(trim(expanded), schemes);
  if (!value || (!schemes.is_plain(value->scheme) && !value->tls()))
    yaml::wrong_type(node, wanted,
                     contains(node.text, "${") ? "check the value of its variable"
                     : value || !contains(expanded, "://")
                         ? ""
                         : "check the host and port, and percent-encode special characters");
  if (value->address.port == 0) yaml::wrong_type(node, "a URL with a port above 0");
  variables_.note_secrets({}, trim(expanded));
  return *value;
}

std::string Values::path(const Node& node) {
  if (node.text.starts_with("~/"))
    fail(node.place, "only a shell reads ~ as the home folder", "write ${HOME} in its place");
  return (std::filesystem::path(folder_) / nonempty_text(node)).lexically_normal().string();
}

std::string Values::json_pointer(const Node& node) {
  auto value = nonempty_text(node);
  if (!value.starts_with('/') ||
      contains(replace_all(replace_all(value, "~0", "_"), "~1", "_"), "~"))
    yaml::wrong_type(node, "a JSON pointer", "write it like /meta/version");
  return value;
}

std::string Values::http_token(const Node& node) {
  auto value = text(node);
  if (!made_of(value, "!#$%&'*+-.^_`|~"))
    fail(node.place, "HTTP does not allow this name", "use letters, digits and '-'");
  return value;
}

Command Values::command(const Node& node) {
  if (node.is_scalar()) {
    refuse_lookalikes_in_shell(node);
    const auto line = nonempty_text(node);
    variables_.note_secrets({line});
    return {{"/bin/sh", "-c", line}, without_secrets(trim(node.text))};
  }
  if (!node.is_list() || node.items.empty())
    yaml::wrong_type(node, "a shell line or a list of arguments",
                     node.is_map() ? "put a line that holds \": \" in quotes" : "");
  Command result;
  std::vector<std::string> written;
  for (const auto& item : node.items) {
    result.arguments.push_back(written.empty() ? nonempty_text(item) : text(item));
    written.push_back(shell_quote(item.text));
  }
  variables_.note_secrets(result.arguments);
  result.written = without_secrets(join(written, " "));
  return result;
}

Pairs Values::env(const Node& node) {
  if (!node.is_map()) yaml::wrong_type(node, "a map of variables", "write env: {NAME: value}");
  Pairs pairs;
  for (std::size_t i = 0; i < node.keys.size(); ++i) {
    const auto& name = node.keys[i].text;
    if (name.empty() || name.find_first_of("=: \t\n") != std::string::npos)
      fail(node.keys[i].place, "this cannot be a variable's name", "write NAME: value");
    pairs.emplace_back(name, text(node.items[i]));
    variables_.note_secrets(name, pairs.back().second);
  }
  return pairs;
}

Pairs Values::headers(const Node& node) {
  if (!node.is_map()) yaml::wrong_type(node, "a map of headers", "write {x-tenant: internal}");
  Pairs pairs;
  for (std::size_t i = 0; i < node.keys.size(); ++i) {
    const auto name = http_token(node.keys[i]);
    if (std::ranges::any_of(pairs, [&](const auto& one) { return equal_nocase(one.first, name); }))
      fail(node.keys[i].place, "duplicate header " + as_written(node.keys[i]),
           "letter case does not tell headers apart");
    const auto value = text(node.items[i]);
    if (std::ranges::any_of(value, [](unsigned char c) { return c < 0x20 && c != '\t'; }))
      fail(node.items[i].place, "a header cannot hold a line break or a control character",
           "look for one at the end of the value, or of its variable");
    variables_.note_secrets(name, value);
    pairs.emplace_back(name, value);
  }
  return pairs;
}

std::optional<std::size_t> parse_size(std::string_view text) {
  static const std::map<std::string, double> units{
      {"", 1}, {"b", 1}, {"kb", 1e3}, {"mb", 1e6}, {"kib", limits::kib}, {"mib", limits::mib}};
  const auto spaced = with_plain_spaces(text);
  text = trim(spaced);
  const auto digits = text.substr(0, text.find_first_not_of("0123456789."));
  const auto amount = parse_number<double>(digits);
  const auto unit = units.find(lower(trim(text.substr(digits.size()))));
  if (!amount || unit == units.end() || *amount * unit->second > 1e12) return std::nullopt;
  // Some locales separate thousands with a point, so 1.024 must not be read as one byte.
  if (unit->second == 1 && contains(digits, ".")) return std::nullopt;
  return static_cast<std::size_t>(*amount * unit->second);
}

std::optional<std::size_t> parse_bandwidth(std::string_view text) {
  text = trim(text);
  return parse_size(lower(text).ends_with("/s") ? text.substr(0, text.size() - 2) : text);
}

std::size_t Values::size(const Node& node, std::size_t least) {
  const auto bytes = parse_size(quantity(node));
  if (!bytes || *bytes < least)
    yaml::wrong_type(node, least > 0 ? "a size above 0" : "a size", "write it like 512 or 10KB");
  return *bytes;
}

std::size_t Values::bandwidth(const Node& node) {
  const auto bytes = parse_bandwidth(quantity(node));
  if (!bytes || *bytes == 0) yaml::wrong_type(node, "bytes a second", "write it like 10KB/s");
  return *bytes;
}

std::string_view Values::choice(const Node& node, std::string_view what, const Words& words) {
  std::vector<std::string> choices;
  choices.reserve(words.size());
  for (const auto& [word, meaning] : words) choices.emplace_back(word);
  scalar(node, "one of " + join(choices, ", "));
  const auto value = text(node);
  for (const auto& [word, meaning] : words)
    if (equal_nocase(word, trim(value))) return word;
  fail(node.place, fmt::format("unknown {} {}", what, as_written(node)),
       yaml::suggest(value, choices));
}

}  // namespace squall::plan
