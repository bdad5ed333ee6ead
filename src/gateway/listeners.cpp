#include "gateway/listeners.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>

#include "gateway/log.h"

namespace squall::gateway {
namespace {

// Each client may need a second descriptor for its upstream, and must never find there is none.
std::int64_t room_for_clients() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max = std::min<rlim_t>(files.rlim_max, 1 << 20);
  setrlimit(RLIMIT_NOFILE, &files);
  // In a process with threads, each doubling of the table of descriptors stalls the thread that
  // causes it for some 10 ms. One high descriptor makes the kernel grow it now.
  const Fd high(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC,
                      static_cast<int>(std::min<rlim_t>(files.rlim_cur, 1 << 16) - 1)));
  const auto spare = std::min<rlim_t>(limits::spare_descriptors, files.rlim_cur / 2);
  return static_cast<std::int64_t>((files.rlim_cur - spare) / 2);
}

}  // namespace

Listeners::Listeners(Workers& workers) : workers_(workers), most_connections_(room_for_clients()) {}

Listeners::~Listeners() {
  workers_.acceptor().call([&] { listeners_.clear(); });
}

InUse Listeners::in_use() const {
  InUse in_use;
  for (const auto& [name, traffic] : traffic_) {
    in_use.counters[name] = traffic.counters;
    if (traffic.route) in_use.routes[name] = traffic.route;
  }
  for (const auto& port : listeners_) in_use.listening.push_back(port->address);
  return in_use;
}

// A task that began longer ago than its deadline is no longer under way.
void Listeners::keep_keys_for(const plan::Plan& plan) {
  Duration longest{};
  for (const auto& experiment : plan.experiments)
    if (experiment.blast_radius && experiment.blast_radius->percent)
      longest = std::max(longest, experiment.task.deadline);
  if (longest > (recent_keys_ ? recent_keys_->lifetime() : 0us))
    recent_keys_ = std::make_shared<blast::RecentKeys>(longest);
}

void Listeners::open(Routing& routing) {
  agents_ = routing.agents;
  keep_keys_for(*routing.plan);
  std::vector<std::shared_ptr<Port>> listeners;
  std::vector<std::shared_ptr<const relay::Route>> routes;
  for (auto& [route, socket] : routing.served) {
    routes.push_back(route);
    auto& traffic = traffic_[route->dependency.name];
    traffic.counters = route->counters;
    traffic.to_broker = !route->protocol().over_http || route->protocol().holds_queues;
    const auto& address = *route->dependency.listen;
    const auto known = std::ranges::find_if(
        listeners_, [&](const auto& port) { return port->address == address; });
    listeners.push_back(known != listeners_.end() ? *known : std::make_shared<Port>());
    if (known != listeners_.end()) continue;
    listeners.back()->address = address;
    listeners.back()->socket = std::move(socket);
  }
  workers_.acceptor().call([&] {
    counters_.clear();
    for (const auto& [name, traffic] : traffic_) counters_.push_back(traffic.counters);
    for (std::size_t i = 0; i < listeners.size(); ++i) listeners[i]->route = routes[i];
    listeners_ = std::move(listeners);
  });
  for (auto& [name, traffic] : traffic_)
    if (const auto old = std::exchange(traffic.route, nullptr);
        old && std::ranges::none_of(routes, [&](const auto& route) {
          return same_connection_settings(old->dependency, route->dependency);
        }))
      workers_.post_to_each([old](relay::Proxy& proxy) { proxy.drain(old.get(), false); });
  for (const auto& route : routes) traffic_[route->dependency.name].route = route;
}

void Listeners::start_accepting() {
  workers_.acceptor().call([&] {
    for (const auto& each : listeners_) {
      auto* port = each.get();
      if (port->listener) continue;
      port->listener.emplace(
          workers_.acceptor().loop(), std::move(port->socket),
          [this, port](Fd client) { workers_.dispatch(port->route, std::move(client)); },
          [this] { return has_room(); });
    }
  });
}

void Listeners::close_if(const std::function<bool(const relay::Route&)>& chosen) {
  workers_.acceptor().call([&] {
    std::erase_if(listeners_, [&](const auto& port) {
      if (!chosen(*port->route)) return false;
      // Connections in the kernel's queue would be reset if nobody else has the socket.
      port->listener->accept_waiting(limits::last_accepted);
      return true;
    });
  });
}

void Listeners::retire() {
  for (const auto& [name, traffic] : traffic_)
    if (traffic.route) *traffic.route->retiring = true;
}

void Listeners::close_entry() {
  close_if([](const relay::Route& route) { return route.dependency.name == tasks::entry_name; });
  if (const auto entry = traffic_.find(std::string(tasks::entry_name));
      entry != traffic_.end() && entry->second.route)
    workers_.post_to_each(
        [route = entry->second.route](relay::Proxy& proxy) { proxy.drain(route.get(), false); });
}

bool Listeners::entry_busy() {
  const auto entry = traffic_.find(std::string(tasks::entry_name));
  return entry != traffic_.end() && entry->second.counters->connections > 0;
}

void Listeners::close() {
  close_if([](const relay::Route& /*route*/) { return true; });
  workers_.post_to_each([](relay::Proxy& proxy) { proxy.drain_http(); });
}

void Listeners::drain_brokers() {
  workers_.post_to_each([](relay::Proxy& proxy) { proxy.drain(nullptr, false); });
}

bool Listeners::has_room() {
  if (connections() < most_connections_) return true;
  workers_.post_to_each([](relay::Proxy& proxy) { proxy.make_room(); });
  return false;
}

std::vector<int> Listeners::sockets() const {
  std::vector<int> sockets;
  sockets.reserve(listeners_.size());
  for (const auto& port : listeners_) sockets.push_back(port->listener->socket());
  return sockets;
}

std::int64_t Listeners::connections() const {
  std::int64_t total = 0;
  for (const auto& counters : counters_) total += counters->connections;
  return total;
}

void Listeners::sample() {
  for (auto& [name, traffic] : traffic_) {
    traffic.seconds.push_back(traffic.health());
    if (std::ssize(traffic.seconds) > limits::health_baseline.count()) traffic.seconds.pop_front();
    const std::uint64_t total = traffic.counters->unreachable;
    const auto fresh = total - std::exchange(traffic.reported_unreachable, total);
    if (fresh == 0) continue;
    const std::lock_guard lock(traffic.observed_traffic->mutex);
    log(Level::warning, "upstream-unreachable",
        {{"dependency", name},
         {"calls", std::to_string(fresh)},
         {"reason", traffic.observed_traffic->unreachable}});
  }
  if (connections() >= most_connections_)
    log(Level::warning, "connections-full",
        {{"limit", std::to_string(most_connections_)}, {"cure", "raise the limit on open files"}});
}

}  // namespace squall::gateway
