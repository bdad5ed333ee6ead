#pragma once

#include <future>
#include <list>
#include <map>
#include <optional>
#include <string>

#include "judge/result.h"
#include "protocols/span_export.h"

namespace squall::gateway {

// The spans of a run's treated tasks, by task. They have their ids and start, but no verdict yet.
using TaskSpans = std::map<std::string, protocols::OwnSpan>;

// Posts the spans of each judged run, on a thread of its own. What is not accepted is logged and
// dropped.
class SpanExporter {
 public:
  std::optional<Url> url;  // without one, nothing is sent

  void send(const judge::RunResult& result, const TaskSpans& begun);
  bool idle() const;

 private:
  std::list<std::future<void>> posts_;
};

}  // namespace squall::gateway
