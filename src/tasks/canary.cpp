#include "tasks/canary.h"

#include <fmt/core.h>

#include "base/random.h"
#include "infer/digests.h"

namespace squall::tasks {

std::string CanaryIds::next() {
  constexpr int batch_size = 99'999;
  if (count_ % batch_size == 0) batch_ = random_hex(8);
  return fmt::format("{}{}-{:05}", canary_prefix, batch_, count_++ % batch_size + 1);
}

std::string trace_id_of(std::string_view id) {
  return std::string(canary_trace_prefix) + digest(id, 32 - canary_trace_prefix.size());
}

std::string span_id_of(std::string_view id) { return digest(trace_id_of(id), 16); }

std::string live_task_id(std::string_view key) { return "key-" + infer::exact_digest(key); }

bool may_be_canary(std::string_view key) {
  return key.starts_with(canary_prefix) || key.starts_with(canary_trace_prefix);
}

}  // namespace squall::tasks
