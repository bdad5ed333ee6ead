#include "gateway/doors.h"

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

std::vector<plan::Dependency> served_by(const plan::Plan& plan) {
  auto served = plan.dependencies;
  std::erase_if(served, [](const auto& dependency) { return dependency.command.has_value(); });
  if (const auto& entry = plan.task.http; entry && entry->listen)
    served.push_back({.name = std::string(tasks::entry_name),
                      .upstream = {.scheme = entry->url.scheme, .address = entry->url.address},
                      .listen = entry->listen,
                      .tls = entry->tls});
  return served;
}

bool same_way(const plan::Dependency& was, const plan::Dependency& now) {
  return was.protocol == now.protocol && was.upstream.text() == now.upstream.text() &&
         was.listen == now.listen && was.ca == now.ca && was.tls.has_value() == now.tls.has_value();
}

}  // namespace

Doors::Doors(Workers& workers) : workers_(workers), most_connections_(room_for_clients()) {}

Doors::~Doors() {
  workers_.acceptor().call([&] { doors_.clear(); });
}

std::shared_ptr<const proxy::Route> Doors::route_for(const plan::Dependency& dependency,
                                                     const wire::Relocation& relocation) {
  const auto& traffic = traffic_[dependency.name];
  // Only an MCP client needs it, as it refuses a server whose metadata names another address.
  const bool relocates = relocation.of_issuer && proxy::takes_part_in_oauth(dependency);
  // Certificates may have been renewed under the same names.
  if (traffic.route && same_way(traffic.route->dependency, dependency) && !dependency.tls &&
      dependency.ca.empty() && !relocates && !traffic.route->relocation)
    return traffic.route;
  auto route = std::make_shared<proxy::Route>(dependency, *dependency.listen, traffic.counters);
  if (relocates) route->relocation = relocation;
  return route;
}

void Doors::open(const plan::Plan& plan, Sockets& sockets) {
  std::vector<std::shared_ptr<Door>> doors;
  std::vector<std::shared_ptr<const proxy::Route>> routes;
  std::vector<std::pair<plan::Dependency, Address>> served;
  for (auto& dependency : served_by(plan)) {
    dependency.intercept = false;
    served.emplace_back(dependency, *dependency.listen);
  }
  const auto relocation = proxy::relocation_of(served);
  for (const auto& [dependency, place] : served) {
    routes.push_back(route_for(dependency, relocation));
    const auto& address = *dependency.listen;
    const auto known =
        std::ranges::find_if(doors_, [&](const auto& door) { return door->address == address; });
    doors.push_back(known != doors_.end() ? *known : std::make_shared<Door>());
    if (known != doors_.end()) continue;
    doors.back()->address = address;
    doors.back()->socket = sockets.listen(address, dependency.name);
  }
  workers_.acceptor().call([&] {
    counters_.clear();
    for (const auto& [name, traffic] : traffic_) counters_.push_back(traffic.counters);
    for (std::size_t i = 0; i < doors.size(); ++i) {
      auto* door = doors[i].get();
      door->route = routes[i];
      if (door->listener) continue;
      door->listener.emplace(
          workers_.acceptor().loop(), std::move(door->socket),
          [this, door](Fd client) { workers_.deal(door->route, std::move(client)); },
          [this] { return has_room(); });
    }
    doors_ = std::move(doors);
  });
  for (auto& [name, traffic] : traffic_)
    if (const auto old = std::exchange(traffic.route, nullptr);
        old && std::ranges::none_of(routes, [&](const auto& route) {
          return same_way(old->dependency, route->dependency);
        }))
      workers_.post_to_each([old](proxy::Proxy& proxy) { proxy.drain(old.get(), false); });
  for (const auto& route : routes) traffic_[route->dependency.name].route = route;
}

void Doors::close_if(const std::function<bool(const proxy::Route&)>& chosen) {
  workers_.acceptor().call([&] {
    std::erase_if(doors_, [&](const auto& door) {
      if (!chosen(*door->route)) return false;
      // Connections in the kernel's queue would be reset if nobody else has the socket.
      door->listener->accept_waiting(limits::last_accepted);
      return true;
    });
  });
}

void Doors::close_entry() {
  close_if([](const proxy::Route& route) { return route.dependency.name == tasks::entry_name; });
  if (const auto entry = traffic_.find(std::string(tasks::entry_name));
      entry != traffic_.end() && entry->second.route)
    workers_.post_to_each(
        [route = entry->second.route](proxy::Proxy& proxy) { proxy.drain(route.get(), false); });
}

bool Doors::entry_busy() {
  const auto entry = traffic_.find(std::string(tasks::entry_name));
  return entry != traffic_.end() && entry->second.counters->connections > 0;
}

void Doors::close() {
  close_if([](const proxy::Route& /*route*/) { return true; });
  workers_.post_to_each([](proxy::Proxy& proxy) { proxy.drain(nullptr, false); });
}

bool Doors::has_room() {
  if (connections() < most_connections_) return true;
  workers_.post_to_each([](proxy::Proxy& proxy) { proxy.make_room(); });
  return false;
}

std::vector<int> Doors::sockets() const {
  std::vector<int> sockets;
  sockets.reserve(doors_.size());
  for (const auto& door : doors_) sockets.push_back(door->listener->socket());
  return sockets;
}

std::int64_t Doors::connections() const {
  std::int64_t total = 0;
  for (const auto& counters : counters_) total += counters->connections;
  return total;
}

void Doors::sample() {
  for (auto& [name, traffic] : traffic_) {
    traffic.seconds.push_back(traffic.counters->health());
    if (std::ssize(traffic.seconds) > limits::health_baseline.count()) traffic.seconds.pop_front();
    const std::uint64_t total = traffic.counters->unreachable;
    const auto fresh = total - std::exchange(traffic.reported_unreachable, total);
    if (fresh == 0) continue;
    const std::lock_guard lock(traffic.sightings->mutex);
    log(Level::warning, "upstream-unreachable",
        {{"dependency", name},
         {"calls", std::to_string(fresh)},
         {"reason", traffic.sightings->unreachable}});
  }
  if (connections() >= most_connections_)
    log(Level::warning, "connections-full",
        {{"limit", std::to_string(most_connections_)}, {"cure", "raise the limit on open files"}});
}

}  // namespace squall::gateway
