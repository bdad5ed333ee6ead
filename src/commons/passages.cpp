#include "commons/passages.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/limits.h"
#include "base/text.h"
#include "base/words.h"
#include "report/phrases.h"
#include "report/rank.h"

namespace squall::commons {
namespace {

constexpr std::size_t shown_passages = 5;

std::string as_searched(const std::string& text) {
  return lower(printable(replace_all(text, "\n", " ")));
}

std::vector<Passage> passages_of(const judge::RunResult& run) {
  std::vector<Passage> passages;
  for (const auto* experiment : report::worst_first(run)) {
    const auto add = [&](const std::string& finding, std::string text) {
      passages.push_back({experiment->name, finding, std::move(text)});
    };
    for (const auto& finding : experiment->findings)
      add(finding.id, finding.fix.empty()
                          ? finding.summary
                          : fmt::format("{}. Fix: {}", finding.summary, finding.fix));
    add("", fmt::format("{}, {}. {} {}", word(experiment->status), word(experiment->verdict),
                        experiment->question, experiment->reason));
    for (const auto& outcome : report::outcomes(*experiment))
      add("", fmt::format("{}: {}. {}", report::title(outcome, *experiment),
                          word(outcome.example->verdict), outcome.example->reason));
    if (!experiment->faults.empty()) add("", "Fault: " + join(experiment->faults, "; "));
    if (!experiment->advice.empty()) add("", experiment->advice);
  }
  return passages;
}

}  // namespace

std::string searched_text(const Entry& entry) {
  std::string text;
  std::set<std::string> seen;
  const auto add = [&](std::string_view part) {
    if (text.size() < limits::searched_bytes && seen.emplace(part).second)
      text.append(part).append(" ");
  };
  add(word(entry.kind));
  for (const auto* part :
       {&entry.author.name, &entry.author.operated_by, &entry.run, &entry.experiment, &entry.text})
    add(*part);
  if (entry.acceptance) {
    add(entry.acceptance->by);
    add(entry.acceptance->reason);
  }
  if (entry.result) {
    add(entry.result->commit);
    // Names go first, and then fixes, which repeat. So truncating a long run's text loses least.
    for (const auto& experiment : entry.result->experiments) {
      add(experiment.name);
      add(word(experiment.verdict));
      add(word(experiment.status));
      for (const auto& finding : experiment.findings) add(finding.id);
      for (const auto& task : experiment.tasks) {
        if (task.group != judge::Group::treatment) continue;
        add(task.variant.value_or(""));
        add(word(task.verdict));
      }
    }
    for (const auto& experiment : entry.result->experiments)
      for (const auto& finding : experiment.findings) add(finding.fix);
    for (const auto& experiment : entry.result->experiments) {
      add(experiment.question);
      add(experiment.reason);
      for (const auto& finding : experiment.findings) add(finding.summary);
    }
    for (const auto& passage : passages_of(*entry.result))
      if (passage.finding.empty()) add(passage.text);
  }
  return std::string(first_bytes(as_searched(text), limits::searched_bytes));
}

std::vector<Passage> best_passages(const judge::RunResult& run,
                                   const std::vector<std::string>& words) {
  const auto words_held = [&](const Passage& passage) {
    const auto text =
        as_searched(join(std::vector{passage.experiment, passage.finding, passage.text}, " "));
    return std::ranges::count_if(words, [&](const auto& one) { return contains(text, one); });
  };
  auto passages = passages_of(run);
  report::rank(passages, words_held);
  const auto most = passages.empty() ? 0 : words_held(passages.front());
  passages.resize(most == 0 ? 0 : std::min(passages.size(), shown_passages));
  std::erase_if(passages, [&](const Passage& passage) { return words_held(passage) < most; });
  return passages;
}

}  // namespace squall::commons
