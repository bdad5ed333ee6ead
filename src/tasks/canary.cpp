#include "tasks/canary.h"

#include <fmt/core.h>

#include "base/random.h"

namespace squall::tasks {

std::string CanaryIds::next() {
  constexpr int batch_size = 99'999;
  if (count_ % batch_size == 0) batch_ = random_hex(8);
  return fmt::format("{}{}-{:05}", canary_prefix, batch_, count_++ % batch_size + 1);
}

std::string trace_id_of(std::string_view id) { return digest(id, 32); }

}  // namespace squall::tasks
