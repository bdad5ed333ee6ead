#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>

#include "capture/interception.h"
#include "net/listener.h"
#include "net/refused_connections.h"
#include "relay/proxy.h"
#include "runner/stdio_servers.h"
#include "tasks/tracker.h"

namespace squall::runner {

// The proxy as the agent meets it: a port for each dependency, and the current trial behind them.
class Listeners final : tasks::CallPolicy {
 public:
  // Throws RunError for a busy port.
  Listeners(const plan::Plan& plan, net::Loop& loop);

  // The variables that send the agent's calls here.
  plan::Pairs environment() const;
  // Those of them that hold a dependency's URL.
  plan::Pairs urls() const;
  const relay::Route& route(const std::string& dependency);

  // `before_call` takes in what the agent has printed, so that lines and calls keep their order.
  void follow(std::shared_ptr<tasks::Tracker> tracker, const plan::Key& key,
              std::function<void()> before_call);
  void unfollow();
  // Until then, this reads each reply before the agent does.
  std::function<void(const std::string& dependency, std::string_view text)> read_reply;
  // The upstreams that could not be reached since follow(), and why.
  const std::map<std::string, history::Gap>& unreachable() const { return unreachable_; }

  // Has each of the route's connections look again at what the trial allows.
  void review(const relay::Route& route) { proxy_.review(&route); }

  bool sees_refusals(const std::string& dependency);
  // Closes the port, so that connections are really refused.
  void close_port(const std::string& dependency, std::function<void()> counted);
  void open_port(const std::string& dependency);

 private:
  struct Port {
    std::shared_ptr<const relay::Route> route;
    Address address;
    std::shared_ptr<net::Listener> listener;
    Fd reserved;
    std::shared_ptr<net::RefusedConnectionCounter> refused_connections;
    std::optional<bool> sees_refusals;
    capture::ForwardProxy::Routes intercepted;
    std::function<void()> counted;
  };
  Port& port(const std::string& dependency);
  void listen(Port& port, Fd socket);
  void intercept(const plan::Plan& plan);
  void serve_intercepted(const std::shared_ptr<const relay::Route>& route, Fd client);

  std::optional<std::size_t> interest(const plan::Dependency& dependency,
                                      const protocols::Head& request) override;
  bool selects(const plan::Dependency& /*dependency*/, const protocols::Head& /*request*/,
               std::string_view /*body*/) override {
    return true;
  }
  Watch watches(const plan::Dependency& /*dependency*/) override { return Watch::everything; }
  std::optional<tasks::CallHandle> begin(const plan::Dependency& dependency,
                                         protocols::Request request,
                                         const protocols::Head* head) override;
  bool delivers(const protocols::QueueCommand& command) override;
  bool hands_over(const plan::Dependency& broker, const protocols::QueueCommand& receive,
                  const std::vector<protocols::Message>& messages, bool can_withhold) override;
  void unreachable(const plan::Dependency& dependency, const std::string& why) override;

  net::Loop& loop_;
  std::shared_ptr<tasks::Tracker> tracker_;
  plan::Key key_;
  std::function<void()> before_call_;
  std::map<std::string, history::Gap> unreachable_;
  relay::Proxy proxy_;
  std::list<Port> ports_;
  StdioServers stdio_servers_;
  std::optional<capture::Interception> interception_;
};

}  // namespace squall::runner
