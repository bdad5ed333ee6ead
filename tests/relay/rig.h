#pragma once

#include <sys/socket.h>

#include <array>
#include <optional>
#include <system_error>

#include "net/listener.h"
#include "net/stream.h"
#include "protocols/protocol.h"
#include "relay/proxy.h"
#include "tasks/tracker.h"

namespace squall::relay::test {

inline constexpr std::string_view task_id = "sq-0123abcd-00001";

// The client or the server: it keeps whatever reaches it.
struct Peer : net::Stream::Owner {
  void on_data(net::Stream& /*from*/, std::string_view bytes) override { got += bytes; }
  void on_end(net::Stream& /*from*/, net::Stream::End how) override { end = how; }

  std::optional<net::Stream> stream;
  std::string got;
  std::optional<net::Stream::End> end;
};

// One connection through a real proxy, on one event loop. Every call belongs to one treated task.
class Rig final : tasks::CallPolicy {
 public:
  // A `process` is joined by socket pairs, as a stdio server is. The other uses loopback TCP.
  enum class Transport { tcp, process };

  Rig(const protocols::Protocol& protocol, Transport transport,
      std::vector<plan::Fault> faults = {})
      : dependency{.name = "dep", .protocol = &protocol} {
    experiment_.task.deadline = 60s;
    experiment_.faults = std::move(faults);
    for (auto& fault : experiment_.faults) fault.target.dependency = "dep";
    tracker = std::make_shared<tasks::Tracker>(
        tasks::TrackerSetup{experiment_, log_, redactor_, profile_});
    tracker->start(std::string(task_id), {.group = history::Group::treatment});
    transport == Transport::tcp ? connect() : start_process();
  }

  // The calls that follow belong to a new task.
  void next_task(history::Group group) {
    tracker->close_all();
    tracker->start("task-" + std::to_string(log_.events().size()), {.group = group});
  }

  void client_sends(std::string_view bytes) {
    client.stream->write(bytes);
    settle();
  }
  void server_sends(std::string_view bytes) {
    server_output().write(bytes);
    settle();
  }
  void server_closes() {
    server_output().finish();
    settle();
  }
  bool server_is_slowed() { return server_output().congested(); }

  // Handles what is ready, without waiting.
  void settle() {
    for (int turn = 0; turn < 3; ++turn) loop_.turn(0us);
  }
  template <class Condition>
  bool until(Condition holds, Duration most = 20s) {
    for (const auto end = monotonic_now() + most; !holds() && monotonic_now() < end;)
      loop_.turn(1ms);
    return holds();
  }
  // For showing that something does not happen.
  void wait(Duration time = 40ms) {
    until([] { return false; }, time);
  }

  template <class What>
  std::vector<What> seen() const {
    std::vector<What> found;
    for (const auto& event : log_.events())
      if (const auto* what = std::get_if<What>(&event.body)) found.push_back(*what);
    return found;
  }
  bool calls_end(std::size_t count) {
    return until([&] { return seen<history::CallEnd>().size() >= count; });
  }

 private:
  std::optional<std::size_t> interest(const plan::Dependency& /*dependency*/,
                                      const protocols::Head& /*request*/) override {
    return armed ? std::optional(limits::inspected_body_bytes) : std::nullopt;
  }
  bool selects(const plan::Dependency& /*dependency*/, const protocols::Head& /*request*/,
               std::string_view /*body*/) override {
    return true;
  }
  Watch watches(const plan::Dependency& /*dependency*/) override {
    return armed ? Watch::everything : Watch::nothing;
  }
  std::optional<tasks::CallHandle> begin(const plan::Dependency& called, protocols::Request request,
                                         const protocols::Head* /*head*/) override {
    const auto begun = armed ? tracker->begin(called, std::move(request)) : std::nullopt;
    if (!begun) return std::nullopt;
    return tasks::CallHandle(tracker, begun->call, action_for ? action_for() : begun->action);
  }
  bool delivers(const protocols::QueueCommand& /*receive*/) override { return delivering; }
  void unreachable(const plan::Dependency& /*dependency*/, const std::string& /*why*/) override {
    ++times_unreachable;
  }

  net::Stream& server_output() {
    until([&] { return server.stream.has_value(); });
    return (server_output_.stream ? server_output_ : server).stream.value();
  }

  void connect() {
    const auto url_of = [&](const net::Listener& listener) {
      return Url{.scheme = std::string(dependency.protocol->schemes.plain),
                 .address = net::local_address(listener.socket())};
    };
    upstream.emplace(loop_, net::listen_on({"127.0.0.1", 0}, "the server"), [this](Fd socket) {
      server.stream.emplace(loop_, server, std::move(socket), nullptr);
    });
    front_.emplace(loop_, net::listen_on({"127.0.0.1", 0}, "the proxy"),
                   [this](Fd socket) { proxy.serve(route, std::move(socket)); });
    dependency.upstream = url_of(*upstream);
    route = std::make_shared<Route>(dependency, url_of(*front_).address);
    client.stream.emplace(loop_, client, net::Destination::to(url_of(*front_)));
  }

  // Gives the peer one end of a new socket pair, and returns the other.
  Fd join(Peer& peer) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) != 0)
      throw std::system_error(errno, std::generic_category());
    peer.stream.emplace(loop_, peer, Fd(ends[0]), nullptr);
    return Fd(ends[1]);
  }

  void start_process() {
    dependency.command.emplace();
    proxy.serve(dependency, join(client), {join(server), join(server_output_), [this] {
                                             killed = true;
                                             server_output().finish();
                                           }});
  }

  // In the order in which they must be made.
  plan::Experiment experiment_;
  history::Log log_{monotonic_now};
  Redactor redactor_;
  tasks::AgentProfile profile_;
  net::Loop loop_;
  Peer server_output_;
  std::optional<net::Listener> front_;

 public:
  plan::Dependency dependency;
  std::shared_ptr<tasks::Tracker> tracker;
  std::shared_ptr<const Route> route;  // null for a process
  std::optional<net::Listener> upstream;
  Peer client;
  Peer server;
  Proxy proxy{loop_, *this};
  bool armed = true;
  bool delivering = true;
  std::function<faults::Action()> action_for;  // each followed call, in place of the faults'
  bool killed = false;
  int times_unreachable = 0;
};

}  // namespace squall::relay::test
