#include "protocols/http/sse.h"

#include <utility>

#include "base/limits.h"
#include "base/text.h"

namespace squall::protocols {

std::vector<std::string> EventSplitter::feed(std::string_view content) {
  std::vector<std::string> events;
  for (const char c : content) {
    event_ += c;
    if ((c == '\n' && line_is_empty_) || event_.size() >= limits::held_reply_bytes)
      events.push_back(rest());
    if (c != '\r') line_is_empty_ = c == '\n';
  }
  return events;
}

std::string EventSplitter::rest() { return std::exchange(event_, {}); }

std::string_view event_data(std::string_view event) {
  for (const auto line : split(event, '\n'))
    if (line.starts_with("data:")) return trim(line.substr(5));
  return {};
}

}  // namespace squall::protocols
