#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace squall::protocols {

// Cuts a stream of server-sent events after each blank line, changing no byte.
class EventSplitter {
 public:
  std::vector<std::string> feed(std::string_view content);
  // What is left of an event that never ended.
  std::string rest();

 private:
  std::string event_;
  bool line_is_empty_ = true;
};

// The text of the first `data:` line of an event, as a view into it.
std::string_view event_data(std::string_view event);

}  // namespace squall::protocols
