#include "base/secret_syntax.h"

#include <algorithm>

#include "base/generated.h"
#include "base/limits.h"
#include "base/regex.h"
#include "base/secrets.h"
#include "base/text.h"

namespace squall {
namespace {

bool in_name(char c) { return is_alphanumeric(c) || c == '_' || c == '-'; }

// `${NAME}` stays in view: it only names a secret.
void hide_literal(std::vector<bool>& hidden, std::string_view line, std::size_t from,
                  std::size_t to) {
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
    hide_literal(hidden, line, start + (colon < at ? colon + 1 : 0), start + at);
  }
}

// Hides secrets that are recognised by their value, with no key or flag to name them.
void hide_unnamed(std::vector<bool>& hidden, std::string_view line) {
  for (const auto part : generated_parts(line)) {
    const auto at = static_cast<std::size_t>(part.data() - line.data());
    hide_literal(hidden, line, at, at + part.size());
  }
  // YAML's punctuation and `${NAME:-` become spaces, so that a default value is a word of its own.
  static const Regex marks(R"(\$\{\w+(:-)?|[,}\]](\s|$)|[{}\[]|:\s)");
  const auto words = marks.replace(line.substr(0, limits::searched_value_bytes), " ");
  for (const auto& secret : secrets_in_command({words}))
    for (auto at = line.find(secret); at != npos; at = line.find(secret, at + secret.size()))
      hide_literal(hidden, line, at, at + secret.size());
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
  hide_literal(hidden, line, start + (quoted || line[start] == '[' ? 1 : 0), end);
  return std::min(end, line.size());
}

}  // namespace

std::vector<bool> secret_bytes(std::string_view line) {
  std::vector<bool> hidden(line.size());
  hide_passwords(hidden, line);
  hide_unnamed(hidden, line);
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

}  // namespace squall
