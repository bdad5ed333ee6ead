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

// Parts keep their percent-encoding.
struct Url {
  std::string scheme;  // lower case
  std::string userinfo;
  Address address;  // with the scheme's port where none was written
  std::string path;
  std::string query;

  bool tls() const { return scheme == "https" || scheme == "rediss" || scheme == "amqps"; }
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
std::optional<Url> parse_url(std::string_view text);
// A '%' that starts no valid escape is kept, since paths off the wire may hold one.
std::string percent_decode(std::string_view text);
// Encodes every byte but letters, digits, "-._~" and those in `also_plain`.
std::string percent_encode(std::string_view text, const char* also_plain = "");

}  // namespace squall
