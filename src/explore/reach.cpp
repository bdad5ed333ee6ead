#include "explore/reach.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace squall::explore {
namespace {

bool is_local(const Address& address) {
  static const Regex loopback(
      R"((?i)^(127(\.\d{1,3}){3}|0\.0\.0\.0|::1?|([a-z0-9-]+\.)*localhost)$)");
  return loopback.found_in(address.host);
}

bool replays(const plan::Dependency& dependency, plan::Replay::Unrecorded unrecorded) {
  return dependency.replay && dependency.replay->unrecorded == unrecorded;
}

bool is_served_by_the_file(const plan::Dependency& dependency, const plan::Plan& plan) {
  const auto& address = dependency.upstream.address;
  return dependency.is_local() || replays(dependency, plan::Replay::Unrecorded::inconclusive) ||
         (is_local(address) && std::ranges::any_of(plan.services, [&](const auto& service) {
            return service.ready && service.ready->port == address.port;
          }));
}

std::optional<std::string> shared_beside_own_services(const plan::Plan& plan) {
  const auto served = [&](const auto& dependency) {
    return is_served_by_the_file(dependency, plan);
  };
  if (plan.services.empty() || plan.task.reader || !std::ranges::all_of(plan.dependencies, served))
    return "they share an upstream";
  // Either may work on files.
  if ((plan.task.reset || plan.task.verify) && plan.agent->workspace.empty())
    return "they share the files of `reset` or `verify`";
  return std::nullopt;
}

}  // namespace

std::vector<std::string> remote_upstreams(const plan::Plan& plan) {
  std::vector<std::string> remote;
  for (const auto& dependency : plan.dependencies)
    if (!dependency.is_local() && !is_local(dependency.upstream.address) &&
        !replays(dependency, plan::Replay::Unrecorded::inconclusive))
      remote.push_back(fmt::format("{} ({})", dependency.name, printable(dependency.where())));
  if (const auto& entry = plan.task.http; entry && !is_local(entry->url.address))
    remote.push_back(fmt::format("the agent ({})", printable(entry->url.origin())));
  return remote;
}

std::optional<std::string> shared_state(const plan::Plan& plan, Isolation isolation) {
  for (const auto& dependency : plan.dependencies)
    if (replays(dependency, plan::Replay::Unrecorded::record))
      return "they share the recording of " + dependency.name;
  if (isolation == Isolation::own_services) return shared_beside_own_services(plan);
  const bool moves_port = isolation == Isolation::own_port;
  // A service may take work from a queue too.
  if (plan.task.queue || (moves_port && plan.dependency_that(&protocols::Protocol::holds_queues)))
    return "they share a queue";
  if (moves_port ? !plan.task.http || !plan.agent->capture || !is_local(plan.task.http->url.address)
                 : plan.task.http.has_value())
    return "they share the agent's port";
  if (plan.task.reset) return "`reset` clears state that they share";
  if (plan.task.verify) return "`verify` reads state that they share";
  for (const auto& dependency : plan.dependencies)
    if (dependency.listen) return "they share the `listen` address of " + dependency.name;
  return std::nullopt;
}

}  // namespace squall::explore
