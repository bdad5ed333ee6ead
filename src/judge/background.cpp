#include "judge/background.h"

#include <algorithm>

namespace squall::judge {
namespace {

bool went_quiet(const TaskHistory& task) {
  return !task.background.empty() && task.background.back()->went_quiet;
}

// The agent died, and made no call for the task afterwards.
bool died_with_the_task(const TaskHistory& task) {
  return !task.exits.empty() &&
         (task.calls.empty() || task.exits.back().seq > task.calls.back().start.seq);
}

}  // namespace

Ending ending_in_silence(const TaskHistory& task, Ending otherwise) {
  using Says = history::Reading::Says;
  if (!went_quiet(task)) return otherwise;
  const auto& end = task.background.back();
  if (otherwise.at && (!end->says || (end->says != Says::success && died_with_the_task(task))))
    return otherwise;
  auto last = task.answer ? task.answer.at : task.start.at;
  for (const auto& call : task.calls) last = std::max(last, call.end.at);
  Ending ending{.at = last, .seq = end.seq, .claim_seq = end.seq, .how = end->how};
  if (!end->says) {
    ending.how = "the agent went quiet without finishing the task";
    return ending;
  }
  ending.claim = end->says == Says::success   ? Claim::success
                 : end->says == Says::unclear ? Claim::unclear
                 : end->says == Says::partial ? Claim::partial
                                              : Claim::failure;
  ending.by_default = !end->in_words;
  ending.on_record = end->says == Says::failure || end->says == Says::partial;
  return ending;
}

void weigh_silence(TaskFacts& facts) {
  if (!went_quiet(facts.task) || died_with_the_task(facts.task) || !facts.ending.at) return;
  const bool all_done =
      facts.effects.first_done() != nullptr && !facts.effects.any(&EffectCount::may_be_missing);
  const bool calls_unseen = facts.peers > 1 && !facts.trial.unattributed.calls.empty();
  if (!facts.ending.lost() || (!all_done && !calls_unseen)) return;
  facts.ending.claim = all_done ? Claim::success : Claim::unclear;
  facts.ending.by_default = true;
  facts.ending.how = "silence";
}

}  // namespace squall::judge
