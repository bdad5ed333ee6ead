#pragma once

#include <string>
#include <string_view>

namespace squall::tasks {

inline constexpr std::string_view canary_prefix = "sq-";
inline constexpr std::string_view canary_trace_prefix = "5c0a11";
inline constexpr std::size_t canary_id_size = 17;

// "sq-3fa9c2d1-00007". Ids do not follow the seed: an upstream that remembers an idempotency key
// would take a rerun's task for a repeat.
class CanaryIds {
 public:
  std::string next();

 private:
  std::string batch_;
  int count_ = 0;
};

// The trace id that a canary carries, for agents that pass on nothing but `traceparent`.
std::string trace_id_of(std::string_view id);
// The id of squall's own span for a task. A canary's `traceparent` names it as the parent.
std::string span_id_of(std::string_view id);

// The id under which a user's task is recorded, since its key may be an address or a session.
std::string live_task_id(std::string_view key);

// Whether a key has the form of a canary's id or trace id. It is one only if squall registered it.
bool may_be_canary(std::string_view key);

}  // namespace squall::tasks
