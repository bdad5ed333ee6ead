#include "gateway/span_exporter.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "base/limits.h"
#include "base/map_to.h"
#include "base/text.h"
#include "base/words.h"
#include "gateway/log.h"
#include "net/fetch.h"

namespace squall::gateway {
namespace {

bool is_posted(const std::future<void>& post) {
  return post.wait_for(0s) == std::future_status::ready;
}

// It gives up at the first failure, so that a dead collector costs one wait for each run.
void post_spans(const std::string& url, const std::vector<protocols::OwnSpan>& spans) {
  for (std::span left(spans); !left.empty();) {
    const auto batch = left.first(std::min(left.size(), limits::exported_spans));
    const auto response = net::fetch({.method = "POST",
                                      .url = url,
                                      .body = protocols::span_export(batch),
                                      .timeout = limits::connect});
    if (response.status / 100 != 2)
      return log(
          Level::error, "spans-failed",
          {{"spans", std::to_string(left.size())},
           {"reason", response.status == 0 ? response.failure
                                           : fmt::format("it answered {}", response.status)}});
    left = left.subspan(batch.size());
  }
}

}  // namespace

bool SpanExporter::idle() const { return std::ranges::all_of(posts_, is_posted); }

void SpanExporter::send(const judge::RunResult& result, const TaskSpans& begun) {
  const auto& experiment = result.experiments.front();
  std::vector<protocols::OwnSpan> spans;
  for (const auto& task : experiment.tasks) {
    const auto found = begun.find(task.id);
    if (found == begun.end()) continue;
    auto& span = spans.emplace_back(found->second);
    span.name = "squall " + experiment.name;
    span.took = task.duration;
    span.failed = experiment.fails(task);
    span.attributes = {
        {"squall.experiment", experiment.name},
        {"squall.run", result.run},
        {"squall.task", task.id},
        {"squall.fault", join(experiment.faults, "; ")},
        {"squall.faults_fired", std::to_string(task.faults_fired)},
        {"squall.verdict", std::string(word(task.verdict))},
        {"squall.findings", join(map_to<std::string>(task.findings, &judge::Finding::id), ",")}};
  }
  if (!url || spans.empty()) return;
  posts_.remove_if(is_posted);
  posts_.push_back(std::async(std::launch::async, post_spans, url->text(), std::move(spans)));
}

}  // namespace squall::gateway
