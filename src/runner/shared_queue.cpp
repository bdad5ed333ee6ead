#include "runner/shared_queue.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/limits.h"

namespace squall::runner {

SharedQueue::SharedQueue(Waiter& waiter, const history::Log& clock, tasks::ForeignWork& work,
                         const std::vector<const relay::Route*>& brokers)
    : waiter_(waiter), clock_(clock), work_(work) {
  for (const auto* route : brokers)
    brokers_.emplace(route->dependency.name,
                     Broker{route, {waiter.loop(), route->protocol(), route->destination}});
}

void SharedQueue::return_messages() {
  const auto returns = work_.take_returns();
  const auto done = [this](const std::string& failure, const std::string& /*id*/) {
    if (!failure.empty())
      failure_ =
          "a message that squall did not send could not be put back on its queue: " + failure;
  };
  // Each goes to the front of the queue, so the oldest goes last.
  for (const auto& [receive, message, broker] : std::views::reverse(returns))
    brokers_.at(broker).connection.client().put_back(receive, message, done);
}

void SharedQueue::stop(const Worker& worker, Duration usual_wait) {
  constexpr auto unexplained_wait = 5s;
  bool has_told = false;
  work_.stop_deliveries();
  const auto began = clock_.now();
  try {
    // What such a receive brings, the worker must still be there to do.
    waiter_.until([&] { return !worker.polls(); }, limits::open_poll);
    while (worker.is_running() && (!work_.finished() || work_.end_is_unseen()) &&
           clock_.now() < work_.patience_ends(began, usual_wait)) {
      if (clock_.now() > began + unexplained_wait && !std::exchange(has_told, true))
        worker.tell(
            "waiting for the worker to finish somebody else's message; press Ctrl-C twice to "
            "stop it now");
      // Where the worker asks for each message, this would close a connection that it may need.
      for (const auto& [name, broker] : brokers_)
        if (broker.route->protocol().carrier->pushes) worker.cancel_receives(*broker.route);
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
  // The worker's last commands and the broker's last replies say where the messages are.
  const auto until_all = [&](const auto& condition, Duration max_wait) {
    waiter_.until([&] { return std::ranges::all_of(brokers_ | std::views::values, condition); },
                  max_wait);
  };
  until_all([](const Broker& broker) { return broker.route->counters->connections == 0; },
            limits::foreign_work_quiet);
  if (was_running) work_.worker_ended(false);
  return_messages();
  until_all([](const Broker& broker) { return broker.connection.idle(); }, limits::connect);
}

}  // namespace squall::runner
