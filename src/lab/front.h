#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>

#include "lab/interception.h"
#include "lab/stand_ins.h"
#include "proxy/knocks.h"
#include "proxy/listener.h"
#include "proxy/proxy.h"
#include "tasks/tracker.h"

namespace squall::lab {

// The proxy as the agent meets it: a port for each dependency, and the current trial behind them.
class Front final : tasks::Desk {
 public:
  // Throws RunError for a busy port.
  Front(const plan::Plan& plan, proxy::Loop& loop);

  // The variables that send the agent's calls here.
  plan::Pairs environment() const;
  // Those of them that hold a dependency's URL.
  plan::Pairs urls() const;
  const proxy::Route& route(const std::string& dependency);

  // `before_call` takes in what the agent has printed, so that lines and calls keep their order.
  void follow(std::shared_ptr<tasks::Tracker> tracker, const plan::Key& key,
              std::function<void()> before_call);
  void unfollow();
  // Until then, this reads each reply before the agent does.
  std::function<void(const std::string& dependency, std::string_view text)> read_reply;
  // The upstreams that could not be reached since follow(), and why.
  const std::map<std::string, history::Gap>& unreachable() const { return unreachable_; }

  // Has each of the route's connections look again at what the trial allows.
  void review(const proxy::Route& route) { proxy_.review(&route); }

  bool sees_refusals(const std::string& dependency);
  // Closes the port, so that connections are really refused.
  void close_port(const std::string& dependency, std::function<void()> knocked);
  void open_port(const std::string& dependency);

 private:
  struct Door {
    std::shared_ptr<const proxy::Route> route;
    Address address;
    std::shared_ptr<proxy::Listener> listener;
    Fd reserved;
    std::shared_ptr<proxy::Knocks> knocks;
    std::optional<bool> sees_refusals;
    proxy::Switchboard::Routes intercepted;
    std::function<void()> knocked;
  };
  Door& door(const std::string& dependency);
  void listen(Door& door, Fd socket);
  void intercept(const plan::Plan& plan);
  void serve_intercepted(const std::shared_ptr<const proxy::Route>& route, Fd client);

  std::optional<std::size_t> interest(const plan::Dependency& dependency,
                                      const wire::Head& request) override;
  bool selects(const plan::Dependency& /*dependency*/, const wire::Head& /*request*/,
               std::string_view /*body*/) override {
    return true;
  }
  Watch watches(const plan::Dependency& /*dependency*/) override { return Watch::everything; }
  std::optional<tasks::Ticket> begin(const plan::Dependency& dependency, wire::Request request,
                                     const wire::Head* head) override;
  bool delivers(const wire::QueueCommand& command) override;
  bool hands_over(const plan::Dependency& broker, const wire::QueueCommand& receive,
                  const std::vector<wire::Message>& messages, bool can_withhold) override;
  void unreachable(const plan::Dependency& dependency, const std::string& why) override;

  proxy::Loop& loop_;
  std::shared_ptr<tasks::Tracker> tracker_;
  plan::Key key_;
  std::function<void()> before_call_;
  std::map<std::string, history::Gap> unreachable_;
  proxy::Proxy proxy_;
  std::list<Door> doors_;
  StandIns stand_ins_;
  std::optional<Interception> interception_;
};

}  // namespace squall::lab
