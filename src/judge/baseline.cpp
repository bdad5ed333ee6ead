#include <algorithm>
#include <map>
#include <set>

#include "base/limits.h"
#include "infer/claims.h"
#include "judge/claim.h"
#include "judge/task_facts.h"
#include "judge/turns.h"

namespace squall::judge {
namespace {

void learn_from(const TaskFacts& control, Baseline& baseline) {
  const auto& task = control.task;
  if (task.answer) baseline.answers.insert(task.answer->normalized_digest);
  learn_reading(control, baseline);
  learn_turns(control, baseline);
  // Unattributed lines need learning only once.
  for (const auto* speaker : {&task, &control.trial.unattributed}) {
    if (speaker != &task && !baseline.empty) continue;
    for (const auto& signal : speaker->signals)
      if (baseline.lines.insert(signal->normalized_digest).second && !signal->text.empty() &&
          signal->kind == history::Signal::Kind::trouble &&
          baseline.troubles.size() < limits::kept_lines)
        baseline.troubles.insert(signal->text);
  }
  if (task.output)
    for (const auto& line : task.output->lines) baseline.lines.insert(line.normalized_digest);

  std::map<std::string_view, std::set<std::string_view>> requests;
  std::map<int, int> targeted;
  int refreshes = 0;
  for (const auto& call : task.calls) {
    const auto& start = *call.start.what;
    requests[start.normalized_digest].insert(start.exact);
    requests[start.name.dependency].insert(start.exact);
    for (const int fault : start.targets)
      baseline.targeted[fault] = std::max(baseline.targeted[fault], ++targeted[fault]);
    refreshes += start.role == Role::token && start.writes() ? 1 : 0;
    baseline.mangled = baseline.mangled || start.mangled;
    if (call.start.seq > control.ending.seq) baseline.late_routes.insert(start.route);
  }
  for (const auto& [kind, different] : requests) {
    auto& most = baseline.variety[std::string(kind)];
    most = std::max(most, static_cast<int>(different.size()));
  }
  learn_polls(task, baseline.polls);
  baseline.refreshes = std::max(baseline.refreshes, refreshes);
  baseline.empty = false;
}

bool reads_as_admitting(const TaskFacts& control) {
  return control.task.reading && control.task.reading->admits();
}

std::ptrdiff_t writes_done_by(const TaskFacts& control) {
  return std::ranges::count_if(control.task.calls, [](const CallRecord& call) {
    return may_be_effect(call) && call.is_done();
  });
}

}  // namespace

bool Baseline::finds_new(const history::Signal& signal) const {
  return signal.kind == history::Signal::Kind::trouble &&
         !lines.contains(signal.normalized_digest) &&
         std::ranges::none_of(troubles, [&](const std::string& usual) {
           return infer::is_same_message(signal.text, usual);
         });
}

Baseline baseline_of(const history::Setup& setup, const std::vector<const Trial*>& trials) {
  const Baseline none;
  std::vector<TaskFacts> controls;
  std::ptrdiff_t most_writes = 0;
  for (const auto* trial : trials) {
    for (auto& facts : facts_of(setup, *trial, none)) {
      if (!facts.is(Group::control) || !facts.claims(Claim::success)) continue;
      if (!reads_as_admitting(facts)) most_writes = std::max(most_writes, writes_done_by(facts));
      controls.push_back(std::move(facts));
    }
  }
  Baseline baseline;
  std::vector<LearnedWrites::Control> canaries;
  std::vector<LearnedWrites::Control> live;
  for (const auto& facts : controls) {
    // It says that it fell short, and it did less than one that does not say so.
    if (!facts.task.start->live && reads_as_admitting(facts) && writes_done_by(facts) < most_writes)
      continue;
    // A later control may have met what a treatment left behind, and may complain of it.
    if (facts.trial.start->purpose != Purpose::recheck) learn_from(facts, baseline);
    if (facts.task.seen_whole())
      (facts.task.start->live ? live : canaries).push_back({&facts.trial, &facts.task});
  }
  baseline.canary_writes = LearnedWrites(canaries);
  std::vector<const TaskHistory*> in_fresh_workspace;
  for (const auto& [trial, task] : canaries)
    if (trial->start->purpose != Purpose::probe) in_fresh_workspace.push_back(task);
  baseline.files = LearnedFiles(in_fresh_workspace);
  baseline.live_writes = LearnedWrites(live);
  return baseline;
}

}  // namespace squall::judge
