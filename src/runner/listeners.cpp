#include "runner/listeners.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/limits.h"
#include "net/own_ports.h"
#include "protocols/http/call.h"
#include "runner/replay.h"

namespace squall::runner {

Listeners::Listeners(const plan::Plan& plan, net::Loop& loop)
    : loop_(loop), proxy_(loop, *this), stdio_servers_(plan, loop, *this) {
  net::remember_own_ports();
  std::vector<std::pair<plan::Dependency, Address>> served;
  std::vector<Fd> sockets;
  for (const auto& dependency : plan.dependencies) {
    if (dependency.command) continue;
    sockets.push_back(
        net::listen_on(dependency.listen.value_or(Address{"127.0.0.1", 0}), dependency.name));
    served.emplace_back(dependency, net::local_address(sockets.back().get()));
  }
  for (std::size_t i = 0; i < served.size(); ++i) {
    const auto& [dependency, address] = served[i];
    auto route = std::make_shared<relay::Route>(dependency, address);
    if (relay::takes_part_in_oauth(dependency)) route->relocation = relay::relocation_of(served);
    route->read_reply = [this, name = dependency.name](std::string_view text) {
      if (read_reply) read_reply(name, text);
    };
    if (dependency.replay)
      route->replayer =
          replayer_for(plan, *plan.dependency(dependency.name), [this](const history::Gap& gap) {
            if (tracker_) tracker_->note("", gap);
          });
    ports_.push_back({std::move(route), address});
    listen(ports_.back(), std::move(sockets[i]));
  }
  if (std::ranges::any_of(plan.dependencies, &plan::Dependency::intercept)) intercept(plan);
}

void Listeners::intercept(const plan::Plan& plan) {
  interception_.emplace(
      loop_, capture::AgentEnvironment{plan.agent ? plan.agent->env : plan::Pairs{}, plan.folder},
      std::bind_front(&Listeners::serve_intercepted, this));
  for (auto& one : ports_) {
    if (!one.route->dependency.intercept) continue;
    one.intercepted = interception_->forward_proxy.open(*one.route);
    // Calls that come by the dependency's own variable take the same way out.
    auto route = std::make_shared<relay::Route>(*one.route);
    route->destination = one.intercepted.front()->destination;
    one.route = std::move(route);
  }
}

// The forward proxy's port serves other hosts too, and cannot be closed. A reset before the first
// reply is the nearest thing: during a TLS handshake, clients take it for a failure to connect.
void Listeners::serve_intercepted(const std::shared_ptr<const relay::Route>& route, Fd client) {
  const auto& one = port(route->dependency.name);
  if (one.listener) return proxy_.serve(route, std::move(client));
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  setsockopt(client.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  // A copy, as this attempt may be the one that opens the port again.
  if (const auto counted = one.counted) counted();
}

void Listeners::listen(Port& port, Fd socket) {
  port.listener = std::make_shared<net::Listener>(
      loop_, std::move(socket),
      [this, &port](Fd client) { proxy_.serve(port.route, std::move(client)); });
}

Listeners::Port& Listeners::port(const std::string& dependency) {
  return *std::ranges::find_if(
      ports_, [&](const Port& one) { return one.route->dependency.name == dependency; });
}

const relay::Route& Listeners::route(const std::string& dependency) {
  return *port(dependency).route;
}

plan::Pairs Listeners::environment() const {
  auto variables = urls();
  if (!interception_) return variables;
  std::vector<Address> opened;
  std::vector<Address> own;
  for (const auto& one : ports_) {
    if (one.route->dependency.intercept) opened.push_back(one.route->dependency.upstream.address);
    own.push_back(one.route->url.address);
  }
  std::ranges::copy(interception_->variables(opened, own), std::back_inserter(variables));
  return variables;
}

plan::Pairs Listeners::urls() const {
  auto variables = stdio_servers_.environment();
  for (const auto& one : ports_)
    for (const auto& name : one.route->dependency.env)
      variables.emplace_back(name, one.route->url.text());
  return variables;
}

void Listeners::follow(std::shared_ptr<tasks::Tracker> tracker, const plan::Key& key,
                       std::function<void()> before_call) {
  tracker_ = std::move(tracker);
  key_ = key;
  before_call_ = std::move(before_call);
  unreachable_.clear();
}

void Listeners::unfollow() {
  tracker_.reset();
  before_call_ = {};
  read_reply = {};
}

bool Listeners::sees_refusals(const std::string& dependency) {
  auto& one = port(dependency);
  const auto& served = one.route->dependency;
  if (served.intercept && served.env.empty() && !served.listen) return true;
  if (!one.sees_refusals) one.sees_refusals = net::RefusedConnectionCounter::permitted(one.address);
  return *one.sees_refusals;
}

void Listeners::close_port(const std::string& dependency, std::function<void()> counted) {
  auto& one = port(dependency);
  if (!one.listener) return;
  if (sees_refusals(dependency)) {
    one.counted = counted;
    one.refused_connections =
        std::make_shared<net::RefusedConnectionCounter>(loop_, one.address, std::move(counted));
  }
  // A child that is being started shares the socket, so closing alone might leave it listening.
  shutdown(one.listener->socket(), SHUT_RDWR);
  one.listener.reset();
  one.reserved = net::reserve(one.address, dependency);
  proxy_.drain(one.route.get(), true);
  for (const auto& route : one.intercepted) proxy_.drain(route.get(), true);
}

void Listeners::open_port(const std::string& dependency) {
  auto& one = port(dependency);
  if (one.listener) return;
  if (one.refused_connections) one.refused_connections->stop();
  loop_.dispose(std::move(one.refused_connections));
  one.counted = {};
  listen(one, net::listen_on(one.address, dependency));
  one.reserved.close();
}

std::optional<std::size_t> Listeners::interest(const plan::Dependency& dependency,
                                               const protocols::Head& request) {
  // A host's other paths are opened with it, but are not the dependency.
  if (dependency.intercept && &dependency != &route(dependency.name).dependency &&
      !capture::is_under(request.target, dependency.upstream.path))
    return std::nullopt;
  return tracker_ ? std::optional(limits::inspected_body_bytes) : std::nullopt;
}

std::optional<tasks::CallHandle> Listeners::begin(const plan::Dependency& dependency,
                                                  protocols::Request request,
                                                  const protocols::Head* head) {
  if (!tracker_) return std::nullopt;
  before_call_();
  if (const auto key = head != nullptr ? protocols::task_key(*head, key_.header) : ""; !key.empty())
    request.key = key;
  const auto begun = tracker_->begin(dependency, std::move(request));
  if (!begun) return std::nullopt;
  return tasks::CallHandle(tracker_, begun->call, begun->action);
}

bool Listeners::delivers(const protocols::QueueCommand& command) {
  return !tracker_ || tracker_->foreign_work().delivers(command);
}

bool Listeners::hands_over(const plan::Dependency& broker, const protocols::QueueCommand& receive,
                           const std::vector<protocols::Message>& messages, bool can_withhold) {
  return !tracker_ || tracker_->hands_over(broker.name, receive, messages, can_withhold);
}

void Listeners::unreachable(const plan::Dependency& dependency, const std::string& why) {
  const auto cause =
      interception_ ? interception_->forward_proxy.turned_away(dependency.upstream.address) : "";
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
