#include "base/url.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <boost/url/url_view.hpp>

#include "base/text.h"

namespace squall {
namespace {

std::uint16_t usual_port(const Url& url) {
  return url.tls() ? url.schemes.tls_port : url.schemes.is_plain(url.scheme) ? url.schemes.port : 0;
}

std::string bracketed(const std::string& host) {
  return contains(host, ":") ? "[" + host + "]" : host;
}

template <class View>
std::string copy(const View& view) {
  return {view.data(), view.size()};
}

}  // namespace

bool Schemes::is_plain(std::string_view scheme) const {
  return scheme == plain ||
         (!aliases.empty() && std::ranges::count(split(aliases, ' '), scheme) > 0);
}

std::string Address::text() const { return fmt::format("{}:{}", bracketed(host), port); }

std::string Url::authority() const {
  return address.port == usual_port(*this) ? bracketed(address.host) : address.text();
}

std::string Url::target() const {
  return (path.empty() ? "/" : path) + (query.empty() ? "" : "?" + query);
}

std::string Url::text() const {
  return scheme + "://" + (userinfo.empty() ? "" : userinfo + "@") + authority() + path +
         (query.empty() ? "" : "?" + query);
}

std::string Url::origin() const { return scheme + "://" + authority(); }

std::string Url::user() const { return percent_decode(userinfo.substr(0, userinfo.find(':'))); }

std::string Url::password() const {
  const auto colon = userinfo.find(':');
  return colon == std::string::npos ? "" : percent_decode(userinfo.substr(colon + 1));
}

std::optional<Address> parse_address(std::string_view host_and_port) {
  if (host_and_port.find_first_of("/@?#") != std::string_view::npos) return std::nullopt;
  const auto url = parse_url("tcp://" + std::string(host_and_port));
  if (!url || (url->address.port == 0 && !host_and_port.ends_with(":0"))) return std::nullopt;
  return url->address;
}

std::optional<Url> parse_url(std::string_view text, const Schemes& schemes) {
  const auto parsed = boost::urls::parse_uri({text.data(), text.size()});
  if (!parsed || parsed->encoded_host().empty()) return std::nullopt;
  // Boost 1.81 silently stops after the address in a name such as 10.0.0.1.example.com. With its
  // first digit percent-encoded, the name is read whole.
  const auto host = parsed->encoded_host();
  const auto host_at = static_cast<std::size_t>(host.data() - text.data());
  if (parsed->host_type() == boost::urls::host_type::ipv4 &&
      text.find_first_of(":/?#", host_at) != host_at + host.size() &&
      text.size() > host_at + host.size())
    return parse_url(std::string(text).insert(host_at, "%3"), schemes);
  Url url{.scheme = lower(copy(parsed->scheme())),
          .userinfo = copy(parsed->encoded_userinfo()),
          .address = {.host = parsed->host_address()},
          .path = copy(parsed->encoded_path()),
          .query = copy(parsed->encoded_query()),
          .schemes = schemes};
  const auto port =
      parsed->has_port() ? parse_number<std::uint16_t>(copy(parsed->port())) : usual_port(url);
  if (!port) return std::nullopt;
  url.address.port = *port;
  return url;
}

// Boost.URL refuses a whole text for one stray '%', so it is given one escape at a time.
std::string percent_decode(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto piece = text.substr(0, text.find('%', 1));
    const auto valid = boost::urls::make_pct_string_view({piece.data(), piece.size()});
    result += valid ? valid->decode() : std::string(piece);
    text.remove_prefix(piece.size());
  }
  return result;
}

std::string percent_encode(std::string_view text, const char* also_plain) {
  return boost::urls::encode({text.data(), text.size()},
                             boost::urls::unreserved_chars + also_plain);
}

}  // namespace squall
