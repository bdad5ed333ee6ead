#include "gateway/workers.h"

namespace squall::gateway {

Workers::Workers(int count) : workers_(static_cast<std::size_t>(count)) {
  for (auto& worker : workers_)
    worker.thread.call([&] { worker.proxy.emplace(worker.thread.loop(), worker.policy); });
}

Workers::~Workers() {
  for (auto& worker : workers_) worker.thread.call([&] { worker.proxy.reset(); });
}

void Workers::dispatch(const std::shared_ptr<const relay::Route>& route, Fd client) {
  auto& worker = workers_[next_++ % workers_.size()];
  if (&worker == &workers_.front()) return worker.proxy->serve(route, std::move(client));
  // The connection is counted while it moves between threads, so that a drain waits for it.
  ++route->counters->connections;
  worker.thread.post([&worker, route, socket = std::make_shared<Fd>(std::move(client))] {
    worker.proxy->serve(route, std::move(*socket));
    --route->counters->connections;
  });
}

void Workers::set_policy(const PolicySnapshot& snapshot) {
  for (auto& worker : workers_) worker.thread.call([&] { worker.policy.set_policy(snapshot); });
}

void Workers::post_to_each(const std::function<void(relay::Proxy&)>& work) {
  for (auto& worker : workers_) worker.thread.post([&worker, work] { work(*worker.proxy); });
}

bool Workers::any(const std::function<bool(relay::Proxy&)>& test) {
  bool found = false;
  for (auto& worker : workers_) worker.thread.call([&] { found = found || test(*worker.proxy); });
  return found;
}

}  // namespace squall::gateway
