#include "protocols/secrets.h"

#include "base/base64.h"
#include "base/limits.h"
#include "base/regex.h"
#include "base/text.h"
#include "base/url.h"
#include "protocols/json.h"

namespace squall::protocols {

void find_secrets_in_body(std::string_view body, std::vector<std::string>& secrets) {
  // A list of accounts must not unattributed the agent's own credentials out of what is remembered.
  constexpr int most = 16;
  static const Regex named(
      R"((?i)(?:passw(?:or)?d|secret|token|(?:api|access|secret|private)[_-]?key))"
      R"((?:"\s*:\s*"(?:[^"\\]|\\.){8,}"|=[^\s&"]{8,}))");
  body = body.substr(0, limits::key_search_bytes);
  for (int found = 0; found < most; ++found) {
    const auto pair = named.first_match(body);
    if (!pair) return;
    const auto value = pair->substr(pair->find_first_of(":=") + 1);
    secrets.push_back(pair->ends_with('"') ? text_at(parsed(value)) : percent_decode(value));
    body = {pair->end(), body.end()};
  }
}

void find_basic_password(std::string_view authorization, std::vector<std::string>& secrets) {
  constexpr std::string_view scheme = "basic ";
  if (!equal_nocase(authorization.substr(0, scheme.size()), scheme)) return;
  auto pair = from_base64(trim(authorization.substr(scheme.size())));
  if (pair.ends_with(':')) pair.pop_back();
  secrets.push_back(pair.substr(pair.find(':') + 1));
}

}  // namespace squall::protocols
