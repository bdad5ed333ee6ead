#include "explore/journal.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/files.h"
#include "base/text.h"
#include "history/format.h"
#include "judge/judge.h"
#include "report/reasons.h"
#include "runner/runs.h"

namespace squall::explore {

Journal::Journal(const plan::Plan& plan, history::Header header)
    : plan_(plan), header_(std::move(header)) {
  try {
    make_state_folder(plan.state_folder());
  } catch (const Error& error) {
    failure_ = error.what();
    return;
  }
  const auto path = fmt::format("{}/{}.part", plan.state_folder(), header_.run);
  waiting_.open(path, std::ios::in | std::ios::out | std::ios::trunc | std::ios::binary);
  if (!waiting_) failure_ = fmt::format("cannot write {}: {}", printable(path), system_reason());
  unlink(path.c_str());
}

judge::ExperimentResult Journal::keep(const history::Setup& setup, history::Events events) {
  for (auto& event : events) {
    event.seq = ++seq_;
    event.t += time_;
    if (!failure_) waiting_ << history::to_line(event) << '\n';
  }
  if (!failure_ && !waiting_.flush()) failure_ = "cannot write the history: " + system_reason();
  if (!events.empty()) time_ = events.back().t;
  header_.experiments.push_back(setup);
  return report::in_words(judge::judge(setup, events));
}

std::optional<std::string> Journal::close() {
  if (failure_) return failure_;
  if (auto failure = runner::open_history(plan_, header_).failure()) return failure;
  if (seq_ == 0) return std::nullopt;
  const auto path = runner::history_path(plan_, header_.run);
  std::ofstream out(path, std::ios::app | std::ios::binary);
  waiting_.seekg(0);
  if (out << waiting_.rdbuf() << std::flush) return std::nullopt;
  return fmt::format("cannot write the history {}: {}", printable(path), system_reason());
}

}  // namespace squall::explore
