#pragma once

#include <atomic>
#include <future>
#include <optional>
#include <string>

#include "plan/plan.h"

namespace squall::gateway {

// Asks the query of `abort.prometheus` about once a second, each time on a thread of its own.
class MetricWatch {
 public:
  explicit MetricWatch(const plan::MetricRule& rule) : rule_(rule) {}
  ~MetricWatch() { cancel(); }

  // Called often. Says why to stop, if an answer has come that objects, or none has come in time.
  std::optional<std::string> check(Duration now);
  // Whether a query that was sent at that time or later has said that all is well.
  bool clear_since(Duration time) const { return cleared_ && *cleared_ >= time; }
  void ask_now() { next_ = 0us; }

  void cancel() { cancelled_ = true; }
  // Until this is true, the destructor may wait for DNS.
  bool idle() const;

 private:
  std::optional<std::string> ask() const;

  const plan::MetricRule& rule_;
  Duration asked_{};
  Duration next_{};
  std::optional<Duration> cleared_;
  std::atomic<bool> cancelled_ = false;
  std::future<std::optional<std::string>> answer_;
};

}  // namespace squall::gateway
