#include "route/configuration.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "base/words.h"

namespace squall::route {

std::string configuration(Proxy proxy, const Routes& routes) {
  const auto write = proxy == Proxy::envoy   ? for_envoy
                     : proxy == Proxy::nginx ? for_nginx
                     : proxy == Proxy::istio ? for_istio
                                             : for_haproxy;
  return fmt::format(
      "# From `squall route {}`. Print it again when the experiment file changes.\n"
      "# Canaries{} go through squall while it is healthy.\n"
      "# Every other call goes straight to its upstream.\n\n{}",
      word(proxy), routes.slice ? fmt::format(" and {}% of task keys", *routes.slice) : "",
      write(routes));
}

void require_named_tls_upstream(const Front& front, std::string_view proxy) {
  if (front.upstream.tls() && is_numeric(front.upstream.address))
    throw UsageError(
        "{} cannot check a certificate against an IP address. Give {}'s upstream a host name, or "
        "use Envoy.",
        proxy, front.name);
}

std::string indented(std::string_view text, std::size_t spaces) {
  std::string lines;
  for (const auto line : split(text, '\n'))
    if (!line.empty()) lines.append(spaces, ' ').append(line).append("\n");
  return lines;
}

}  // namespace squall::route
