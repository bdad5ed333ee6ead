#include "runner/shared_queue.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/limits.h"
#include "protocols/redis/empty_queue.h"

namespace squall::runner {

SharedQueue::SharedQueue(Waiter& waiter, const history::Log& clock, tasks::ForeignWork& work,
                         const std::vector<const relay::Route*>& brokers)
    : waiter_(waiter), clock_(clock), work_(work) {
  for (const auto* route : brokers) brokers_[route->dependency.name].route = route;
}

void SharedQueue::return_messages() {
  const auto returns = work_.take_returns();
  const auto check = [this](const protocols::Resp& reply) {
    const auto refused = std::ranges::find_if(reply.items, &protocols::Resp::is_error);
    if (reply.is_error() || refused != reply.items.end())
      failure_ = "a message that squall did not send could not be put back on its queue: " +
                 (reply.is_error() ? reply : *refused).text;
  };
  // Each goes to the front of the queue, so the oldest goes last.
  for (const auto& [receive, message, broker] : std::views::reverse(returns)) {
    auto& [route, client] = brokers_.at(broker);
    if (!client || client->failed())
      client = std::make_unique<relay::RedisClient>(waiter_.loop(), route->destination);
    client->send({"SELECT", std::to_string(receive.database)});
    for (const auto& command : protocols::put_back(receive, message)) client->send(command, check);
  }
}

void SharedQueue::stop(const Worker& worker, Duration max_wait) {
  work_.stop_deliveries();
  const auto began = clock_.now();
  try {
    while (worker.is_running() && !work_.finished() &&
           clock_.now() < std::max(began, work_.last_progress()) + max_wait) {
      // On Redis this would close a connection that the worker may still need.
      for (const auto& [name, broker] : brokers_)
        if (broker.route->dependency.protocol->name == "amqp")
          worker.cancel_receives(*broker.route);
      return_messages();
      waiter_.turn(5ms);
    }
  } catch (const Interrupted&) {
    stop_now(worker);
    throw;
  }
  stop_now(worker);
}

void SharedQueue::stop_now(const Worker& worker) {
  const bool was_running = worker.is_running();
  for (const auto& [name, broker] : brokers_) worker.cancel_receives(*broker.route);
  worker.stop();
  // What it sent just before it died, and the broker's last replies, say where the messages are.
  const auto until_all = [&](const auto& condition, Duration max_wait) {
    waiter_.until([&] { return std::ranges::all_of(brokers_ | std::views::values, condition); },
                  max_wait);
  };
  until_all([](const Broker& broker) { return broker.route->counters->connections == 0; },
            limits::foreign_work_quiet);
  if (was_running) work_.worker_ended(false);
  return_messages();
  until_all([](const Broker& broker) { return !broker.client || broker.client->idle(); },
            limits::connect);
}

}  // namespace squall::runner
