#include "judge/polling.h"

#include <algorithm>
#include <limits>

namespace squall::judge {
namespace {

// An upstream that asks for less traffic, or for a credential, is not working on a result.
bool may_mean_not_yet(const CallRecord& call) {
  if (!call.faults.empty() || !call.answer || !call.ended(Outcome::error)) return false;
  const int status = call.end->status;
  return status != 0 && status != 401 && status != 429;
}

// Not Found, Conflict, Locked and Too Early.
bool reads_too_early(const CallRecord& call) {
  const int status = call.end->status;
  return !call.start->writes() &&
         (status == 404 || status == 409 || status == 423 || status == 425);
}

}  // namespace

void learn_polls(const TaskHistory& control, Polls& polls) {
  for (const auto& attempts : attempts_of(control, {}, std::numeric_limits<int>::max()))
    for (const auto* call : attempts.calls)
      if (attempts.last().succeeded() && may_mean_not_yet(*call))
        polls.emplace(call->start->route, call->end->status);
}

std::vector<Attempts> without_polls(std::vector<Attempts> all, const TaskHistory& task,
                                    const Polls& polls) {
  Polls own;
  if (task.start && task.start->group == Group::control) learn_polls(task, own);
  const bool never_ended = task.close && !task.close->settled;
  for (auto& attempts : all) {
    const auto* last = &attempts.last();
    if (never_ended && !last->succeeded()) continue;
    std::erase_if(attempts.calls, [&](const CallRecord* call) {
      if (call == last || !may_mean_not_yet(*call)) return false;
      const std::pair answer(call->start->route, call->end->status);
      return reads_too_early(*call) || polls.contains(answer) || own.contains(answer);
    });
  }
  return all;
}

}  // namespace squall::judge
