#include "runner/agent_proxy.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"
#include "net/own_ports.h"
#include "process/call_filter.h"
#include "protocols/http/call.h"
#include "relay/signer.h"
#include "runner/replay.h"

namespace squall::runner {
namespace {

capture::Means means_of(const plan::Plan& plan) {
  const auto& all = plan.dependencies;
  const bool wanted = plan.agent && plan.agent->capture;
  const auto obstacle = wanted ? process::why_calls_cannot_be_filtered() : std::nullopt;
  // Its calls would go unseen, and a verdict would leave them out.
  if (const auto unseen = std::ranges::find_if(all, &plan::Dependency::needs_capture);
      obstacle && unseen != all.end())
    throw RunError(
        "only `agent.capture` leads the agent's calls to {0} through squall, and it does not work "
        "here: {1}. Give {0} an `env`, or `intercept: true` if its client obeys HTTPS_PROXY",
        unseen->name, *obstacle);
  const bool intercepts = std::ranges::any_of(all, &plan::Dependency::intercept);
  return {.proxy_variables = intercepts,
          .sockets = wanted && !obstacle,
          .needs_trust = intercepts || std::ranges::any_of(all, [](const plan::Dependency& one) {
                           return (one.protocol->over_http && one.upstream.tls()) ||
                                  one.protocol->negotiated_tls != nullptr;
                         })};
}

}  // namespace

AgentProxy::AgentProxy(const plan::Plan& plan, net::Loop& loop)
    : plan_(plan),
      ports_(loop, *this, std::bind_front(&AgentProxy::configure, this)),
      stdio_servers_(plan, loop, ports_.proxy(), stand_ins_) {
  net::remember_own_ports();
  for (const auto& dependency : plan.dependencies)
    if (!dependency.is_local()) ports_.add(dependency);
  const auto means = means_of(plan);
  if (means.proxy_variables || means.sockets)
    ports_.intercept({plan.agent ? plan.agent->env : plan::Pairs{}, plan.folder}, means);
  if (means.sockets) capture_.emplace(loop, ports_);
  // A certificate or a recording that cannot be used is reported now, before the agent starts.
  for (const auto& [dependency, address] : ports_.served()) ports_.route(dependency.name);
}

void AgentProxy::configure(relay::Route& route) {
  const auto& dependency = *plan_.dependency(route.dependency.name);
  if (dependency.protocol->has_discovery()) {
    auto served = ports_.served();
    // The agent reaches those at their own addresses, which its documents must go on naming.
    if (capture_) std::erase_if(served, [](const auto& one) { return one.first.needs_capture(); });
    route.relocation = relay::relocation_of(served);
  }
  route.keyring = std::make_shared<relay::Keyring>(plan_.agent ? plan_.agent->env : plan::Pairs{},
                                                   plan_.folder + "/.env");
  route.read_reply = [this, &dependency](std::string_view text) {
    if (read_reply) read_reply(dependency.name, text);
  };
  if (dependency.replay)
    route.replayer = replayer_for(plan_, dependency, [this](const history::Gap& gap) {
      if (tracker_) tracker_->note("", gap);
    });
}

plan::Pairs AgentProxy::environment() const {
  std::vector<Address> intercepted;
  for (const auto& dependency : plan_.dependencies)
    if (dependency.intercept) intercepted.push_back(dependency.upstream.address);
  auto variables = stdio_servers_.environment();
  std::ranges::copy(ports_.url_variables(), std::back_inserter(variables));
  std::ranges::copy(ports_.proxy_variables(intercepted), std::back_inserter(variables));
  return variables;
}

void AgentProxy::follow(std::shared_ptr<tasks::Tracker> tracker, const plan::Key& key,
                        std::function<void()> before_call) {
  tracker_ = std::move(tracker);
  key_ = key;
  before_call_ = std::move(before_call);
  unreachable_.clear();
}

void AgentProxy::unfollow() {
  tracker_.reset();
  before_call_ = {};
  read_reply = {};
}

std::optional<std::size_t> AgentProxy::interest(const plan::Dependency& dependency,
                                                const protocols::Head& request) {
  // The forward proxy decrypts a whole host, of which only some paths are the dependency.
  if (!dependency.command && &dependency != &ports_.route(dependency.name).dependency &&
      !capture::is_under(request.target, dependency.upstream.path))
    return std::nullopt;
  return tracker_ ? std::optional(limits::inspected_body_bytes) : std::nullopt;
}

std::optional<tasks::CallHandle> AgentProxy::begin(const plan::Dependency& dependency,
                                                   protocols::Request request,
                                                   const protocols::Head* head) {
  if (!tracker_) return std::nullopt;
  before_call_();
  if (on_request) on_request(dependency, request, head);
  if (const auto key = head != nullptr ? protocols::task_key(*head, key_.header) : ""; !key.empty())
    request.key = key;
  const auto begun = tracker_->begin(dependency, std::move(request));
  if (!begun) return std::nullopt;
  tasks::CallHandle handle(tracker_, begun->call, begun->action);
  handle.idles = begun->idles;
  return handle;
}

bool AgentProxy::delivers(const protocols::QueueCommand& command) {
  return !tracker_ || tracker_->foreign_work().delivers(command);
}

bool AgentProxy::hands_over(const plan::Dependency& broker, const protocols::QueueCommand& receive,
                            const std::vector<protocols::Message>& messages, bool can_withhold) {
  return !tracker_ || tracker_->hands_over(broker.name, receive, messages, can_withhold);
}

bool AgentProxy::withholds(const protocols::Message& message) {
  return tracker_ && tracker_->withholds(message);
}

protocols::Substitute AgentProxy::substitute(const protocols::Message& message) {
  return tracker_ ? tracker_->substitute(message) : protocols::Substitute{};
}

void AgentProxy::unreachable(const plan::Dependency& dependency, const std::string& why) {
  const auto* interception = ports_.interception();
  const auto cause = interception != nullptr
                         ? interception->forward_proxy.refusal_for(dependency.upstream.address)
                         : "";
  // The call itself saw only a handshake that failed.
  if (tracker_ && !cause.empty() && !unreachable_.contains(dependency.name))
    tracker_->note("",
                   history::Gap{fmt::format("squall cannot reach {} {}", dependency.name, cause),
                                "Correct HTTPS_PROXY, or add the host to NO_PROXY."});
  unreachable_[dependency.name] = {
      fmt::format("squall cannot reach the upstream of {}, {}: {}", dependency.name,
                  dependency.upstream.address.text(), why),
      "Start it (an entry of `services` can), or correct its `upstream`."};
}

}  // namespace squall::runner
