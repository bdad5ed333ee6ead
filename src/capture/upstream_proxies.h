#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/url.h"

namespace squall::capture {

// The user's own proxies, through which squall sends on what the agent would have sent to them.
struct UpstreamProxies {
  std::optional<Url> http;
  std::optional<Url> https;
  std::vector<std::string> exempt;  // the entries of NO_PROXY

  // Null where the connection is direct, as it always is to this machine's usual names.
  const Url* proxy_for(const Url& origin) const;
};

// Whether an entry of NO_PROXY names the address: `*`, a host or a domain, either with a port, or a
// range of IP addresses.
bool exempts(std::string_view entry, const Address& address);
// Whether any client might read the entry as naming the address. Some ignore the port, match any
// suffix of the name, or treat all loopback names as one.
bool might_exempt(std::string_view entry, const Address& address);

// The header line that logs in to the proxy; empty if its URL has no user.
std::string proxy_login(const Url& proxy);

}  // namespace squall::capture
