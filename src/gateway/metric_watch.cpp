#include "gateway/metric_watch.h"

#include "base/error.h"
#include "base/limits.h"
#include "blast/metric_rule.h"
#include "net/fetch.h"

namespace squall::gateway {

std::optional<std::string> MetricWatch::ask() const {
  const auto response = net::fetch({.method = "GET",
                                    .url = blast::query_url(rule_),
                                    .bearer_token = rule_.token,
                                    .max_reply_bytes = limits::abort_query_bytes,
                                    .timeout = limits::abort_query},
                                   [this] {
                                     if (cancelled_) throw Interrupted();
                                   });
  if (response.status == 0) return "got no answer: " + response.failure;
  return blast::objection(rule_, response.status, response.body);
}

bool MetricWatch::idle() const {
  return !answer_.valid() || answer_.wait_for(0s) == std::future_status::ready;
}

std::optional<std::string> MetricWatch::check(Duration now) {
  // libcurl keeps to its timeout, except while it waits for DNS.
  if (!idle() && now > asked_ + limits::abort_query + 1s) return "got no answer in time";
  if (!idle()) return std::nullopt;
  if (answer_.valid()) {
    if (auto objection = answer_.get()) return objection;
    cleared_ = asked_;
  }
  if (now >= next_) {
    asked_ = now;
    next_ = now + 1s;
    answer_ = std::async(std::launch::async, [this] { return ask(); });
  }
  return std::nullopt;
}

}  // namespace squall::gateway
