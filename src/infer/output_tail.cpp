#include "infer/output_tail.h"

#include "base/limits.h"
#include "base/text.h"

namespace squall::infer {

void OutputTail::add(std::uint64_t number, OutputStream stream, std::string_view text) {
  if (trim(text).empty()) return;
  if (lines_.size() >= most_) lines_.pop_front();
  // Well past what is shown, so that a secret is still whole when it is redacted.
  lines_.push_back({number, stream, std::string(text.substr(0, 10 * limits::kept_line_bytes))});
}

}  // namespace squall::infer
