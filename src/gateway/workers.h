#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "gateway/loop_thread.h"
#include "gateway/policy.h"
#include "relay/proxy.h"

namespace squall::gateway {

// The I/O threads. They share no connection; the first also accepts, and hands connections to the
// others in turn.
class Workers {
 public:
  explicit Workers(int count);
  ~Workers();

  LoopThread& acceptor() { return workers_.front().thread; }
  // On the acceptor's thread.
  void dispatch(const std::shared_ptr<const relay::Route>& route, Fd client);

  // Gives every thread the snapshot, and returns once all of them use it.
  void set_policy(const PolicySnapshot& snapshot);
  void post_to_each(const std::function<void(relay::Proxy&)>& work);
  bool any(const std::function<bool(relay::Proxy&)>& test);

 private:
  struct Worker {
    GatewayPolicy policy;
    std::optional<relay::Proxy> proxy;
    LoopThread thread{"squall-io"};
  };
  std::deque<Worker> workers_;
  std::size_t next_ = 0;
};

}  // namespace squall::gateway
