#include "gateway/queue_watch.h"

#include <fmt/core.h>

#include <algorithm>

#include "blast/refusals.h"
#include "protocols/redis/call.h"

namespace squall::gateway {
namespace {

constexpr Duration between_questions = 400ms;

}  // namespace

QueueWatch::QueueWatch(net::Loop& loop, const Traffic& broker, const plan::Experiment& experiment,
                       std::function<bool()> has_treated)
    : loop_(loop),
      route_(broker.route),
      observed_traffic_(broker.observed_traffic),
      queue_(*experiment.task.queue),
      has_treated_(std::move(has_treated)),
      backlog_(blast::sends_canaries(*experiment.blast_radius)
                   ? experiment.blast_radius->max_concurrent
                   : 0) {}

std::optional<std::string> QueueWatch::check(Duration now) {
  if (now >= next_question_) {
    next_question_ = now + between_questions;
    route_->dependency.protocol->name == "amqp" ? ask_amqp() : ask_redis();
  }
  const auto how = backlog_.growth();
  if (!how) return std::nullopt;
  return fmt::format("aborted: the queue {} is growing: {}", queue_.name, *how);
}

void QueueWatch::ask_amqp() {
  if (!amqp_ || amqp_->failed())
    amqp_ = std::make_unique<relay::AmqpClient>(loop_, route_->destination);
  if (amqp_->idle()) amqp_->measure(queue_.name, [this](auto length) { answered(length); });
}

void QueueWatch::ask_redis() {
  if (!redis_ || redis_->failed())
    redis_ = std::make_unique<relay::RedisClient>(loop_, route_->destination);
  if (!redis_->idle()) return;
  std::unique_lock lock(observed_traffic_->mutex);
  const auto seen = observed_traffic_->receive;
  lock.unlock();
  // The worker may choose a database that its URL does not name.
  if (seen && seen->database != 0) redis_->send({"SELECT", std::to_string(seen->database)});
  const auto receive =
      seen && std::ranges::count(seen->queues, queue_.name) > 0
          ? *seen
          : protocols::QueueCommand{.stream = queue_.type == plan::Queue::Type::stream};
  const auto question =
      std::pair(receive.database, protocols::backlog_command(queue_.name, receive));
  // The worker has shown where its queue really is, and earlier answers were of something else.
  if (std::exchange(question_, question) != question) backlog_.start_again();
  redis_->send(question.second, [this, receive](const protocols::Resp& reply) {
    answered(protocols::backlog_in(reply, receive));
  });
}

void QueueWatch::answered(std::optional<std::int64_t> length) {
  if (length) backlog_.add(monotonic_now(), *length, !has_treated_());
}

}  // namespace squall::gateway
