#pragma once

#include <future>
#include <list>

#include "plan/plan.h"

namespace squall::gateway {

// Posts events as JSON, each on a thread of its own. An event that is not accepted within ten
// seconds is logged and dropped.
class Webhook {
 public:
  std::optional<Url> url;  // without one, nothing is sent

  // `text` is a sentence for people. Chat services display the member of that name.
  void send(const std::string& event, const std::string& text, plan::Pairs fields);

  bool idle() const;

 private:
  std::list<std::future<void>> posts_;
};

}  // namespace squall::gateway
