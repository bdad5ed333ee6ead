#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "route/configuration.h"

// Each front has two backends: the upstream, and squall with the upstream as its backup.
namespace squall::route {
namespace {

// Nothing is special between single quotes.
std::string haproxy_text(std::string_view text) {
  return "'" + replace_all(text, "'", R"('\'')") + "'";
}

std::string haproxy_upstream(const Front& front) {
  require_named_tls_upstream(front, "HAProxy");
  const auto& address = front.upstream.address;
  auto text = "server upstream " + address.text();
  if (!front.upstream.tls()) return text + (front.needs_http2 ? " proto h2" : "");
  text += fmt::format(" ssl verify required ca-file {0} sni str({1}) verifyhost {1} alpn {2}",
                      haproxy_text(front.ca), address.host, front.needs_http2 ? "h2" : "http/1.1");
  const auto& client = front.client_cert;
  if (!client) return text;
  if (client->key != client->cert && client->key != client->cert + ".key")
    throw UsageError(
        "HAProxy looks for a certificate's key in the same file, or in {}.key. Put {}'s key in "
        "either, and name that file in `client_cert.key`.",
        client->cert, front.name);
  return text + " crt " + haproxy_text(client->cert);
}

std::string haproxy_sections(const Front& front, const Routes& routes) {
  auto text = fmt::format("\nfrontend squall-{}\n  bind {}\n", front.name, front.listen.text());
  if (!front.keeps_host)
    text += fmt::format("  http-request set-header Host {}\n", front.upstream.authority());
  for (const auto& rule : routes.rules)
    text += fmt::format("  use_backend squall-{}-{} if {{ req.fhdr({},1) -m reg {} }}\n",
                        front.name, rule.to_squall ? "slice" : "direct", rule.header,
                        haproxy_text("^(?:" + rule.pattern + ")$"));
  return text + fmt::format(R"(  default_backend squall-{0}-direct

backend squall-{0}-direct
  {1}

backend squall-{0}-slice
  option httpchk GET /healthz
  timeout check {2}ms
  server squall {3}{4} check addr {5} port {6} inter {7}ms fall {8} rise 1 observe layer4 error-limit 1 on-error mark-down
  {1} backup
)",
                            front.name, haproxy_upstream(front), check_timeout / 1ms,
                            front.squall.text(),
                            front.needs_http2 ? " proto h2 check-proto h1" : "", routes.admin.host,
                            routes.admin.port, check_interval / 1ms, failed_checks);
}

}  // namespace

std::string for_haproxy(const Routes& routes) {
  std::string text = R"(global
  tune.bufsize 65536

defaults
  mode http
  option http-no-delay
  option abortonclose
  retry-on conn-failure
  retries 2
  option redispatch 1
  timeout connect 10s
  timeout http-request 30s
  timeout http-keep-alive 10m
  timeout client 24d
  timeout server 24d
)";
  for (const auto& front : routes.fronts) text += haproxy_sections(front, routes);
  return text;
}

}  // namespace squall::route
