#include "base/redact.h"

#include <algorithm>
#include <vector>

#include "base/decodings.h"
#include "base/environment.h"
#include "base/limits.h"
#include "base/random.h"
#include "base/regex.h"
#include "base/secrets.h"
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

// Decoding takes hundreds of times the text's size in memory, so a long text is decoded in
// overlapping windows.
void hide_encoded(const std::vector<std::string_view>& secrets, std::string_view text,
                  std::vector<bool>& hidden) {
  constexpr std::size_t stride = 32 * limits::kib;
  constexpr std::size_t overlap = 16 * limits::kib;
  for (std::size_t start = 0; start < text.size(); start += stride) {
    const auto decodings = decodings_of(text.substr(start, stride + overlap));
    for (const auto& decoding : decodings) {
      for (const auto secret : secrets) {
        // Decoding ordinary words as base64 gives random bytes, which could match a short secret.
        if (&decoding == &decodings.front() && secret.size() < shortest_guessed) continue;
        for (auto at = decoding.text.find(secret); at != npos;
             at = decoding.text.find(secret, at + secret.size()))
          hide(hidden, start + decoding.sources[at].from,
               start + decoding.sources[at + secret.size() - 1].to);
      }
    }
  }
}

// Hides the part of a secret that starts or ends a line, where the rest is on another line. Short
// parts with no digit are left: the secret "calendar-secret-1" must not hide the word "calendar".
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
  static const Regex parameter(R"(([?&](?:key|sig|code)=)[^\s"'&,;\\]{6,})");
  static const Regex userinfo(R"((://[^/\s:@]*:)[^/\s@]+@)");
  static const Regex shaped(
      R"(\b(?:eyJ[\w-]{8,}\.[\w-]{4,}\.[\w-]*|(?:sk|rk|xox[a-z])[-_][\w-]{16,}|gh[pousr]_\w{20,})"
      R"(|AKIA[0-9A-Z]{16}|AIza[\w-]{30,}))");
  auto result = scheme.replace(text, R"(\1[redacted])");
  result = assigned.replace(result, R"(\1[redacted])");
  result = parameter.replace(result, R"(\1[redacted])");
  result = userinfo.replace(result, R"(\1[redacted]@)");
  return shaped.replace(result, "[redacted]");
}

std::string blank_parts(std::string_view text, const std::vector<std::string_view>& parts) {
  std::string result;
  auto done = text.begin();
  for (const auto part : parts) {
    result.append(done, part.begin()).append("[redacted]");
    done = part.end();
  }
  return result.append(done, text.end());
}

std::string blank_generated(std::string_view text) {
  const auto rest = blank_parts(text, generated_parts(text));
  return blank_parts(rest, generated_words(rest));
}

// The prefix to examine. It is far longer than what is kept, since redaction shortens text.
std::string_view worth_reading(std::string_view text) {
  return text.substr(0, 20 * limits::kept_line_bytes);
}

std::string as_kept(std::string_view text) {
  return printable(shorten(text, limits::kept_line_bytes));
}

// A placeholder for the secret. Its digest is too short to confirm a guess, and it needs no
// escaping in JSON.
std::optional<std::string> seal_of(const std::string& secret) {
  if (secret.size() < longer_than_words || secret.find_first_of("\"\\") != npos ||
      !is_generated_value(secret))
    return std::nullopt;
  return "[redacted " + digest(secret, 6) + "]";
}

}  // namespace

void Redactor::know(std::string_view secret) {
  const std::lock_guard lock(mutex_);
  add(known_, secret, shortest_known);
  // Output is redacted a line at a time, so each line of a multi-line key is a secret too.
  for (const auto line : split(secret, '\n')) add(known_, trim(line), longer_than_words);
}

void Redactor::know_variable(std::string_view name, std::string_view value) {
  for (const auto& secret : secrets_in(name, value))
    if (percent_decode(secret).size() >= shortest_guessed) know(secret);
}

void Redactor::know_environment() {
  for (const auto& [name, value] : environment_variables()) know_variable(name, value);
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

std::string Redactor::sealed(std::string_view text) const {
  const std::lock_guard lock(mutex_);
  std::string result(text);
  for (const auto& secret : known_)
    if (const auto seal = contains(result, secret) ? seal_of(secret) : std::nullopt)
      result = replace_all(result, secret, *seal);
  return result;
}

std::string Redactor::unsealed(std::string_view text) const {
  const std::lock_guard lock(mutex_);
  std::string result(text);
  for (const auto& secret : known_)
    if (const auto seal = contains(result, "[redacted ") ? seal_of(secret) : std::nullopt)
      result = replace_all(result, *seal, secret);
  return result;
}

std::string Redactor::redact(std::string_view text) const {
  return blank_generated(blank_lookalikes(blank(text, 0)));
}

bool Redactor::finds_secret_in(std::string_view text) const {
  return blank_lookalikes(blank(text, 0)) != text || !generated_parts(text).empty();
}

std::string Redactor::evidence(std::string_view text) const {
  const auto plain = without_colour(worth_reading(text));
  return as_kept(blank_generated(blank_lookalikes(blank(plain, 0, true))));
}

std::string Redactor::transcript(std::string_view text) const {
  const auto whole = contains(text, "\n") ? blank(text, 0) : std::string(text);
  std::vector<std::string> lines;
  for (const auto line : split(whole, '\n')) lines.push_back(blank(line, 0, true));
  return blank_generated(blank_lookalikes(join(lines, "\n")));
}

std::string Redactor::provenance(std::string_view text) const {
  static const Regex commit("^[0-9a-f]{7,40}(-dirty)?$");
  if (commit.found_in(text)) return std::string(text);
  return as_kept(blank_lookalikes(blank(without_colour(worth_reading(text)), 0, true)));
}

std::string Redactor::template_of(std::string_view path, const Harmless& harmless) const {
  const auto known = blank_lookalikes(blank(worth_reading(path), 0));
  std::string result;
  for (std::string_view rest = known;;) {
    const auto part = rest.substr(0, rest.find_first_of("/:"));
    result += part.empty() || harmless(part) ? part : "*";
    if (part.size() == rest.size()) break;
    result += rest[part.size()];
    rest.remove_prefix(part.size() + 1);
  }
  result = printable(replace_all(result, "*:*", "*"));
  const bool cut = result.size() > limits::kept_line_bytes || worth_reading(path) != path;
  return cut ? std::string(first_bytes(result, limits::kept_line_bytes)) + "*" : result;
}

}  // namespace squall
