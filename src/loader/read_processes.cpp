#include <algorithm>

#include "loader/sections.h"
#include "protocols/detect.h"

namespace squall::loader {
namespace {

using yaml::Node;

yaml::Map service_map(const Node& node) { return {node, "a service", "name command env ready"}; }

Address read_ready(const Node& node, Values& values) {
  const auto text = values.nonempty_text(node);
  auto address = parse_endpoint(text);
  if (const auto url = protocols::parse_any_url(text); url && !address) address = url->address;
  if (!address || address->port == 0)
    yaml::wrong_type(node, "HOST:PORT, a port or a URL", "write it like 127.0.0.1:6379");
  return *address;
}

}  // namespace

std::vector<std::string> read_service_names(const Node& services) {
  std::vector<std::string> names;
  for (const auto& service : yaml::list(services)) {
    const auto* name = service_map(service).find("name");
    if (name == nullptr) continue;
    if (std::ranges::find(names, read_name(*name)) != names.end())
      fail(name->place, "two services are called " + as_written(*name), "rename one");
    names.push_back(name->text);
  }
  return names;
}

std::vector<Service> read_services(const Node& services, Values& values) {
  std::vector<Service> result;
  for (const auto& node : yaml::list(services)) {
    const auto map = service_map(node);
    Service service{.command = values.command(map.need("command"))};
    if (const auto* name = map.find("name")) service.name = read_name(*name);
    if (const auto* env = map.find("env")) service.env = values.env(*env);
    if (const auto* ready = map.find("ready")) service.ready = read_ready(*ready, values);
    result.push_back(std::move(service));
  }
  return result;
}

Agent read_agent(const Node& agent, Values& values) {
  const yaml::Map map(agent, "\"agent\"", "command env");
  Agent result{.command = values.command(map.need("command"))};
  if (const auto* env = map.find("env")) result.env = values.env(*env);
  return result;
}

}  // namespace squall::loader
