#include "lab/shared_queue.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/limits.h"
#include "wire/empty_queue.h"

namespace squall::lab {

void SharedQueue::return_messages() {
  const auto returns = work_.take_returns();
  const auto check = [this](const wire::Resp& reply) {
    const auto refused = std::ranges::find_if(reply.items, &wire::Resp::is_error);
    if (reply.is_error() || refused != reply.items.end())
      failure_ = "a message that squall did not send could not be put back on its queue: " +
                 (reply.is_error() ? reply : *refused).text;
  };
  // Each goes to the front of the queue, so the oldest goes last.
  for (const auto& [receive, message] : std::views::reverse(returns)) {
    if (!client_ || client_->failed())
      client_ = std::make_unique<proxy::RedisClient>(waiter_.loop(), broker_.destination);
    client_->send({"SELECT", std::to_string(receive.database)});
    for (const auto& command : wire::put_back(receive, message)) client_->send(command, check);
  }
}

void SharedQueue::stop(const Worker& worker, Duration patience) {
  work_.stop_deliveries();
  const auto began = clock_.now();
  const bool pushes = broker_.dependency.protocol == plan::Protocol::amqp;
  try {
    while (worker.is_running() && !work_.finished() &&
           clock_.now() < std::max(began, work_.last_progress()) + patience) {
      // On Redis this would close a connection that the worker may still need.
      if (pushes) worker.cancel_receives();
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
  worker.cancel_receives();
  worker.stop();
  // What it sent just before it died, and the broker's last replies, say where the messages are.
  waiter_.until([&] { return broker_.counters->connections == 0; }, limits::foreign_work_quiet);
  if (was_running) work_.worker_ended(false);
  return_messages();
  waiter_.until([&] { return !client_ || client_->idle(); }, limits::connect);
}

}  // namespace squall::lab
