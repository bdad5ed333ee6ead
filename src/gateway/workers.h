#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "gateway/desk.h"
#include "gateway/loop_thread.h"
#include "proxy/proxy.h"

namespace squall::gateway {

// The I/O threads. They share no connection; the first also accepts, and deals connections out.
class Workers {
 public:
  explicit Workers(int count);
  ~Workers();

  LoopThread& acceptor() { return workers_.front().thread; }
  // On the acceptor's thread.
  void deal(const std::shared_ptr<const proxy::Route>& route, Fd client);

  // When this returns, every thread decides by it.
  void brief(const Briefing& briefing);
  void post_to_each(const std::function<void(proxy::Proxy&)>& work);
  bool any(const std::function<bool(proxy::Proxy&)>& test);

 private:
  struct Worker {
    Desk desk;
    std::optional<proxy::Proxy> proxy;
    LoopThread thread{"squall-io"};
  };
  std::deque<Worker> workers_;
  std::size_t next_ = 0;
};

}  // namespace squall::gateway
