#include "tasks/fault_injector.h"

#include <algorithm>
#include <set>

#include "base/regex.h"
#include "base/text.h"
#include "infer/digests.h"

namespace squall::tasks {

void FaultInjector::lift() {
  if (std::exchange(lifted_, true)) return;
  setup_.log.add("", history::Lifted{});
  update_outages();
}

// Where squall does not see requests enter the agent, nothing shows that many of them share one
// key. So a key meets the faults no more often than one task plausibly would.
bool FaultInjector::is_exhausted(const OpenCall& call) {
  auto& task = *call.task;
  if (!task.live || task.fronted) return false;
  std::int64_t fired = 0;
  bool still_due = false;
  for (std::size_t i = 0; i < all_faults().size(); ++i) {
    const auto& fault = all_faults()[i];
    const auto& progress = task.fault_state.progress[i];
    fired += progress.fired;
    if (fault.target.matches(call.name) && !faults::is_spent(fault, progress, now()))
      still_due = true;
  }
  if (!still_due) return false;
  if (fired >= std::int64_t{2} * rules().max_attempts &&
      !std::exchange(task.fault_state.exhausted, true))
    record(task, history::Lifted{});
  return task.fault_state.exhausted;
}

void FaultInjector::inject(OpenCall& call, const faults::Precedent& precedent) {
  auto& task = *call.task;
  const auto& request = call.request;
  if (!active() || !task.treated() || !task.fault_state.allowed || is_exhausted(call)) return;
  for (std::size_t i = 0; i < all_faults().size() && call.action.forwards(); ++i) {
    const auto& fault = all_faults()[i];
    if (task.turn < fault.turn) continue;
    const bool targeted = fault.target.matches(call.name);
    if (request.housekeeping && (!targeted || fault.kind() != plan::FaultKind::credential))
      continue;
    if (request.unrefusable &&
        (fault.is_outage(plan::Outage::Mode::error) || fault.is_outage(plan::Outage::Mode::hang)))
      continue;
    auto* progress = &task.fault_state.progress[i];
    // A request for a credential names no task, so it meets any task's revocation.
    if (task.is_unattributed() && request.grant && !targeted)
      for (auto* other : tasks_.open())
        if (other->fault_state.progress[i].refused_credential)
          progress = &other->fault_state.progress[i];
    Random random(mix(mix(task.fault_state.seed, i), static_cast<std::uint64_t>(progress->fired)));
    const bool named = !fault.target.path.empty() && fault.target.path != "*";
    const auto decided =
        faults::decide(fault, {request, targeted && !request.housekeeping, now(), precedent, named},
                       *progress, random);
    if (!decided) continue;
    call.action.combine(*decided);
    if (fault.kind() == plan::FaultKind::dropped_write) call.seems = history::CallEnd::Outcome::ok;
    if (fault.kind() == plan::FaultKind::reply) call.seems = history::CallEnd::Outcome::error;
    // Whether these can do anything is not known until the reply comes.
    if (decided->rewrites || decided->stream || decided->network || decided->restarts)
      call.awaiting.push_back(i);
    else
      record(task, history::FaultFired{.call = call.id,
                                       .fault = static_cast<int>(i),
                                       .mode = history::mode_of(fault),
                                       .guessed = decided->guessed});
  }
}

void FaultInjector::credential_issued(const protocols::Request& request,
                                      const protocols::Reply& reply) {
  if (std::ranges::count(all_faults(), plan::FaultKind::credential, &plan::Fault::kind) == 0)
    return;
  static const Regex separator(R"(["&=\s]+)");
  std::set<std::string> issued;
  for (const auto& secret : reply.secrets) issued.insert(infer::exact_digest(secret));
  const auto words = separator.replace(reply.body.substr(0, limits::key_search_bytes), " ");
  for (const auto word : split(words, ' ')) issued.insert(infer::exact_digest(word));
  // With no HTTP status this is a connection signing in, and the upstream took its credential.
  if (reply.status == 0) issued.insert(request.credential);
  const auto renew = [&](Task& task) {
    for (auto& progress : task.fault_state.progress)
      // A call that had no credential is let through by any that is issued.
      if (const auto& refused = progress.refused_credential;
          refused && (refused->empty() || issued.contains(*refused)))
        progress.renewed = true;
  };
  renew(tasks_.unattributed());
  for (auto* task : tasks_.open()) renew(*task);
}

void FaultInjector::hold_for_overlap(const plan::Dependency& dependency, OpenCall& call) {
  auto& left = call.task->fault_state.holds_left;
  const bool delays_others = dependency.protocol->shared_connections && !setup_.owns_agent;
  if (left == 0 || call.task->turn < call.task->last_turn || !call.has_effect || delays_others ||
      !active())
    return;
  --left;
  call.action.hold =
      std::min<Duration>(limits::overlap_hold, rules().deadline / (2 * limits::overlap_holds));
}

bool FaultInjector::wants_down(std::size_t index, bool sees_refusals) const {
  if (!active()) return false;
  const auto& fault = all_faults()[index];
  const bool refuses = fault.is_outage(plan::Outage::Mode::refuse);
  // Attempts at a closed port cannot use up a `count` unless they are seen.
  if (refuses && fault.count && !sees_refusals) return false;
  const bool ahead_of_calls =
      refuses && fault.target.names_whole_dependency() && (sees_refusals || !fault.lasts);
  const auto wants = [&](const Task& task) {
    const auto& progress = task.fault_state.progress[index];
    if (!task.treated() || task.turn < fault.turn || faults::is_spent(fault, progress, now()))
      return false;
    // The port opens a moment after an attempt is seen, and a quick agent would be refused once too
    // often. So it opens one attempt early, and the last is reset.
    if (refuses && fault.count && progress.fired + 1 >= *fault.count) return false;
    return progress.fired > 0 || (ahead_of_calls && task.begun() && progress.passed >= fault.after);
  };
  return wants(tasks_.unattributed()) || std::ranges::any_of(tasks_.all(), wants);
}

int FaultInjector::times_fired(std::size_t index) const {
  int total = tasks_.unattributed().fault_state.progress[index].fired;
  for (const auto& task : tasks_.all()) total += task.fault_state.progress[index].fired;
  return total;
}

void FaultInjector::count_refusal(Task& task, std::size_t index) {
  auto& progress = task.fault_state.progress[index];
  if (progress.fired++ == all_faults()[index].count)
    record(task,
           history::Gap{"the agent connected so fast that the closed port refused more "
                        "attempts than `count`",
                        "Use `mode: reset`, which counts exactly, or `for` in place of `count`."});
  if (!progress.since) progress.since = now();
}

void FaultInjector::refusing_unseen(std::size_t index) {
  for (auto* task : tasks_.open())
    if (task->treated() && task->begun() && task->turn >= all_faults()[index].turn &&
        task->fault_state.progress[index].fired++ == 0)
      record(*task,
             history::FaultFired{0, static_cast<int>(index), plan::Outage::Mode::refuse, true});
}

}  // namespace squall::tasks
