#pragma once

#include <string>
#include <string_view>

#include "route/routes.h"

// Every configuration keeps these promises:
// - A request is sent again only if no connection could be made, so never twice.
// - Only a failed health check or a refused connection takes squall out, and no reply does.
// - Nothing is buffered, and no reply has a time limit.
namespace squall::route {

enum class Proxy { envoy, nginx, haproxy, istio };
constexpr std::string_view words(Proxy) { return "envoy nginx haproxy istio"; }

// Throws UsageError for routes that this proxy cannot serve.
std::string configuration(Proxy proxy, const Routes& routes);

std::string for_envoy(const Routes& routes);
std::string for_istio(const Routes& routes);
std::string for_nginx(const Routes& routes);
std::string for_haproxy(const Routes& routes);

// For the proxies that can check a certificate only against a host's name.
void require_named_tls_upstream(const Front& front, std::string_view proxy);

// The text with that many spaces before each line.
std::string indented(std::string_view text, std::size_t spaces);

}  // namespace squall::route
