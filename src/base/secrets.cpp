#include "base/secrets.h"

#include <algorithm>
#include <utility>

#include "base/generated.h"
#include "base/limits.h"
#include "base/regex.h"
#include "base/text.h"
#include "base/url.h"

namespace squall {
namespace {

using Secrets = std::vector<std::string>;

void add_secret(Secrets& secrets, std::string_view secret) {
  if (!secret.empty() && std::ranges::count(secrets, secret) == 0) secrets.emplace_back(secret);
}

// AUTH_ENABLED=true is a setting, and hiding its value everywhere would garble the evidence.
bool is_setting(std::string_view value) {
  return value.size() < 4 || equal_nocase(value, "true") || equal_nocase(value, "false");
}

bool is_file_path(std::string_view value) {
  static const Regex path(R"(^(~|\.{0,2})/)");
  return path.found_in(value);
}

// KEYSPACE=calendar and XAUTHORITY=/tmp/x have a name that only resembles a secret's.
bool is_secret_by_name(std::string_view name, std::string_view value) {
  static const Regex beyond_doubt("(?i)(key|pw|pwd|pin|passphrase|passcode)$");
  if (!may_be_secret(name) || is_setting(value)) return false;
  return names_a_secret(name) || beyond_doubt.found_in(name) ||
         !(is_plain_word(value) || is_file_path(value) || parse_number<int>(value));
}

// squall records these itself, to say who ran what.
bool is_provenance(std::string_view name, std::string_view value) {
  static const Regex of_a_commit("(?i)(^|_)(sha1?|commit|rev|revision)(_id|_hash)?$");
  static const Regex commit("^[0-9a-f]{7,64}$");
  return name == "HOSTNAME" || name == "USER" || name == "LOGNAME" ||
         (of_a_commit.found_in(name) && commit.found_in(value));
}

// Whether one part of a URL may be a key. The test flags more than the one for prose, since a URL
// has few parts to lose. "gpt-4o-mini" and "2024-10-21" still pass as harmless.
bool is_opaque(std::string_view part) {
  static const Regex mixed(R"([A-Za-z]\d[A-Za-z\d]{4}|\d[A-Za-z][A-Za-z\d]{4}|[A-Za-z]{5}\d)"
                           R"(|[A-Za-z\d]{17}|\d{10})");
  return part.size() >= 8 && !is_plain_word(part) &&
         (mixed.found_in(part) || is_generated_value(part));
}

void add_from_url(Secrets& secrets, std::string_view name, const Url& url) {
  // The encoded form is a secret too, since the whole URL may be copied into base64.
  const auto add_encoded = [&](std::string_view secret) {
    add_secret(secrets, secret);
    add_secret(secrets, percent_decode(secret));
  };
  const std::string_view userinfo = url.userinfo;
  const auto user = userinfo.substr(0, userinfo.find(':'));
  if (user.size() < userinfo.size()) add_encoded(userinfo.substr(user.size() + 1));
  // A user with no password is often a key.
  if (url.password().empty() ? user.size() >= 12 || !is_plain_word(user) : is_opaque(user))
    add_encoded(user);
  static const Regex keyed_label("(?i)[a-z0-9]{20}|[0-9][a-z]+[0-9][a-z0-9]{6}");
  for (const auto label : split(url.address.host, '.'))
    if (keyed_label.found_in(label)) add_secret(secrets, label);
  // Whoever has a webhook's path may post to it.
  const bool hook = contains_nocase(name, "hook") || contains_nocase(url.text(), "hook");
  for (const auto segment : split(url.path, '/'))
    if (is_opaque(percent_decode(segment)) ||
        (hook && segment.size() >= 6 && !is_plain_word(segment)))
      add_encoded(segment);
  for (const auto parameter : split(url.query, '&')) {
    const auto key = parameter.substr(0, parameter.find('='));
    const auto value = parameter.substr(parameter.find('=') + 1);
    if (is_secret_by_name(key == "code" ? "key" : key, value) || is_opaque(percent_decode(value)))
      add_encoded(value);
  }
}

std::vector<std::string_view> shell_words(std::string_view line) {
  static const Regex word(R"('[^']*'|"[^"]*"|[^\s'"]+)");
  std::vector<std::string_view> words;
  while (const auto found = word.first_match(line)) {
    const bool quoted = found->front() == '\'' || found->front() == '"';
    words.push_back(quoted ? found->substr(1, found->size() - 2) : *found);
    line = {found->end(), line.end()};
  }
  return words;
}

// The name that an argument gives to a value, and the value: `--name=value`, `NAME=value`, a
// header, or whatever follows a flag.
std::pair<std::string_view, std::string_view> named_value(std::string_view before,
                                                          std::string_view argument) {
  static const Regex assigned(R"(^(--?[A-Za-z][\w-]*=[^=]|\w+=[^=\s]\S*$|\w+-[\w-]+: ?\S)"
                              R"(|(?i:authorization|cookie): ?\S))");
  static const Regex flag(R"(^(--?[A-Za-z][\w-]*=?|\w+=)$)");
  const auto name = before.substr(0, flag.found_in(before) ? before.find('=') : 0);
  if (argument.starts_with('-') && !contains(argument, "=")) return {};
  if ((name == "-u" || name == "--user") && contains(argument, ":") && !contains(argument, "://"))
    return {"password", argument.substr(argument.find(':') + 1)};
  if (!assigned.found_in(argument) || (may_be_secret(name) && !argument.starts_with('-')))
    return {name, argument};
  const auto mark = argument.find_first_of("=:");
  return {argument.substr(0, mark), trim(argument.substr(mark + 1))};
}

void add_from_arguments(Secrets& secrets, const std::vector<std::string_view>& arguments) {
  std::string_view before;
  for (const auto argument : arguments) {
    const auto [name, value] = named_value(std::exchange(before, argument), argument);
    // `$NAME` only names a variable; the shell has not expanded it yet.
    if (!value.starts_with('$') && !contains(value, " $"))
      for (const auto& secret : secrets_in(name, value)) add_secret(secrets, secret);
    // Each level of recursion removes one of the two kinds of quotes, so the depth is bounded.
    if (argument.find_first_of(" \t\n'\"") != npos)
      add_from_arguments(secrets, shell_words(argument.substr(0, limits::searched_value_bytes)));
  }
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

bool may_be_secret(std::string_view name) {
  static const Regex place("(?i)[_-](url|port|host|file|path)$");
  static const Regex harmless("(?i)max[_-]tokens|tokenizer|author[_-]");
  static const Regex secret(R"((?i)key|token|secret|pass(w|phrase|code)|auth|credential|cookie)"
                            R"(|(^|[_-])(pw|pat|pin|jwt|otp|salt|creds?)$|[_-]pwd$)");
  return names_a_secret(name) ||
         (!place.found_in(name) && secret.found_in(harmless.replace(name, " ")));
}

std::vector<std::string> secrets_in(std::string_view name, std::string_view value) {
  Secrets secrets;
  const auto url = parse_url(value);
  if (url) add_from_url(secrets, name, *url);
  // OAUTH_ISSUER is an address, however it is named.
  if (is_secret_by_name(name, value) && (!url || names_a_secret(name))) {
    add_secret(secrets, value);
    for (const std::string_view scheme : {"bearer ", "basic "})
      if (lower(value).starts_with(scheme) && !is_setting(trim(value.substr(scheme.size()))))
        add_secret(secrets, trim(value.substr(scheme.size())));
  } else if (!url && !is_file_path(value) && !is_provenance(name, value)) {
    if (is_generated_value(value)) add_secret(secrets, value);
    for (const auto part : generated_parts(value.substr(0, limits::searched_value_bytes)))
      add_secret(secrets, part);
  }
  return secrets;
}

std::vector<std::string> secrets_in_command(const std::vector<std::string>& arguments) {
  Secrets secrets;
  add_from_arguments(secrets, {arguments.begin(), arguments.end()});
  return secrets;
}

}  // namespace squall
