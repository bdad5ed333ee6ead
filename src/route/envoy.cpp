#include <fmt/core.h>

#include <boost/json/serialize.hpp>
#include <boost/json/string.hpp>

#include "base/error.h"
#include "base/text.h"
#include "protocols/upgrade.h"
#include "route/configuration.h"

// Envoy, alone or as Istio's sidecar. Each front has a listener and two clusters: the upstream, and
// squall with the upstream behind it at a lower priority.
namespace squall::route {
namespace {

// JSON's strings are YAML's too.
std::string yaml_text(std::string_view text) {
  return boost::json::serialize(boost::json::string(text));
}

std::string socket_address(const Address& address) {
  return fmt::format("{{socket_address: {{address: {}, port_value: {}}}}}", yaml_text(address.host),
                     address.port);
}

std::string extension(std::string_view type) {
  return fmt::format(R"("@type": type.googleapis.com/envoy.extensions.{})", type);
}

std::string envoy_action(const Front& front, bool to_squall) {
  auto text = fmt::format("route:\n  cluster: squall-{}-{}\n  timeout: 0s\n", front.name,
                          to_squall ? "slice" : "direct");
  if (!front.keeps_host)
    text += fmt::format("  host_rewrite_literal: {}\n", yaml_text(front.upstream.authority()));
  if (!to_squall) return text;
  return text +
         fmt::format(R"(  retry_policy:
    retry_on: connect-failure
    num_retries: 1
    retry_priority:
      name: envoy.retry_priorities.previous_priorities
      typed_config:
        {}
        update_frequency: 1
)",
                     extension("retry.priority.previous_priorities.v3.PreviousPrioritiesConfig"));
}

std::string envoy_routes(const Front& front, const std::vector<Rule>& rules) {
  std::string text;
  for (const auto& rule : rules)
    text += fmt::format(R"(- match:
    prefix: /
    headers:
    - name: {}
      string_match: {{safe_regex: {{regex: {}}}}}
{})",
                        yaml_text(rule.header), yaml_text(rule.pattern),
                        indented(envoy_action(front, rule.to_squall), 2));
  return text + "- match: {prefix: /}\n" + indented(envoy_action(front, false), 2);
}

std::string envoy_listener(const Front& front, const std::vector<Rule>& rules) {
  return fmt::format(R"(name: squall-{0}
address: {1}
filter_chains:
- filters:
  - name: envoy.filters.network.http_connection_manager
    typed_config:
      {2}
      stat_prefix: squall-{0}
      generate_request_id: false
      server_header_transformation: PASS_THROUGH
      stream_idle_timeout: 0s
      http_protocol_options: {{accept_http_10: true, default_host_for_http_10: {3}}}
      upgrade_configs: [{{upgrade_type: {6}}}]
      http_filters:
      - name: envoy.filters.http.router
        typed_config:
          {4}
          suppress_envoy_headers: true
      route_config:
        virtual_hosts:
        - name: squall-{0}
          domains: ["*"]
          routes:
{5})",
                     front.name, socket_address(front.listen),
                     extension("filters.network.http_connection_manager.v3.HttpConnectionManager"),
                     yaml_text(front.upstream.authority()),
                     extension("filters.http.router.v3.Router"),
                     indented(envoy_routes(front, rules), 10), protocols::socket_upgrade);
}

std::string envoy_tls(const Front& front) {
  const auto& address = front.upstream.address;
  auto text = fmt::format(R"(transport_socket:
  name: envoy.transport_sockets.tls
  typed_config:
    {0}
    sni: {1}
    common_tls_context:
      tls_params: {{tls_maximum_protocol_version: TLSv1_3}}
      validation_context:
        trusted_ca: {{filename: {2}}}
        match_typed_subject_alt_names: [{{san_type: {3}, matcher: {{exact: {4}}}}}]
)",
                          extension("transport_sockets.tls.v3.UpstreamTlsContext"),
                          yaml_text(is_numeric(address) ? "" : address.host), yaml_text(front.ca),
                          is_numeric(address) ? "IP_ADDRESS" : "DNS", yaml_text(address.host));
  if (const auto& client = front.client_cert)
    text += fmt::format(R"(      tls_certificates:
      - certificate_chain: {{filename: {}}}
        private_key: {{filename: {}}}
)",
                        yaml_text(client->cert), yaml_text(client->key));
  return text;
}

// Envoy's own limits are 1,024 requests and 3 retries at once.
std::string cluster_settings(const Front& front, std::string_view suffix, bool all_numeric) {
  return fmt::format(R"(name: squall-{0}-{1}
type: {2}
dns_lookup_family: V4_PREFERRED
connect_timeout: 10s
circuit_breakers:
  thresholds:
  - {{max_connections: {3}, max_pending_requests: {3}, max_requests: {3}, max_retries: {3}}}
typed_extension_protocol_options:
  envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
    {4}
    common_http_protocol_options: {{idle_timeout: 4s}}
    explicit_http_config: {{{5}_protocol_options: {{}}}}
load_assignment:
  cluster_name: squall-{0}-{1}
  endpoints:
)",
                     front.name, suffix, all_numeric ? "STATIC" : "STRICT_DNS", 1'000'000,
                     extension("upstreams.http.v3.HttpProtocolOptions"),
                     front.needs_http2 ? "http2" : "http");
}

std::string direct_cluster(const Front& front) {
  return cluster_settings(front, "direct", is_numeric(front.upstream.address)) +
         fmt::format("  - lb_endpoints:\n    - endpoint:\n        address: {}\n{}",
                     socket_address(front.upstream.address),
                     front.upstream.tls() ? envoy_tls(front) : "");
}

std::string check_address(const Front& front, const Address& admin) {
  if (equal_nocase(admin.host, front.squall.host))
    return fmt::format("{{port_value: {}}}", admin.port);
  if (!is_numeric(admin))
    throw UsageError(
        "Envoy checks health at an IP address, or at the host of {}'s `listen`; give --admin one "
        "of those",
        front.name);
  return fmt::format("{{address: {}}}", socket_address(admin));
}

std::string slice_cluster(const Front& front, const Address& admin) {
  const bool all_numeric = is_numeric(front.squall) && is_numeric(front.upstream.address);
  auto text = cluster_settings(front, "slice", all_numeric) +
              fmt::format(R"(  - priority: 0
    lb_endpoints:
    - endpoint:
        address: {0}
        health_check_config: {1}
  - priority: 1
    lb_endpoints:
    - endpoint:
        address: {2}
        health_check_config: {{disable_active_health_check: true}}
      metadata: {{filter_metadata: {{envoy.transport_socket_match: {{direct: true}}}}}}
common_lb_config: {{healthy_panic_threshold: {{value: 0}}}}
health_checks:
- http_health_check: {{path: /healthz}}
  reuse_connection: false
  interval: {3}s
  no_traffic_interval: {3}s
  timeout: {4}s
  unhealthy_threshold: {5}
  healthy_threshold: 1
)",
                          socket_address(front.squall), check_address(front, admin),
                          socket_address(front.upstream.address), seconds(check_interval),
                          seconds(check_timeout), failed_checks);
  if (front.upstream.tls())
    text += "transport_socket_matches:\n- name: direct\n  match: {direct: true}\n" +
            indented(envoy_tls(front), 2);
  return text;
}

std::string list_item(std::string_view map) { return indented(map, 4).replace(2, 1, "-"); }

std::string istio_patch(std::string_view kind, std::string_view value) {
  return list_item(fmt::format(
      "applyTo: {}\nmatch: {{context: SIDECAR_OUTBOUND}}\npatch:\n  operation: ADD\n  value:\n{}",
      kind, indented(value, 4)));
}

}  // namespace

std::string for_envoy(const Routes& routes) {
  std::string listeners;
  std::string clusters;
  for (const auto& front : routes.fronts) {
    listeners += list_item(envoy_listener(front, routes.rules));
    clusters += list_item(direct_cluster(front));
    clusters += list_item(slice_cluster(front, routes.admin));
  }
  return fmt::format(R"(layered_runtime:
  layers:
  - name: squall
    static_layer: {{re2.max_program_size.error_level: 32768}}
static_resources:
  listeners:
{}  clusters:
{})",
                     listeners, clusters);
}

// A VirtualService has no active health check, and outlier detection would eject squall for the
// faults that it injects. So the sidecar gets the listeners and clusters of plain Envoy.
std::string for_istio(const Routes& routes) {
  std::string patches;
  for (const auto& front : routes.fronts) {
    patches += istio_patch("CLUSTER", direct_cluster(front));
    patches += istio_patch("CLUSTER", slice_cluster(front, routes.admin));
    patches += istio_patch("LISTENER", envoy_listener(front, routes.rules));
  }
  return R"(apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata:
  name: squall
spec:
  workloadSelector:
    labels: {squall-route: enabled}
  configPatches:
)" + patches;
}

}  // namespace squall::route
