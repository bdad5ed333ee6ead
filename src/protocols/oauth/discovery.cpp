#include "protocols/discovery.h"

#include "base/regex.h"
#include "base/text.h"
#include "base/url.h"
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

}  // namespace

bool is_discovery(std::string_view target) {
  return contains(target, "/.well-known/openid-configuration") ||
         contains(target, "/.well-known/oauth-");
}

std::optional<std::string> relocated_document(std::string_view document,
                                              const Relocation& relocation) {
  auto value = parsed(document);
  if (!value.is_object()) return std::nullopt;
  bool changed = false;
  const auto move = [&](bj::value& url) {
    if (const auto moved = at_squall(text_at(url), relocation)) {
      url = *moved;
      changed = true;
    }
  };
  for (auto& member : value.get_object()) {
    const auto key = member.key();
    if (key == "token_endpoint" || key == "resource" ||
        (relocation.of_issuer && (key == "issuer" || key == "authorization_endpoint")))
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

}  // namespace squall::protocols
