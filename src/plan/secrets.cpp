#include "plan/secrets.h"

#include <algorithm>

#include "base/redact.h"
#include "base/text.h"
#include "base/url.h"

namespace squall::plan {
namespace {

bool in_name(char c) {
  return is_digit(c) || (to_lower(c) >= 'a' && to_lower(c) <= 'z') || c == '_' || c == '-';
}

// AUTH_ENABLED=true is a setting, and hiding its value everywhere would garble the evidence.
bool is_setting(std::string_view value) {
  return value.size() < 4 || equal_nocase(value, "true") || equal_nocase(value, "false");
}

// `${NAME}` stays in view: it only names a secret.
void hide(std::vector<bool>& hidden, std::string_view line, std::size_t from, std::size_t to) {
  for (auto i = from; i < std::min(to, line.size()); ++i) {
    if (line.substr(i).starts_with("${")) {
      auto end = i + 2;
      while (end < line.size() && in_name(line[end])) ++end;
      if (line.substr(end).starts_with('}')) {
        i = end;
        continue;
      }
    }
    hidden[i] = true;
  }
}

void hide_passwords(std::vector<bool>& hidden, std::string_view line) {
  for (auto scheme = line.find("://"); scheme != npos;) {
    const auto start = scheme + 3;
    scheme = line.find("://", start);
    // The last '@', since a mistyped URL may have anything in its password.
    const auto url = line.substr(start, scheme - start);
    const auto at = url.rfind('@');
    if (at == npos) continue;
    const auto colon = url.find(':');
    hide(hidden, line, start + (colon < at ? colon + 1 : 0), start + at);
  }
}

std::size_t closing_quote(std::string_view line, std::size_t open) {
  for (auto i = open + 1; i < line.size(); ++i) {
    if (line[i] == '\\' || line.substr(i).starts_with("''"))
      ++i;
    else if (line[i] == line[open])
      return i;
  }
  return npos;
}

// Hides what follows a name in `name: value`, `NAME=value` and `--name value`, and returns its end.
std::size_t hide_value(std::vector<bool>& hidden, std::string_view line, std::size_t name_end,
                       bool is_flag, bool in_braces) {
  const auto mark = line.find_first_not_of("\"' \t", name_end);
  if (mark == npos) return name_end;
  const bool assigned = line[mark] == ':' || line[mark] == '=';
  if (!assigned && !is_flag) return name_end;
  const auto start = line.find_first_not_of(" \t,", assigned ? mark + 1 : mark);
  if (start == npos || line[start] == '{') return name_end;
  const bool quoted = line[start] == '"' || line[start] == '\'';
  auto end = npos;
  if (quoted)
    end = closing_quote(line, start);
  else if (line[start] == '[')
    end = line.find(']', start);
  else if (line[mark] != ':')
    end = line.find_first_of(" &\"'", start);
  else if (in_braces && line[start] != '$')
    end = line.find_first_of(",}", start);
  hide(hidden, line, start + (quoted || line[start] == '[' ? 1 : 0), end);
  return std::min(end, line.size());
}

}  // namespace

bool may_be_secret(std::string_view name) {
  if (names_a_secret(name)) return true;
  auto plain = replace_all(lower(name), "-", "_");
  for (const auto* ending : {"_url", "_port", "_host", "_file", "_path"})
    if (plain.ends_with(ending)) return false;
  for (const auto* harmless : {"max_tokens", "tokenizer", "author_"})
    plain = replace_all(plain, harmless, " ");
  return std::ranges::any_of(split("key token secret password passwd auth credential cookie", ' '),
                             [&](std::string_view part) { return contains(plain, part); });
}

std::vector<std::string> secrets_in(std::string_view name, std::string_view value) {
  std::vector<std::string> found;
  const auto add_encoded = [&](std::string_view secret) {
    if (secret.empty()) return;
    found.emplace_back(secret);
    if (auto decoded = percent_decode(secret); decoded != secret)
      found.push_back(std::move(decoded));
  };
  if (may_be_secret(name) && !is_setting(value)) {
    found.emplace_back(value);
    for (const std::string_view scheme : {"bearer ", "basic "})
      if (lower(value).starts_with(scheme) && !is_setting(trim(value.substr(scheme.size()))))
        found.emplace_back(trim(value.substr(scheme.size())));
  }
  if (const auto url = parse_url(value)) {
    if (const auto colon = url->userinfo.find(':'); colon != npos)
      add_encoded(url->userinfo.substr(colon + 1));
    for (const auto parameter : split(url->query, '&')) {
      const auto equals = parameter.find('=');
      if (equals != npos && may_be_secret(parameter.substr(0, equals)) &&
          !is_setting(parameter.substr(equals + 1)))
        add_encoded(parameter.substr(equals + 1));
    }
  }
  return found;
}

std::vector<bool> secret_bytes(std::string_view line) {
  std::vector<bool> hidden(line.size());
  hide_passwords(hidden, line);
  const auto first_brace = line.find('{');
  for (std::size_t start = 0; start < line.size();) {
    auto end = start;
    while (end < line.size() && in_name(line[end])) ++end;
    const auto name = line.substr(start, end - start);
    const bool bearer = equal_nocase(name, "bearer");
    if (bearer || (!name.empty() && may_be_secret(name)))
      end = hide_value(hidden, line, end, bearer || name.starts_with("--"), first_brace < start);
    start = end + 1;
  }
  return hidden;
}

std::string without_secrets(std::string_view line) {
  const auto hidden = secret_bytes(line);
  std::string shown;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (!hidden[i])
      shown += line[i];
    else if (i == 0 || !hidden[i - 1])
      shown += "***";
  }
  return shown;
}

}  // namespace squall::plan
