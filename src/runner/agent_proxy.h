#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "capture/socket_capture.h"
#include "runner/stdio_servers.h"
#include "tasks/tracker.h"

namespace squall::runner {

// The proxy that the agent calls during a run. It reports every call to the current trial's
// tracker.
class AgentProxy final : tasks::CallPolicy {
 public:
  // Throws RunError for a busy port.
  AgentProxy(const plan::Plan& plan, net::Loop& loop);

  // The variables that send the agent's calls here.
  plan::Pairs environment() const;
  // Null if the agent's sockets are not captured.
  capture::SocketCapture* capture() { return capture_ ? &*capture_ : nullptr; }
  StdioServers& stdio_servers() { return stdio_servers_; }
  process::StandIns& stand_ins() { return stand_ins_; }
  capture::Ports& ports() { return ports_; }

  // Reports calls to this tracker. `before_call` reads the agent's pending output, so that lines
  // and calls are recorded in their real order.
  void follow(std::shared_ptr<tasks::Tracker> tracker, const plan::Key& key,
              std::function<void()> before_call);
  void unfollow();
  // Until unfollow(), this reads each reply before the agent does.
  std::function<void(const std::string& dependency, std::string_view text)> read_reply;
  // Told of each request, in every trial. `head` is null if it is not HTTP.
  std::function<void(const plan::Dependency&, const protocols::Request&,
                     const protocols::Head* head)>
      on_request;
  // The upstreams that could not be reached since follow(), and why.
  const std::map<std::string, history::Gap>& unreachable() const { return unreachable_; }

 private:
  void configure(relay::Route& route);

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
  bool withholds(const protocols::Message& message) override;
  protocols::Substitute substitute(const protocols::Message& message) override;
  void unreachable(const plan::Dependency& dependency, const std::string& why) override;

  const plan::Plan& plan_;
  std::shared_ptr<tasks::Tracker> tracker_;
  plan::Key key_;
  std::function<void()> before_call_;
  std::map<std::string, history::Gap> unreachable_;
  capture::Ports ports_;
  std::optional<capture::SocketCapture> capture_;
  process::StandIns stand_ins_;
  StdioServers stdio_servers_;
};

}  // namespace squall::runner
