#include "tasks/late_outcomes.h"

#include "base/limits.h"
#include "protocols/response_stream.h"

namespace squall::tasks {

void LateOutcomes::await(const OpenCall& call, const std::string& key) {
  if (key.empty() || awaited_.size() >= limits::awaited_outcomes) return;
  // The call itself keeps its hold on its task, and the faults that wait for its own reply.
  auto& copy = awaited_[{call.name.dependency, key}] = call;
  copy.holds_task = false;
  copy.awaiting.clear();
}

void LateOutcomes::begun(const OpenCall& call) {
  if (call.action.forwards()) await(call, call.request.rpc.reply_key);
}

bool LateOutcomes::answered(const OpenCall& call, const protocols::Reply& reply) {
  const Key on_stream{call.name.dependency, call.request.rpc.reply_key};
  if (!reply.reply_key.empty() && reply.reply_key == on_stream.second)
    return awaited_.contains(on_stream) || awaited_.size() >= limits::awaited_outcomes;
  awaited_.erase(on_stream);
  await(call, reply.reply_key);
  return true;
}

std::optional<LateOutcomes::Settled> LateOutcomes::settled_by(const OpenCall& call,
                                                              const protocols::Reply& reply) {
  auto found = awaited_.extract({call.name.dependency, reply.settles});
  if (!found) return std::nullopt;
  auto& earlier = found.mapped();
  auto outcome = reply.undescribed
                     ? protocols::describe_streamed_response(earlier.request, reply.body)
                     : reply;
  earlier.request.rpc.reply_key.clear();
  return Settled{std::move(earlier), std::move(outcome)};
}

}  // namespace squall::tasks
