#include "capture/opening.h"

#include <algorithm>

#include "base/regex.h"
#include "base/text.h"
#include "protocols/protocol.h"

namespace squall::capture {
namespace {

constexpr char handshake_record = 0x16;
constexpr std::size_t record_head_bytes = 5;
constexpr std::size_t server_name_extension = 0;
constexpr std::size_t protocols_extension = 16;
constexpr std::uint16_t https_port = 443;

// Takes a TLS message apart. Past the end, it gives zeros and empty parts.
struct Fields {
  std::string_view rest;

  std::string_view take(std::size_t size) {
    const auto taken = rest.substr(0, size);
    rest.remove_prefix(taken.size());
    return taken;
  }
  std::size_t number(std::size_t bytes) {
    std::size_t value = 0;
    for (const char byte : take(bytes)) value = value << 8U | static_cast<unsigned char>(byte);
    return value;
  }
  // A part that begins with its length.
  Fields sized(std::size_t length_bytes) { return {take(number(length_bytes))}; }
};

// The name is put in a certificate and looked up.
std::string if_host_name(std::string_view text) {
  static const Regex name(R"(^[A-Za-z0-9_.-]{1,253}$)");
  return name.found_in(text) ? lower(text) : "";
}

std::optional<Opening> tls_opening(std::string_view bytes, std::uint16_t port) {
  Fields record{bytes};
  record.take(3);
  if (bytes.size() < record_head_bytes + record.number(2)) return std::nullopt;
  record.take(1 + 3 + 2 + 32);  // the message's type and length, the version, the random bytes
  record.sized(1);              // the session
  record.sized(2);              // the ciphers
  record.sized(1);              // the compression methods
  Opening opening{.tls = true};
  bool is_http = port == https_port;
  for (auto extensions = record.sized(2); !extensions.rest.empty();) {
    const auto type = extensions.number(2);
    auto list = extensions.sized(2).sized(2);
    if (type == server_name_extension && list.number(1) == 0)
      opening.host = if_host_name(list.sized(2).rest);
    if (type == protocols_extension)
      is_http = contains(list.rest, "\x02h2") || contains(list.rest, "\x08http/1.");
  }
  if (is_http) opening.scheme = "https";
  return opening;
}

std::optional<Opening> plain_opening(std::string_view bytes) {
  // A request for a whole URL, or for a tunnel, is meant for a proxy of the user's own.
  static const Regex request_line(R"(^[A-Z-]+ [/*]\S* HTTP/[12]\.\d\r?\n)");
  static const Regex unfinished_line(R"(^([A-Z-]{1,20}|[A-Z-]+ ([/*][ -~]*\r?)?)$)");
  static const Regex host(R"((?i)\nhost: *([^:\s]*))");
  if (!request_line.found_in(bytes))
    return unfinished_line.found_in(bytes) ? std::nullopt : std::optional(Opening{});
  const auto end = std::min(bytes.find("\r\n\r\n"), bytes.find("\n\n"));
  if (end == npos) return std::nullopt;
  return Opening{"http", if_host_name(host.last_capture(bytes.substr(0, end)).value_or(""))};
}

}  // namespace

std::optional<Opening> opening_of(std::string_view bytes, std::uint16_t port) {
  if (bytes.starts_with(handshake_record)) return tls_opening(bytes, port);
  for (const auto* protocol : protocols::Protocol::all())
    if ((!protocol->first_bytes.empty() && bytes.starts_with(protocol->first_bytes)) ||
        (protocol->opens_with != nullptr && protocol->opens_with(bytes)))
      return Opening{std::string(protocol->schemes.plain)};
  return plain_opening(bytes);
}

}  // namespace squall::capture
