#include "base/text.h"
#include "protocols/envelope.h"
#include "tasks/deliveries.h"

// A message in a log, which other people may read and nobody can remove. So the log gets the clean
// payload, and a worker that squall started sees the corrupt one, and none of a closed task.
namespace squall::tasks {

// A gateway's worker may be reached through another replica, which knows no payload.
bool Deliveries::corrupts_on_delivery(const std::string& id, const std::string& payload) {
  if (setup_.owns_agent) tasks_.find(id)->message.delivered_payload = payload;
  return setup_.owns_agent;
}

protocols::Substitute Deliveries::substitute(const protocols::Message& message) {
  if (!setup_.owns_agent || !rules().queue || message.queue != rules().queue->name) return {};
  if (const auto known = by_id_.find(message.id); known != by_id_.end() && known->second->closed)
    return {.nothing = true};
  auto* task = owner_of(message);
  if (task == nullptr || task->closed || !task->message.delivered_payload) return {};
  auto& state = task->message;
  const auto clean = replace_all(rules().payload, plan::task_placeholder, task->id);
  auto bytes = protocols::replace_payload(message, clean, *state.delivered_payload);
  // The corrupt payload may no longer name its task.
  name_record(*task, message.id);
  // A payload that is still to be corrupted at its delivery is reported as a gap.
  if (!bytes && !task->begun()) state.corrupt_payload = state.delivered_payload;
  return {.bytes = std::move(bytes)};
}

// The delivery may have overtaken the broker's answer to the send.
void Deliveries::name_record(Task& task, const std::string& id) {
  if (!id.empty() && by_id_.try_emplace(id, &task).second) task.message.name_waiting(id);
}

// The bytes alone prove nothing, as somebody else's record may have the same.
Task* Deliveries::sender_of(const protocols::Message& record) const {
  for (auto* task : tasks_.open())
    if (task->message.awaits_id(record)) return task;
  return nullptr;
}

}  // namespace squall::tasks
