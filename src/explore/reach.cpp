#include "explore/reach.h"

#include <fmt/core.h>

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

std::optional<std::string> shared_state(const plan::Plan& plan) {
  if (plan.task.queue) return "they share a queue";
  if (plan.task.http) return "they share the agent's port";
  if (plan.task.reset) return "`reset` clears state that they share";
  if (plan.task.verify) return "`verify` reads state that they share";
  for (const auto& dependency : plan.dependencies) {
    if (dependency.listen) return "they share the `listen` address of " + dependency.name;
    if (replays(dependency, plan::Replay::Unrecorded::record))
      return "they share the recording of " + dependency.name;
  }
  return std::nullopt;
}

}  // namespace squall::explore
