#include "base/redact.h"

#include <unistd.h>

#include <algorithm>
#include <vector>

#include "base/limits.h"
#include "base/readings.h"
#include "base/regex.h"
#include "base/text.h"
#include "base/url.h"

namespace squall {
namespace {

// Blanking a shorter value would blank ordinary words, and show where they were.
constexpr std::size_t shortest_known = 4;
constexpr std::size_t shortest_guessed = 6;
constexpr std::size_t shortest_part = 8;
constexpr std::size_t longer_than_words = 12;

bool add(std::deque<std::string>& secrets, std::string_view secret, std::size_t shortest) {
  if (secret.size() < shortest || std::ranges::find(secrets, secret) != secrets.end()) return false;
  secrets.emplace_back(secret);
  return true;
}

void hide(std::vector<bool>& hidden, std::size_t from, std::size_t to) {
  for (auto at = from; at < to; ++at) hidden[at] = true;
}

void hide_plain(std::string_view secret, std::string_view text, std::vector<bool>& hidden) {
  for (auto at = text.find(secret); at != npos; at = text.find(secret, at + secret.size()))
    hide(hidden, at, at + secret.size());
}

// Readings take hundreds of times the text's size, so a long text is read in stretches that
// overlap.
void hide_encoded(const std::vector<std::string_view>& secrets, std::string_view text,
                  std::vector<bool>& hidden) {
  constexpr std::size_t stride = 32 * limits::kib;
  constexpr std::size_t overlap = 16 * limits::kib;
  for (std::size_t start = 0; start < text.size(); start += stride) {
    const auto readings = readings_of(text.substr(start, stride + overlap));
    for (const auto& reading : readings) {
      for (const auto secret : secrets) {
        // A few bytes turn up by chance in whatever is taken for base64.
        if (&reading == &readings.front() && secret.size() < shortest_guessed) continue;
        for (auto at = reading.text.find(secret); at != npos;
             at = reading.text.find(secret, at + secret.size()))
          hide(hidden, start + reading.sources[at].from,
               start + reading.sources[at + secret.size() - 1].to);
      }
    }
  }
}

// Of a secret that runs on into the line before, the line after, or both. "calendar-secret-1" must
// not blank a line's last word for being "calendar".
void hide_parts(std::string_view secret, std::string_view text, std::vector<bool>& hidden) {
  const auto line = trim(text);
  if (line.size() < shortest_part) return;
  const auto start = static_cast<std::size_t>(line.data() - text.data());
  const auto hide_part = [&](std::size_t at, std::size_t size) {
    if (size >= longer_than_words || std::ranges::any_of(line.substr(at, size), is_digit))
      hide(hidden, start + at, start + at + size);
  };
  const auto first = line.substr(0, shortest_part);
  for (auto at = secret.find(first); at != npos; at = secret.find(first, at + 1))
    if (const auto part = secret.substr(at, line.size()); line.starts_with(part))
      hide_part(0, part.size());
  const auto last = line.substr(line.size() - shortest_part);
  for (auto at = secret.find(last); at != npos; at = secret.find(last, at + 1))
    if (const auto part = secret.substr(0, at + shortest_part); line.ends_with(part))
      hide_part(line.size() - part.size(), part.size());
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
  // Output is kept line by line, and so would a private key be.
  for (const auto line : split(secret, '\n')) add(known_, trim(line), longer_than_words);
}

void Redactor::know_variable(std::string_view name, std::string_view value) {
  const auto guess = [&](std::string_view secret, std::size_t shortest = shortest_guessed) {
    if (secret.size() >= shortest) know(secret);
  };
  // The URL as it is written may itself be put in base64.
  const auto guess_encoded = [&](std::string_view secret) {
    if (percent_decode(secret).size() < shortest_guessed) return;
    know(secret);
    know(percent_decode(secret));
  };
  if (const auto url = parse_url(value)) {
    if (const auto colon = url->userinfo.find(':'); colon != npos)
      guess_encoded(url->userinfo.substr(colon + 1));
    // A user with no password is often a key, and whoever has a webhook's path may post to it.
    if (url->password().empty()) guess(url->user(), longer_than_words);
    if (contains_nocase(name, "hook"))
      for (const auto segment : split(url->path, '/'))
        if (std::ranges::any_of(segment, is_digit)) guess(segment, longer_than_words);
    for (const auto parameter : split(url->query, '&'))
      if (const auto equals = parameter.find('='); names_a_secret(parameter.substr(0, equals)))
        guess_encoded(parameter.substr(equals + 1));
  } else if (names_a_secret(name)) {
    guess(value);
    if (lower(value).starts_with("bearer ")) guess(value.substr(value.find(' ') + 1));
  }
}

void Redactor::know_environment() {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text(*entry);
    const auto name = text.substr(0, text.find('='));
    know_variable(name, text.substr(std::min(name.size() + 1, text.size())));
  }
}

void Redactor::learn(std::string_view secret) {
  const std::lock_guard lock(mutex_);
  if (add(learned_, secret, shortest_guessed) && learned_.size() > limits::learned_secrets)
    learned_.pop_front();
}

std::string Redactor::blank(std::string_view text, std::size_t shortest, bool cut) const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string_view> secrets;
  for (const auto* list : {&known_, &learned_})
    for (const auto& secret : *list)
      if (secret.size() >= shortest) secrets.emplace_back(secret);
  if (secrets.empty()) return std::string(text);
  std::vector<bool> hidden(text.size());
  for (const auto secret : secrets) {
    hide_plain(secret, text, hidden);
    if (cut) hide_parts(secret, text, hidden);
  }
  hide_encoded(secrets, text, hidden);
  std::string result;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!hidden[at])
      result += text[at];
    else if (at == 0 || !hidden[at - 1])
      result += "[redacted]";
  }
  return result;
}

std::string Redactor::without_known(std::string_view text) const {
  return blank(text, longer_than_words);
}

std::string Redactor::redact(std::string_view text) const {
  return blank_lookalikes(blank(text, 0));
}

std::string Redactor::evidence(std::string_view text) const {
  // Well past what is shown, even once long secrets have shrunk.
  const auto plain = without_colour(text.substr(0, 20 * limits::kept_line_bytes));
  const auto redacted = blank_lookalikes(blank(plain, 0, true));
  return printable(shorten(redacted, limits::kept_line_bytes));
}

}  // namespace squall
