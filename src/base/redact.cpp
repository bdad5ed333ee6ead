#include "base/redact.h"

#include <unistd.h>

#include <algorithm>
#include <vector>

#include "base/limits.h"
#include "base/regex.h"
#include "base/text.h"
#include "base/url.h"

namespace squall {
namespace {

// Blanking a shorter value would blank ordinary words, and show where they were.
constexpr std::size_t shortest_known = 4;
constexpr std::size_t shortest_guessed = 6;
constexpr std::size_t longer_than_words = 12;

bool add(std::deque<std::string>& secrets, std::string_view secret, std::size_t shortest) {
  if (secret.size() < shortest || std::ranges::find(secrets, secret) != secrets.end()) return false;
  secrets.emplace_back(secret);
  return true;
}

std::string blank_lookalikes(std::string_view text) {
  static const Regex scheme(R"((?i)\b((?:bearer|basic|dpop) +)[\w.~+/=-]*[0-9_.=-][\w.~+/=-]{4,})");
  static const Regex assigned(
      R"((?i)((?:api[_-]?key|[_-]token|\btoken|secret|passw(?:or)?d|secret[_-]?key|access[_-]?key))"
      R"((?:=|\\?["']\s*[:=]\s*\\?["']|\s*[:=]\s*["']))[^\s"'&,;\\]{4,})");
  static const Regex userinfo(R"((://[^/\s:@]*:)[^/\s@]+@)");
  static const Regex shaped(
      R"(\b(?:eyJ[\w-]{8,}\.[\w-]{4,}\.[\w-]*|(?:sk|rk|xox[a-z])[-_][\w-]{16,}|gh[pousr]_\w{20,})"
      R"(|AKIA[0-9A-Z]{16}|AIza[\w-]{30,}))");
  auto result = scheme.replace(text, R"(\1[redacted])");
  result = assigned.replace(result, R"(\1[redacted])");
  result = userinfo.replace(result, R"(\1[redacted]@)");
  return shaped.replace(result, "[redacted]");
}

}  // namespace

bool names_a_secret(std::string_view name) {
  static const Regex secret(
      R"((?i)(^|[_-])(key|auth|pass|sig)($|[_-])|apikey|token|secret|passw|credential|cookie)"
      R"(|authorization|signature)");
  static const Regex harmless(
      R"((?i)idempoten|tokens|tokenizer|sec-websocket)"
      R"(|[_-](url|uri|endpoint|port|host|file|path|dir|sock|mode|type|ttl)$)");
  return secret.found_in(name) && !harmless.found_in(name);
}

void Redactor::know(std::string_view secret) {
  const std::lock_guard lock(mutex_);
  add(known_, secret, shortest_known);
}

void Redactor::know_environment() {
  const std::lock_guard lock(mutex_);
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text(*entry);
    const auto name = text.substr(0, text.find('='));
    const auto value = text.substr(std::min(name.size() + 1, text.size()));
    if (const auto url = parse_url(value))
      add(known_, url->password(), shortest_guessed);
    else if (names_a_secret(name))
      add(known_, value, shortest_guessed);
  }
}

void Redactor::learn(std::string_view secret) {
  const std::lock_guard lock(mutex_);
  if (add(learned_, secret, shortest_guessed) && learned_.size() > limits::learned_secrets)
    learned_.pop_front();
}

std::string Redactor::blank(std::string_view text, std::size_t shortest) const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string_view> present;
  for (const auto* secrets : {&known_, &learned_})
    for (const auto& secret : *secrets)
      if (secret.size() >= shortest && contains(text, secret)) present.emplace_back(secret);
  // Longest first: blanking a part of a secret would leave the rest of it standing.
  std::ranges::sort(present, std::greater{}, &std::string_view::size);
  std::string result(text);
  for (const auto secret : present) result = replace_all(result, secret, "[redacted]");
  return result;
}

std::string Redactor::without_known(std::string_view text) const {
  return blank(text, longer_than_words);
}

std::string Redactor::redact(std::string_view text) const {
  return blank_lookalikes(blank(text, 0));
}

std::string Redactor::evidence(std::string_view text) const {
  static const Regex colour(R"(\x1b\[[0-9;]*m)");
  const auto redacted = redact(colour.replace(text.substr(0, limits::output_line_bytes), ""));
  return printable(shorten(redacted, limits::kept_line_bytes));
}

}  // namespace squall
