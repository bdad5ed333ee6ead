#include "protocols/bullmq/bullmq.h"
#include "protocols/celery/celery.h"
#include "runner/task_sender.h"

// Clearing away what canaries leave in the broker.
namespace squall::runner {

void TaskSender::remove_from_redis(const tasks::QueuedCopy& copy) {
  const auto& message = copy.message;
  if (message.carrier != &protocols::plain_carrier)
    broker().send({"SELECT", std::to_string(copy.database)});
  if (message.carrier == &protocols::bullmq::carrier) {
    if (!message.id.empty()) broker().send(protocols::bullmq::removal(message, copy.task));
  } else if (message.carrier == &protocols::celery::on_redis) {
    broker().send({"LREM", message.key, "-1", message.bytes});
    if (copy.group.empty()) return;
    broker().send({"HDEL", copy.group, message.id});
    broker().send({"ZREM", copy.group + "_index", message.id});
  } else if (!copy.stream) {
    broker().send({"LREM", message.queue, "-1", message.bytes});
  } else if (!message.id.empty()) {
    if (!copy.group.empty()) broker().send({"XACK", message.queue, copy.group, message.id});
    broker().send({"XDEL", message.queue, message.id});
  }
}

void TaskSender::remove_leftovers() {
  std::map<std::string, std::vector<protocols::Message>> by_queue;
  for (const auto& copy : tracker_.take_leftovers()) {
    if (!on_amqp())
      remove_from_redis(copy);
    else if (copy.state != tasks::QueuedCopy::State::expected)
      by_queue[copy.message.queue].push_back(copy.message);
  }
  // The search would keep live messages from their workers.
  if (addresses_.carries_live_tasks && !task_.queue->isolated) return;
  for (auto& [queue, messages] : by_queue) amqp().remove(queue, std::move(messages));
}

}  // namespace squall::runner
