#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace squall {

struct Address {
  std::string host;  // an IPv6 address has no brackets
  std::uint16_t port = 0;

  std::string text() const;
  bool operator==(const Address&) const = default;
};

// Whether a listener there takes connections to any of the machine's addresses.
inline bool is_wildcard(const Address& address) {
  return address.host == "0.0.0.0" || address.host == "::";
}

// A protocol's URL schemes, without TLS and with it, and the default port of each.
struct Schemes {
  std::string_view plain;
  std::uint16_t port = 0;
  std::string_view tls;
  std::uint16_t tls_port = 0;
  std::string_view aliases;  // of `plain`, separated by spaces

  bool is_plain(std::string_view scheme) const;
};

inline constexpr Schemes http_schemes{"http", 80, "https", 443};

// Parts keep their percent-encoding.
struct Url {
  std::string scheme;  // lower case
  std::string userinfo;
  Address address;  // with the scheme's port where none was written
  std::string path;
  std::string query;
  Schemes schemes = http_schemes;  // of its protocol
  bool bare = false;               // it was written as HOST:PORT

  bool tls() const { return scheme == schemes.tls; }
  // As in a Host header: without the scheme's own port.
  std::string authority() const;
  // Path and query, as in a request line.
  std::string target() const;
  std::string text() const;
  // Scheme, host and port: all that is safe to show, as a credential may be in any other part.
  std::string origin() const;
  std::string user() const;
  std::string password() const;
};

std::optional<Address> parse_address(std::string_view host_and_port);
// With a scheme that is not one of `schemes`, and no port, the port is 0.
std::optional<Url> parse_url(std::string_view text, const Schemes& schemes = http_schemes);
// A '%' that starts no valid escape is kept, since paths off the wire may hold one.
std::string percent_decode(std::string_view text);
// Encodes every byte but letters, digits, "-._~" and those in `also_plain`.
std::string percent_encode(std::string_view text, const char* also_plain = "");

}  // namespace squall
