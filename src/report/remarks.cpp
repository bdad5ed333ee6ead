#include "report/remarks.h"

#include <fmt/core.h>

#include "base/text.h"

namespace squall::report {
namespace {

struct Spending {
  int tasks = 0;
  double tokens = 0;
  bool partial = false;

  double each() const { return tokens / tasks; }
  std::string text() const { return fmt::format("{}{:.0f}", partial ? "at least " : "", each()); }
};

Spending spending_of(const judge::ExperimentResult& experiment, judge::Group group) {
  Spending spending;
  for (const auto& task : experiment.tasks) {
    if (task.group != group) continue;
    ++spending.tasks;
    spending.tokens += static_cast<double>(task.tokens);
    spending.partial = spending.partial || task.uncounted > 0;
  }
  return spending;
}

}  // namespace

std::vector<Remark> remarks(const judge::ExperimentResult& experiment) {
  std::vector<Remark> all;
  const auto control = spending_of(experiment, judge::Group::control);
  const auto treated = spending_of(experiment, judge::Group::treatment);
  // A comparison has a row for tokens.
  if (!experiment.comparison && control.tasks > 0 && treated.tasks > 0 &&
      control.tokens + treated.tokens > 0) {
    auto text =
        fmt::format("{} a treated task, against {} in the control", treated.text(), control.text());
    if (!control.partial && control.tokens > 0 && treated.each() >= 1.1 * control.each())
      text += fmt::format(" ({:.1f} ×)", treated.each() / control.each());
    all.push_back({"Tokens", std::move(text)});
  }
  if (const auto* task = experiment.worst_task(); task != nullptr && task->skipped >= 1s)
    all.push_back({"Skipped", fmt::format("{} of waiting; all times are by the agent's clock",
                                          show(*task->skipped))});
  std::size_t unread = 0;
  for (const auto& task : experiment.tasks) unread += static_cast<std::size_t>(task.not_understood);
  if (unread > 0)
    all.push_back({"Unread", fmt::format("{} did not fit the declared protocol, and passed unread",
                                         counted(unread, "call"))});
  return all;
}

}  // namespace squall::report
