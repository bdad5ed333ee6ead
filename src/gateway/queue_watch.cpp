#include "gateway/queue_watch.h"

#include <fmt/core.h>

#include "blast/refusals.h"
#include "runner/task_sender.h"

namespace squall::gateway {
namespace {

constexpr Duration between_questions = 400ms;

}  // namespace

QueueWatch::QueueWatch(net::Loop& loop, const Traffic& broker, const plan::Experiment& experiment,
                       std::function<bool()> has_treated)
    : broker_(loop, broker.route->protocol(), broker.route->destination, broker.route->keyring),
      observed_traffic_(broker.observed_traffic),
      queue_(*experiment.task.queue),
      has_treated_(std::move(has_treated)),
      backlog_(blast::sends_canaries(*experiment.blast_radius)
                   ? experiment.blast_radius->max_concurrent
                   : 0) {}

std::optional<std::string> QueueWatch::check(Duration now) {
  if (now >= next_question_) {
    next_question_ = now + between_questions;
    if (broker_.idle()) ask();
  }
  const auto how = backlog_.growth();
  if (!how) return std::nullopt;
  return fmt::format("aborted: the queue {} is growing: {}", queue_.name, *how);
}

void QueueWatch::ask() {
  std::unique_lock lock(observed_traffic_->mutex);
  const auto queue = runner::work_queue(queue_, observed_traffic_->receive);
  lock.unlock();
  const auto subject = broker_.client().measure(queue, [this](std::int64_t length) {
    backlog_.add(monotonic_now(), length, !has_treated_());
  });
  if (on_lease_rules)
    broker_.client().inspect(queue, [this](const protocols::LeaseRules& rules) {
      if (const auto tell = std::exchange(on_lease_rules, {})) tell(rules);
    });
  // The worker has shown where its queue really is, and earlier answers were of something else.
  if (std::exchange(subject_, subject) != subject) backlog_.start_again();
}

}  // namespace squall::gateway
