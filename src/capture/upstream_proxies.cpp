#include "capture/upstream_proxies.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>

#include "base/base64.h"
#include "base/text.h"

namespace squall::capture {
namespace {

// An IP address as a string of bits; empty for anything else.
std::string bits_of(const std::string& host) {
  std::array<unsigned char, 16> bytes{};
  const std::size_t size = inet_pton(AF_INET, host.c_str(), bytes.data()) == 1    ? 32
                           : inet_pton(AF_INET6, host.c_str(), bytes.data()) == 1 ? 128
                                                                                  : 0;
  std::string bits(size, '0');
  for (std::size_t i = 0; i < size; ++i)
    if ((bytes[i / 8] & (0x80U >> (i % 8))) != 0) bits[i] = '1';
  return bits;
}

bool in_range(std::string_view range, const std::string& host) {
  const auto slash = range.find('/');
  const auto network = bits_of(std::string(range.substr(0, slash)));
  const auto length =
      slash == npos ? network.size() : parse_number<std::size_t>(range.substr(slash + 1));
  const auto bits = bits_of(host);
  return !bits.empty() && bits.size() == network.size() && length &&
         bits.starts_with(network.substr(0, *length));
}

// Its port is 0 where it names none, and its host is empty for `*`.
Address exempted_by(std::string_view entry) {
  if (const auto scheme = entry.find("://"); scheme != npos) entry.remove_prefix(scheme + 3);
  entry.remove_prefix(std::min(entry.find_first_not_of("*."), entry.size()));
  if (const auto address = parse_address(entry)) return {lower(address->host), address->port};
  if (entry.starts_with('[') && entry.ends_with(']')) entry = entry.substr(1, entry.size() - 2);
  return {lower(entry), 0};
}

bool is_this_machine(const std::string& host) {
  return equal_nocase(host, "localhost") || host == "127.0.0.1" || host == "::1";
}

}  // namespace

bool exempts(std::string_view entry, const Address& address) {
  const auto [name, port] = exempted_by(entry);
  const auto host = lower(address.host);
  return (port == 0 || port == address.port) &&
         (name.empty() || host == name || host.ends_with("." + name) || in_range(name, host));
}

bool might_exempt(std::string_view entry, const Address& address) {
  const auto name = exempted_by(entry).host;
  return lower(address.host).ends_with(name) || in_range(name, address.host) ||
         (is_this_machine(name) && is_this_machine(address.host));
}

const Url* UpstreamProxies::proxy_for(const Url& origin) const {
  const auto& proxy = origin.tls() ? https : http;
  const auto names_it = [&](std::string_view entry) { return exempts(entry, origin.address); };
  const bool direct =
      !proxy || is_this_machine(origin.address.host) || std::ranges::any_of(exempt, names_it);
  return direct ? nullptr : &*proxy;
}

std::string proxy_login(const Url& proxy) {
  if (proxy.userinfo.empty()) return "";
  const auto plain = proxy.user() + ":" + proxy.password();
  return "Proxy-Authorization: Basic " + to_base64(plain) + "\r\n";
}

}  // namespace squall::capture
