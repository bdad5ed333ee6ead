#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "blast/slice.h"
#include "route/configuration.h"

// nginx has no active health checks, so each of squall's requests first asks squall's listener
// whether it is well. The admin API has too few connections for that.
namespace squall::route {
namespace {

constexpr Duration nginx_check_timeout = failed_checks * check_timeout + check_interval;

// nginx cannot escape a dollar sign.
std::string nginx_path(const std::string& path) {
  if (contains(path, "$"))
    throw UsageError("nginx would take the $ in {} for a variable; rename the file", path);
  return "\"" + replace_all(replace_all(path, "\\", "\\\\"), "\"", "\\\"") + "\"";
}

// Each rule is a map whose default is the next rule's.
std::string nginx_maps(const std::vector<Rule>& rules) {
  std::string text;
  for (std::size_t i = 0; i < rules.size(); ++i)
    text += fmt::format(
        "  map $http_{} $squall_rule_{} {{\n    \"~^(?:{})$\" {:d};\n    default {};\n  }}\n",
        replace_all(rules[i].header, "-", "_"), i, rules[i].pattern, rules[i].to_squall,
        i + 1 < rules.size() ? fmt::format("$squall_rule_{}", i + 1) : "0");
  return text;
}

std::string nginx_tls(const Front& front) {
  if (!front.upstream.tls()) return "";
  auto text = fmt::format(R"(    proxy_ssl_protocols TLSv1.2 TLSv1.3;
    proxy_ssl_server_name on;
    proxy_ssl_name {};
    proxy_ssl_verify on;
    proxy_ssl_verify_depth 10;
    proxy_ssl_trusted_certificate {};
)",
                          front.upstream.address.host, nginx_path(front.ca));
  if (const auto& client = front.client_cert)
    text += fmt::format("    proxy_ssl_certificate {};\n    proxy_ssl_certificate_key {};\n",
                        nginx_path(client->cert), nginx_path(client->key));
  return text;
}

// The statuses 418 and 403 are nginx's own here: one from an upstream is passed on as it is.
std::string nginx_server(const Front& front) {
  require_named_tls_upstream(front, "nginx");
  if (front.needs_http2)
    throw UsageError("{} needs HTTP/2 on both sides of the proxy; use Envoy or HAProxy for it",
                     front.name);
  return fmt::format(R"(
  upstream squall-{0}-direct {{
    server {1} max_fails=0;
    keepalive 64;
    keepalive_timeout 4s;
  }}
  upstream squall-{0}-slice {{
    server {2} max_fails=0;
    keepalive 64;
  }}
  upstream squall-{0}-health {{
    zone squall-{0}-health 256k;
    server {2} max_fails=1 fail_timeout=1s;
    server {2} down;  # nginx never gives up on a group's only server
    keepalive 64;
  }}
  server {{
    listen {3};
    proxy_set_header Host {4};
    proxy_set_header Upgrade $http_upgrade;
    proxy_set_header Connection $squall_connection;
{5}    location / {{
      error_page 418 = @squall;
      if ($squall_rule_0) {{ return 418; }}
      proxy_pass {6}://squall-{0}-direct;
    }}
    location @squall {{
      auth_request {7};
      error_page 403 = @direct;
      proxy_pass http://squall-{0}-slice;
    }}
    location @direct {{
      proxy_pass {6}://squall-{0}-direct;
    }}
    location = {7} {{
      internal;
      proxy_pass http://squall-{0}-health{7};
      proxy_pass_request_headers off;
      proxy_pass_request_body off;
      proxy_set_header Content-Length "";
      proxy_set_header Connection "";
      proxy_connect_timeout {8}ms;
      proxy_read_timeout {8}ms;
      proxy_intercept_errors on;
      error_page 301 302 307 308 400 401 404 405 429 500 502 503 504 = @down;
    }}
    location @down {{
      return 403;
    }}
  }}
)",
                     front.name, front.upstream.address.text(), front.squall.text(),
                     front.listen.text(),
                     front.keeps_host ? "$http_host" : front.upstream.authority(), nginx_tls(front),
                     front.upstream.scheme, blast::listener_check_path, nginx_check_timeout / 1ms);
}

}  // namespace

std::string for_nginx(const Routes& routes) {
  auto text = R"(worker_processes auto;
pid nginx.pid;
events { worker_connections 16384; }

http {
  access_log off;
  client_body_temp_path nginx-temp;
  proxy_temp_path nginx-temp;
  fastcgi_temp_path nginx-temp;
  scgi_temp_path nginx-temp;
  uwsgi_temp_path nginx-temp;

  client_max_body_size 0;
  client_body_timeout 24d;
  send_timeout 24d;
  large_client_header_buffers 4 64k;
  ignore_invalid_headers off;
  recursive_error_pages on;
  proxy_http_version 1.1;
  proxy_buffering off;
  proxy_request_buffering off;
  proxy_buffer_size 64k;
  proxy_buffers 4 64k;
  proxy_next_upstream off;
  proxy_redirect off;
  proxy_ignore_headers X-Accel-Redirect X-Accel-Buffering X-Accel-Limit-Rate;
  proxy_pass_header Server;
  proxy_pass_header Date;
  proxy_connect_timeout 10s;
  proxy_read_timeout 24d;
  proxy_send_timeout 24d;

  map $http_upgrade $squall_connection {
    "" "";
    default upgrade;
  }
)" + nginx_maps(routes.rules);
  for (const auto& front : routes.fronts) text += nginx_server(front);
  return text + "}\n";
}

}  // namespace squall::route
