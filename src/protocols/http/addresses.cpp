#include "protocols/http/addresses.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/limits.h"
#include "base/text.h"

namespace squall::protocols {
namespace {

using Changed = std::optional<std::string>;

// What a field's value holds.
enum class Holds { nothing, url, refresh, links, cookie };

bool request_field_holds_url(std::string_view name) {
  return equal_nocase(name, "origin") || equal_nocase(name, "referer") ||
         equal_nocase(name, "destination");
}

Holds reply_field_holds(std::string_view name) {
  if (equal_nocase(name, "location") || equal_nocase(name, "content-location") ||
      equal_nocase(name, "operation-location") || equal_nocase(name, "azure-asyncoperation"))
    return Holds::url;
  if (equal_nocase(name, "refresh")) return Holds::refresh;
  if (equal_nocase(name, "link")) return Holds::links;
  return equal_nocase(name, "set-cookie") ? Holds::cookie : Holds::nothing;
}

// A server on this machine may call itself by either name.
std::string host_of(const Url& url) {
  return equal_nocase(url.address.host, "localhost") ? "127.0.0.1" : lower(url.address.host);
}

bool same_origin(const Url& a, const Url& b) {
  return a.scheme == b.scheme && a.address.port == b.address.port && host_of(a) == host_of(b);
}

// Moves URLs from any of some origins to another.
struct OriginMove {
  std::vector<Url> from;
  std::string_view to;

  Changed url(std::string_view text) const {
    const auto slashes = text.find("//");
    if (slashes == npos || text.find_first_of("/?#") != slashes) return std::nullopt;
    const auto end = std::min(text.find_first_of("/?#", slashes + 2), text.size());
    const auto origin = text.substr(0, end);
    const auto named =
        parse_url((slashes == 0 ? from.front().scheme + ":" : "") + std::string(origin));
    if (!named || origin == to ||
        std::ranges::none_of(from, [&](const Url& one) { return same_origin(one, *named); }))
      return std::nullopt;
    auto moved = std::string(to).append(text.substr(end));
    if (!named->userinfo.empty()) moved.insert(to.find("//") + 2, named->userinfo + "@");
    return moved;
  }

  // "5; url=URL", where the URL may be quoted and need not be named.
  Changed refresh(std::string_view text) const {
    auto start = text.find_first_not_of("0123456789.;, \t");
    if (start != npos && equal_nocase(text.substr(start, 3), "url"))
      start = text.find_first_not_of("= \t", start + 3);
    start = text.find_first_not_of("'\"", start);
    if (start == npos) return std::nullopt;
    const auto end = std::max(start, text.find_last_not_of("'\"") + 1);
    const auto moved = url(text.substr(start, end - start));
    return moved ? Changed(std::string(text).replace(start, end - start, *moved)) : std::nullopt;
  }

  // "<URL>; rel=next, <URL>; rel=last"
  Changed links(std::string_view text) const {
    std::string out;
    std::size_t copied = 0;
    for (auto open = text.find('<'); open != npos; open = text.find('<', open + 1)) {
      const auto close = text.find_first_of("<>", open + 1);
      if (close == npos) break;
      const auto moved = url(text.substr(open + 1, close - open - 1));
      if (!moved) continue;
      out.append(text.substr(copied, open + 1 - copied)).append(*moved);
      copied = close;
    }
    return copied == 0 ? std::nullopt : Changed(out.append(text.substr(copied)));
  }
};

// RFC 6265, section 5.1.3.
bool is_in_domain(const Url& url, std::string_view domain) {
  const auto host = lower(url.address.host);
  const auto name = lower(domain.substr(domain.starts_with('.') ? 1 : 0));
  return host == name || host.ends_with("." + name);
}

// The cookie without what would make the client drop it at squall's address, though it would keep
// it at the upstream's: a Domain that lacks squall's host, and a demand for TLS where squall has
// none.
Changed cookie_for_client(std::string_view cookie, const Url& client, const Url& upstream) {
  const bool loses_tls = upstream.tls() && !client.tls();
  const auto parts = split(cookie, ';');
  std::string out;
  std::string secure;
  for (const auto& part : parts) {
    const auto equals = part.find('=');
    const auto name = &part == &parts.front() ? "" : lower(trim(part.substr(0, equals)));
    const auto value = equals == npos ? "" : trim(part.substr(equals + 1));
    if (name == "domain" && is_in_domain(upstream, value) && !is_in_domain(client, value)) continue;
    const bool needs_tls = name == "secure" || name == "partitioned" ||
                           (name == "samesite" && equal_nocase(value, "none"));
    (loses_tls && needs_tls ? secure : out).append(&part == &parts.front() ? "" : ";").append(part);
  }
  // Some clients refuse these names without Secure, but take Secure on loopback. Others ignore the
  // names, and send a Secure cookie only over TLS. So the cookie is set both ways.
  if (!secure.empty() && (cookie.starts_with("__Secure-") || cookie.starts_with("__Host-")))
    return fmt::format("{0}{1}\r\nSet-Cookie: {0}", out, secure);
  return out == cookie ? std::nullopt : Changed(out);
}

template <class Change>
Changed with_changed_values(const Head& head, Change change) {
  std::string out;
  const auto* copied = head.raw.begin();
  for (const auto& field : head.fields) {
    const Changed value = change(field);
    if (!value) continue;
    out.append(copied, field.value.begin()).append(*value);
    copied = field.value.end();
  }
  if (out.empty()) return std::nullopt;
  out.append(copied, head.raw.end());
  return out.size() <= limits::http_head_bytes ? Changed(std::move(out)) : std::nullopt;
}

}  // namespace

bool request_has_addresses(const Head& request) {
  return std::ranges::any_of(request.fields, request_field_holds_url, &Field::name);
}

bool reply_has_addresses(const Head& reply) {
  return std::ranges::any_of(
      reply.fields, [](const Field& one) { return reply_field_holds(one.name) != Holds::nothing; });
}

// A server that compares Origin with Host, to refuse requests from other sites, must find them
// equal.
std::optional<std::string> request_for_upstream(const Head& request, const Origins& origins) {
  const auto client = parse_url(origins.client);
  if (!client || origins.keeps_host) return std::nullopt;
  const OriginMove move{{*client}, origins.upstream};
  return with_changed_values(request, [&](const Field& field) {
    return request_field_holds_url(field.name) ? move.url(field.value) : std::nullopt;
  });
}

std::optional<std::string> reply_for_client(const Head& reply, const Origins& origins) {
  const auto client = parse_url(origins.client);
  const auto upstream = parse_url(origins.upstream);
  if (!client || !upstream) return std::nullopt;
  OriginMove move{{*upstream}, origins.client};
  // Such a server joins its own scheme to the client's Host.
  if (origins.keeps_host)
    if (const auto joined =
            parse_url(upstream->scheme + origins.client.substr(client->scheme.size())))
      move.from.push_back(*joined);
  return with_changed_values(reply, [&](const Field& field) -> Changed {
    switch (reply_field_holds(field.name)) {
      case Holds::url: return move.url(field.value);
      case Holds::refresh: return move.refresh(field.value);
      case Holds::links: return move.links(field.value);
      case Holds::cookie:
        return origins.keeps_host ? std::nullopt
                                  : cookie_for_client(field.value, *client, *upstream);
      case Holds::nothing: break;
    }
    return std::nullopt;
  });
}

std::vector<Address> linked_addresses(std::string_view text) {
  constexpr std::string_view authority_characters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._:@%[]";
  std::vector<Address> addresses;
  std::set<std::string_view> read;
  for (auto at = text.find("http"); at != npos; at = text.find("http", at + 4)) {
    const auto scheme = text.substr(at, text.substr(at).starts_with("https") ? 5 : 4);
    if (!text.substr(at + scheme.size()).starts_with(':')) continue;
    // JSON may escape a slash, and does so again for JSON inside a string.
    const auto slashes = at + scheme.size() + 1;
    const auto start = text.find_first_not_of("/\\", slashes);
    if (start == npos || std::ranges::count(text.substr(slashes, start - slashes), '/') != 2)
      continue;
    auto authority =
        text.substr(start, text.find_first_not_of(authority_characters, start) - start);
    authority = authority.substr(0, authority.find_last_not_of(".:") + 1);
    if (!read.insert(text.substr(at, start - at + authority.size())).second) continue;
    const auto url =
        parse_url(fmt::format("{}://{}", scheme, authority.substr(authority.rfind('@') + 1)));
    if (url) addresses.push_back(url->address);
  }
  return addresses;
}

}  // namespace squall::protocols
