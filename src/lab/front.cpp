#include "lab/front.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/limits.h"
#include "lab/replay.h"
#include "proxy/own_ports.h"
#include "wire/http_call.h"

namespace squall::lab {

Front::Front(const plan::Plan& plan, proxy::Loop& loop)
    : loop_(loop), proxy_(loop, *this), stand_ins_(plan, loop, *this) {
  proxy::remember_own_ports();
  std::vector<std::pair<plan::Dependency, Address>> served;
  std::vector<Fd> sockets;
  for (const auto& dependency : plan.dependencies) {
    if (dependency.command) continue;
    sockets.push_back(
        proxy::listen_on(dependency.listen.value_or(Address{"127.0.0.1", 0}), dependency.name));
    served.emplace_back(dependency, proxy::local_address(sockets.back().get()));
  }
  for (std::size_t i = 0; i < served.size(); ++i) {
    const auto& [dependency, address] = served[i];
    auto route = std::make_shared<proxy::Route>(dependency, address);
    if (proxy::takes_part_in_oauth(dependency)) route->relocation = proxy::relocation_of(served);
    route->read_reply = [this, name = dependency.name](std::string_view text) {
      if (read_reply) read_reply(name, text);
    };
    if (dependency.replay)
      route->replayer =
          replayer_for(plan, *plan.dependency(dependency.name), [this](const history::Gap& gap) {
            if (tracker_) tracker_->note("", gap);
          });
    doors_.push_back({std::move(route), address});
    listen(doors_.back(), std::move(sockets[i]));
  }
  if (std::ranges::any_of(plan.dependencies, &plan::Dependency::intercept)) intercept(plan);
}

void Front::intercept(const plan::Plan& plan) {
  interception_.emplace(loop_,
                        Surroundings{plan.agent ? plan.agent->env : plan::Pairs{}, plan.folder},
                        std::bind_front(&Front::serve_intercepted, this));
  for (auto& one : doors_) {
    if (!one.route->dependency.intercept) continue;
    one.intercepted = interception_->board.open(*one.route);
    // Calls that come by the dependency's own variable take the same way out.
    auto route = std::make_shared<proxy::Route>(*one.route);
    route->destination = one.intercepted.front()->destination;
    one.route = std::move(route);
  }
}

// The forward proxy's port serves other hosts too, and cannot be closed. A reset before the first
// reply is the nearest thing: during a TLS handshake, clients take it for a failure to connect.
void Front::serve_intercepted(const std::shared_ptr<const proxy::Route>& route, Fd client) {
  const auto& one = door(route->dependency.name);
  if (one.listener) return proxy_.serve(route, std::move(client));
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  setsockopt(client.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  // A copy, as this attempt may be the one that opens the port again.
  if (const auto knocked = one.knocked) knocked();
}

void Front::listen(Door& door, Fd socket) {
  door.listener = std::make_shared<proxy::Listener>(
      loop_, std::move(socket),
      [this, &door](Fd client) { proxy_.serve(door.route, std::move(client)); });
}

Front::Door& Front::door(const std::string& dependency) {
  return *std::ranges::find_if(
      doors_, [&](const Door& one) { return one.route->dependency.name == dependency; });
}

const proxy::Route& Front::route(const std::string& dependency) { return *door(dependency).route; }

plan::Pairs Front::environment() const {
  auto variables = urls();
  if (!interception_) return variables;
  std::vector<Address> opened;
  std::vector<Address> own;
  for (const auto& one : doors_) {
    if (one.route->dependency.intercept) opened.push_back(one.route->dependency.upstream.address);
    own.push_back(one.route->url.address);
  }
  std::ranges::copy(interception_->variables(opened, own), std::back_inserter(variables));
  return variables;
}

plan::Pairs Front::urls() const {
  auto variables = stand_ins_.environment();
  for (const auto& one : doors_)
    for (const auto& name : one.route->dependency.env)
      variables.emplace_back(name, one.route->url.text());
  return variables;
}

void Front::follow(std::shared_ptr<tasks::Tracker> tracker, const plan::Key& key,
                   std::function<void()> before_call) {
  tracker_ = std::move(tracker);
  key_ = key;
  before_call_ = std::move(before_call);
  unreachable_.clear();
}

void Front::unfollow() {
  tracker_.reset();
  before_call_ = {};
  read_reply = {};
}

bool Front::sees_refusals(const std::string& dependency) {
  auto& one = door(dependency);
  const auto& served = one.route->dependency;
  if (served.intercept && served.env.empty() && !served.listen) return true;
  if (!one.sees_refusals) one.sees_refusals = proxy::Knocks::permitted(one.address);
  return *one.sees_refusals;
}

void Front::close_port(const std::string& dependency, std::function<void()> knocked) {
  auto& one = door(dependency);
  if (!one.listener) return;
  if (sees_refusals(dependency)) {
    one.knocked = knocked;
    one.knocks = std::make_shared<proxy::Knocks>(loop_, one.address, std::move(knocked));
  }
  // A child that is being started shares the socket, so closing alone might leave it listening.
  shutdown(one.listener->socket(), SHUT_RDWR);
  one.listener.reset();
  one.reserved = proxy::reserve(one.address, dependency);
  proxy_.drain(one.route.get(), true);
  for (const auto& route : one.intercepted) proxy_.drain(route.get(), true);
}

void Front::open_port(const std::string& dependency) {
  auto& one = door(dependency);
  if (one.listener) return;
  if (one.knocks) one.knocks->stop();
  loop_.dispose(std::move(one.knocks));
  one.knocked = {};
  listen(one, proxy::listen_on(one.address, dependency));
  one.reserved.close();
}

std::optional<std::size_t> Front::interest(const plan::Dependency& dependency,
                                           const wire::Head& request) {
  // A host's other paths are opened with it, but are not the dependency.
  if (dependency.intercept && &dependency != &route(dependency.name).dependency &&
      !proxy::is_under(request.target, dependency.upstream.path))
    return std::nullopt;
  return tracker_ ? std::optional(limits::inspected_body_bytes) : std::nullopt;
}

std::optional<tasks::Ticket> Front::begin(const plan::Dependency& dependency, wire::Request request,
                                          const wire::Head* head) {
  if (!tracker_) return std::nullopt;
  before_call_();
  if (const auto key = head != nullptr ? wire::task_key(*head, key_.header) : ""; !key.empty())
    request.key = key;
  const auto begun = tracker_->begin(dependency, std::move(request));
  if (!begun) return std::nullopt;
  return tasks::Ticket(tracker_, begun->call, begun->action);
}

bool Front::delivers(const wire::QueueCommand& command) {
  return !tracker_ || tracker_->foreign_work().delivers(command);
}

bool Front::hands_over(const plan::Dependency& broker, const wire::QueueCommand& receive,
                       const std::vector<wire::Message>& messages, bool can_withhold) {
  return !tracker_ || tracker_->hands_over(broker.name, receive, messages, can_withhold);
}

void Front::unreachable(const plan::Dependency& dependency, const std::string& why) {
  const auto cause =
      interception_ ? interception_->board.turned_away(dependency.upstream.address) : "";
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

}  // namespace squall::lab
