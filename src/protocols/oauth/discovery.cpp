#include "protocols/discovery.h"

#include <algorithm>

#include "base/base64.h"
#include "base/regex.h"
#include "base/text.h"
#include "base/url.h"
#include "protocols/http/call.h"
#include "protocols/json.h"

namespace squall::protocols {
namespace {

using Move = Relocation::Move;

std::optional<std::string> moved_url(std::string_view url, const Relocation& relocation,
                                     std::string Move::* from, std::string Move::* to) {
  // A server on this machine may call itself by either name.
  const auto spelled = [](std::string_view text) {
    return replace_all(lower(text), "//localhost", "//127.0.0.1");
  };
  const auto origin = url.substr(0, url.find_first_of("/?#", url.find("://") + 3));
  for (const auto& move : relocation.moves)
    if (spelled(origin) == spelled(move.*from))
      return move.*to + std::string(url.substr(origin.size()));
  return std::nullopt;
}

std::optional<std::string> at_squall(std::string_view url, const Relocation& relocation) {
  return moved_url(url, relocation, &Move::upstream, &Move::squall);
}

std::string form_encoded(std::string_view url) {
  std::string out(url);
  for (const auto& [plain, code] : {std::pair{"%", "%25"},
                                    {":", "%3A"},
                                    {"/", "%2F"},
                                    {"?", "%3F"},
                                    {"&", "%26"},
                                    {"#", "%23"},
                                    {"+", "%2B"}})
    out = replace_all(out, plain, code);
  return out;
}

// The text with the first value that `pattern` finds, after its "=", changed.
template <class Change>
std::optional<std::string> with_value(std::string_view text, const Regex& pattern, Change change) {
  auto value = pattern.first_match(text);
  if (!value) return std::nullopt;
  value->remove_prefix(value->find('=') + 1);
  if (value->starts_with('"')) value->remove_prefix(1);
  const auto changed = change(*value);
  if (!changed) return std::nullopt;
  return std::string(text).replace(static_cast<std::size_t>(value->begin() - text.begin()),
                                   value->size(), *changed);
}

std::optional<std::string> with_parameter(std::string_view text, const Regex& pattern,
                                          const Relocation& relocation, std::string Move::* from,
                                          std::string Move::* to) {
  return with_value(text, pattern, [&](std::string_view value) {
    const auto url = moved_url(percent_decode(value), relocation, from, to);
    return url ? std::optional(form_encoded(*url)) : std::nullopt;
  });
}

// Its clients sign the issuer's name into each token request, so that name must be the real one.
bool takes_only_assertions(const bj::value& metadata) {
  const auto& methods = items_at(metadata, "/token_endpoint_auth_methods_supported");
  return !methods.empty() && std::ranges::all_of(methods, [](const bj::value& method) {
    return text_at(method).ends_with("_jwt");
  });
}

bj::value claims_of(std::string_view token) {
  const auto parts = split(token, '.');
  if (parts.size() != 3) return {};
  auto text = replace_all(replace_all(parts[1], "-", "+"), "_", "/");
  return parsed(from_base64(text.append((4 - text.size() % 4) % 4, '=')));
}

}  // namespace

Relocation Relocation::as_seen_from(std::string_view origin) const {
  static const Regex host(R"(//(\[[^\]]*\]|[^:/]*))");
  auto seen = *this;
  const auto dialled = host.first_match(origin);
  for (auto& move : seen.moves)
    if (move.on_any_host && dialled)
      move.squall = replace_all(move.squall, "//127.0.0.1", *dialled);
  return seen;
}

bool is_discovery(std::string_view target) {
  return contains(target, "/.well-known/openid-configuration") ||
         contains(target, "/.well-known/oauth-");
}

std::optional<std::string> relocated_document(std::string_view document,
                                              const Relocation& relocation) {
  auto value = parsed(document);
  if (!value.is_object()) return std::nullopt;
  bool changed = false;
  const bool of_issuer = relocation.of_issuer && !takes_only_assertions(value);
  const auto move = [&](bj::value& url) {
    if (const auto moved = at_squall(text_at(url), relocation)) {
      url = *moved;
      changed = true;
    }
  };
  for (auto& member : value.get_object()) {
    const auto key = member.key();
    if (key == "token_endpoint" || key == "resource" ||
        (of_issuer && (key == "issuer" || key == "authorization_endpoint")))
      move(member.value());
    if (key == "authorization_servers" && member.value().is_array())
      for (auto& server : member.value().get_array()) move(server);
  }
  return changed ? std::optional(bj::serialize(value)) : std::nullopt;
}

std::optional<std::string> relocated_head(std::string_view head, const Relocation& relocation) {
  static const Regex metadata(R"(resource_metadata="?[^"\s,]+)");
  static const Regex issuer(R"([?&]iss=[^&#\s]+)");
  if (auto moved = with_value(head, metadata,
                              [&](std::string_view url) { return at_squall(url, relocation); }))
    return moved;
  if (!relocation.of_issuer) return std::nullopt;
  return with_parameter(head, issuer, relocation, &Move::upstream, &Move::squall);
}

std::optional<std::string> with_real_resource(std::string_view form, const Relocation& relocation) {
  static const Regex resource(R"((?:^|[?&])resource=[^&\s]+)");
  return with_parameter(form, resource, relocation, &Move::squall, &Move::upstream);
}

std::optional<Unseen> misaddressed_assertion(std::string_view form, const Relocation& relocation) {
  for (const auto& [name, value] : parameters(form)) {
    if (!name.ends_with("assertion")) continue;
    const auto claims = claims_of(value);
    for (const auto* place : {"/aud", "/aud/0"})
      if (moved_url(text_at(claims, place), relocation, &Move::squall, &Move::upstream))
        return Unseen{
            "the agent signed squall's address into its token request, where the server expects "
            "its own",
            "Replace this dependency's `env` and `listen` with `intercept: true`, which changes no "
            "address."};
  }
  return std::nullopt;
}

}  // namespace squall::protocols
