#include "gateway/routing.h"

#include <algorithm>

#include "gateway/log.h"
#include "protocols/spans.h"
#include "relay/peers.h"
#include "relay/signer.h"
#include "tasks/admission.h"

namespace squall::gateway {
namespace {

std::vector<plan::Dependency> served_by(const plan::Plan& plan) {
  auto served = plan.dependencies;
  std::erase_if(served, [](const auto& dependency) { return dependency.is_local(); });
  if (const auto& entry = plan.task.http; entry && entry->listen)
    served.push_back({.name = std::string(tasks::entry_name),
                      .upstream = {.scheme = entry->url.scheme, .address = entry->url.address},
                      .listen = entry->listen,
                      .front = entry->front,
                      .client_cert = entry->client_cert,
                      .tls = entry->tls,
                      .ca = entry->ca});
  return served;
}

std::shared_ptr<const relay::Route> route_for(const plan::Dependency& dependency,
                                              const protocols::Relocation& relocation,
                                              const InUse& in_use) {
  // Only an MCP client needs it, as it refuses a server whose metadata names another address.
  const bool relocates = relocation.of_issuer && dependency.protocol->has_discovery();
  // Certificates may have been renewed under the same names.
  if (const auto old = in_use.routes.find(dependency.name);
      old != in_use.routes.end() && same_connection_settings(old->second->dependency, dependency) &&
      old->second->dependency.front == dependency.front && !dependency.client_cert &&
      !dependency.tls && dependency.ca.empty() && !relocates && !old->second->relocation)
    return old->second;
  auto route = std::make_shared<relay::Route>(dependency, *dependency.listen);
  if (const auto old = in_use.counters.find(dependency.name); old != in_use.counters.end())
    route->counters = old->second;
  if (const auto old = in_use.routes.find(dependency.name);
      old != in_use.routes.end() && same_connection_settings(old->second->dependency, dependency))
    relay::inherit_cluster(route, *old->second);
  if (relocates) route->relocation = relocation;
  route->keyring->on_first_refusal = [name = dependency.name](const protocols::Unseen& refusal) {
    log(Level::warning, "signature-refused",
        {{"dependency", name}, {"reason", refusal.reason}, {"advice", refusal.advice}});
  };
  if (dependency.protocol->serves_tools) {
    const auto old = in_use.routes.find(dependency.name);
    const bool same_server = old != in_use.routes.end() && old->second->tools &&
                             old->second->dependency.upstream.text() == dependency.upstream.text();
    route->tools = same_server ? old->second->tools : std::make_shared<protocols::ToolCatalog>();
  }
  return route;
}

}  // namespace

bool same_connection_settings(const plan::Dependency& was, const plan::Dependency& now) {
  return was.protocol == now.protocol && was.upstream.text() == now.upstream.text() &&
         was.listen == now.listen && was.ca == now.ca && was.client_cert == now.client_cert &&
         was.tls.has_value() == now.tls.has_value() &&
         (!was.tls || was.tls->client_ca == now.tls->client_ca);
}

Routing prepare_routing(std::shared_ptr<const plan::Plan> plan, const InUse& in_use,
                        Sockets& sockets) {
  Routing routing{.plan = std::move(plan)};
  const auto& spans = routing.plan->gateway.spans;
  if (spans && spans != in_use.spans)
    routing.spans =
        sockets.listen(*spans, fmt::format("spans (gateway.{})", protocols::span_listener_key));
  std::vector<std::pair<plan::Dependency, Address>> served;
  for (auto& dependency : served_by(*routing.plan)) {
    dependency.intercept = false;
    served.emplace_back(dependency, *dependency.listen);
  }
  const auto relocation = relay::relocation_of(served);
  for (const auto& [dependency, address] : served)
    routing.served.push_back({route_for(dependency, relocation, in_use),
                              std::ranges::count(in_use.listening, address) > 0
                                  ? Fd()
                                  : sockets.listen(address, dependency.name)});
  for (const auto& experiment : routing.plan->experiments)
    if (const auto& entry = experiment.task.http; entry && !routing.agents[entry->url.origin()])
      routing.agents[entry->url.origin()] =
          net::Destination::to(entry->url, entry->ca, entry->client_cert);
  return routing;
}

}  // namespace squall::gateway
