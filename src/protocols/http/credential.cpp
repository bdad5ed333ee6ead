#include "protocols/http/credential.h"

#include <vector>

#include "base/regex.h"
#include "base/secrets.h"
#include "base/text.h"
#include "protocols/http/call.h"
#include "protocols/secrets.h"

namespace squall::protocols {
namespace {

// One place in the head that holds some of the credential. Both views point into the head.
struct CredentialPart {
  std::string_view text;
  std::string_view token;  // what may be spoiled; empty for a password
};

CredentialPart named_part(std::string_view name, std::string_view value) {
  static const Regex password("(?i)pass|pwd|secret|(^|[_-])pin($|[_-])");
  return {value, password.found_in(name) ? "" : without_scheme(value)};
}

bool names_a_signature(std::string_view name) {
  static const Regex signature("(?i)signature|(^|[_-])sig($|[_-])");
  return signature.found_in(name);
}

// Of AWS's "KEY/20260101/region/service/aws4_request", where only the key stays the same.
std::string_view key_in_scope(std::string_view scope) {
  return scope.substr(0, scope.find_first_of("/%"));
}

// The key that an Authorization value names beside its signature; empty if it is not signed.
std::string_view signing_key(std::string_view authorization) {
  static const Regex signs(R"((?i)[ ,](\w*signature|mac|response)=)");
  static const Regex named(R"((?i)[ ,](credential|oauth_token|key_?id|id|username)="?[^", ]+)");
  static const Regex joined(R"((?i)^(AWS|SharedKey(Lite)?|OSS|HMAC[\w-]*) [^:= ]+:)");
  if (const auto key = joined.first_match(authorization))
    return without_scheme(key->substr(0, key->size() - 1));
  const auto pair = signs.found_in(authorization) ? named.first_match(authorization) : std::nullopt;
  return pair ? key_in_scope(pair->substr(pair->find_last_of("=\"") + 1)) : "";
}

std::vector<CredentialPart> parts_by_name(const Head& head, bool signatures) {
  std::vector<CredentialPart> parts;
  const auto add = [&](std::string_view name, std::string_view value) {
    if (!value.empty() && names_a_secret(name) && names_a_signature(name) == signatures)
      parts.push_back(
          named_part(name, name.ends_with("-Credential") ? key_in_scope(value) : value));
  };
  for (const auto& [name, value] : head.fields)
    if (!equal_nocase(name, "cookie") && !contains_nocase(name, "authorization")) add(name, value);
  if (const auto mark = head.target.find('?'); mark != npos)
    for (const auto pair : split(head.target.substr(mark + 1), '&'))
      if (const auto name = pair.substr(0, pair.find('='));
          name != pair && !contains_nocase(name, "page") && !contains_nocase(name, "next"))
        add(name, pair.substr(name.size() + 1));
  return parts;
}

std::vector<CredentialPart> credential_parts(const Head& head) {
  static const Regex from_password("(?i)^(basic|digest|ntlm|negotiate) ");
  const auto authorization = head.field("authorization");
  const auto key = signing_key(authorization);
  if (from_password.found_in(authorization)) return {{key.empty() ? authorization : key, ""}};
  if (!authorization.empty() && key.empty()) return {named_part("", authorization)};
  auto parts = parts_by_name(head, false);
  if (!key.empty()) parts.push_back({key, key});
  // A signature that names no key, as in a shared link, is the credential itself.
  if (parts.empty()) parts = parts_by_name(head, true);
  if (!parts.empty()) return parts;
  for (const auto& [name, value] : head.fields) {
    if (!equal_nocase(name, "cookie")) continue;
    for (const auto cookie : split(value, ';'))
      if (const auto equals = cookie.find('='); equals != npos)
        parts.push_back(named_part(trim(cookie.substr(0, equals)), cookie.substr(equals + 1)));
  }
  return parts;
}

// Another digit for a digit, and another letter of the same case, which is hex if this one is.
char next_of_its_kind(char c) {
  if (is_digit(c)) return c == '9' ? '1' : static_cast<char>(c + 1);
  const bool wraps = to_lower(c) == 'f' || to_lower(c) == 'z';
  return static_cast<char>(wraps ? c - 5 : c + 1);
}

}  // namespace

void find_credential(const Head& head, Request& request) {
  for (const auto& [name, value] : head.fields) {
    if (!names_a_secret(name)) continue;
    const char before = equal_nocase(name, "cookie") ? '=' : ' ';
    for (const auto part : split(value, ';'))
      request.secrets.emplace_back(trim(part).substr(trim(part).find(before) + 1));
    find_basic_password(value, request.secrets);
  }
  for (const auto& [name, value] : parameters(request.query))
    if (names_a_secret(name)) request.secrets.push_back(value);
  for (const auto& [text, token] : credential_parts(head)) {
    request.credential += text;
    if (!token.empty()) request.tokens.emplace_back(token);
  }
}

std::string_view without_scheme(std::string_view credential) {
  static const Regex scheme(R"(^[A-Za-z][\w-]* +)");
  return credential.substr(scheme.first_match(credential).value_or("").size());
}

// The end changes, since the start may say what kind of token it is, or be a JWT's claims.
std::string spoiled(std::string_view token) {
  constexpr int changes = 6;
  std::string other(token);
  int changed = 0;
  for (auto at = other.size(); at-- > 0 && changed < changes;) {
    const bool in_escape = (at > 0 && other[at - 1] == '%') || (at > 1 && other[at - 2] == '%');
    if (!is_alphanumeric(other[at]) || in_escape) continue;
    other[at] = next_of_its_kind(other[at]);
    ++changed;
  }
  return other;
}

std::string with_spoiled_tokens(const Head& head) {
  std::string text(head.raw);
  for (const auto& part : credential_parts(head))
    if (!part.token.empty())
      text.replace(static_cast<std::size_t>(part.token.data() - head.raw.data()), part.token.size(),
                   spoiled(part.token));
  return text;
}

}  // namespace squall::protocols
