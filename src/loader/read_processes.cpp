#include <algorithm>

#include "loader/sections.h"
#include "protocols/detect.h"

namespace squall::loader {
namespace {

Address read_ready(Values& values, const Node& node) {
  const auto text = values.nonempty_text(node);
  auto address = parse_endpoint(text);
  if (const auto url = protocols::parse_any_url(text); url && !address) address = url->address;
  if (!address || address->port == 0)
    yaml::wrong_type(node, "HOST:PORT, a port or a URL", "write it like 127.0.0.1:6379");
  return *address;
}

}  // namespace

KeyTable service_keys(Loading& loading) {
  auto& service = loading.plan.services.emplace_back();
  const auto new_name = [&](Values& /*values*/, const Node& node) {
    if (std::ranges::count(loading.plan.services, read_name(node), &Service::name) > 0)
      fail(node.place, "two services are called " + as_written(node), "rename one");
    return node.text;
  };
  KeyTable table{"a service",
                 {{"name", as::value(Type::name, service.name, new_name),
                   "Give it a dependency's name to allow mode: kill."},
                  {"command", as::command(service.command), "A shell line, or a list of arguments.",
                   required()},
                  {"env", as::env(service.env), "Extra variables for the command."},
                  {"ready", as::value(Type::text, service.ready, read_ready),
                   "An address or URL; the service is up when that port accepts."}}};
  // The gateway starts no service, but a fault may name one.
  for (auto& row : table.rows) row.rules.skip = loading.use == Use::serve && row.name != "name";
  return table;
}

KeyTable agent_keys(Agent& agent) {
  return {
      "\"agent\"",
      {{"command", as::command(agent.command), "A shell line, or a list of arguments.", required()},
       {"env", as::env(agent.env), "Extra variables for the command."},
       {"capture", as::boolean(agent.capture),
        "Bring its connections to any dependency's own address to squall."},
       {"real_time", as::boolean(agent.real_time), "Never skip its waits by moving its clock."},
       {"workspace", as::path(agent.workspace),
        "A folder that it writes in. Each trial gets a copy, whose changes are judged."}}};
}

}  // namespace squall::loader
