#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "infer/digests.h"
#include "infer/purpose.h"
#include "tasks/tracker.h"

// A call's life: whose it is, what the faults do to it, and how it ends.
namespace squall::tasks {
namespace {

using history::Group;
using history::Role;
using Outcome = history::CallEnd::Outcome;

constexpr std::size_t reply_samples = 8;

}  // namespace

// A call with no task's id is a heartbeat if it is named like one, or if the agent keeps making it
// with no task in hand and no fault in place.
bool Tracker::is_heartbeat(const plan::CallName& name, const protocols::Request& request) {
  if (rules().shape() == plan::Shape::process || request.grant) return false;
  const auto singles_out = [&](const plan::CallPattern& pattern) {
    return !pattern.path.empty() && pattern.matches(name);
  };
  const auto& faults = scope_.experiment.faults;
  if (std::ranges::any_of(faults, singles_out, &plan::Fault::target) || signals_.names(name) ||
      (rules().effects && std::ranges::any_of(*rules().effects, [&](const auto& effect) {
         return effect.call.matches(name);
       })))
    return false;
  const auto kind =
      infer::normalized_line_digest(name.text() + " " + request.body.substr(0, limits::kib));
  if (infer::is_health_check(name.path) || scope_.profile.heartbeats.contains(kind)) return true;

  const bool idle = std::ranges::all_of(
      tasks_, [&](const Task& task) { return task.group == Group::control && has_ended(task); });
  if (!idle || foreign_active_at_ || idle_calls_.size() >= limits::kept_signals) return false;
  const auto first = idle_calls_.try_emplace(kind, scope_.log.now()).first->second;
  if (scope_.log.now() - first < 20ms) return false;
  scope_.profile.heartbeats.insert(kind);
  return true;
}

Task* Tracker::owner_of(const plan::CallName& name, const protocols::Request& request) {
  if (auto* keyed = find(request.key)) return keyed;
  if (!scope_.owns_agent) return nullptr;
  Task* named = nullptr;
  for (const auto* text : {&request.path, &request.query, &request.fields, &request.body})
    if (auto* task = named_in(*text); task != nullptr && (named == nullptr || named->closed))
      named = task;
  if (named != nullptr) return named;
  if (is_heartbeat(name, request)) return nullptr;
  if (foreign_active_at_ && tasks_.empty()) foreign_active_at_ = scope_.log.now();
  auto* guessed = only_in_flight();
  return guessed != nullptr ? guessed : unattributed_if_active();
}

// Whether failing the call could harm other tasks than its own.
bool Tracker::is_shared(const protocols::Request& request) const {
  const auto& radius = scope_.experiment.blast_radius;
  return (request.queue && request.queue->messages.size() > 1) ||
         (request.grant && !(radius && radius->allow_shared_credentials));
}

// Where squall does not see requests enter the agent, nothing shows that many of them share one
// key. So a key meets the fault no more often than one task plausibly would.
bool Tracker::has_had_its_faults(Task& task) {
  if (!task.live || task.fronted) return false;
  std::int64_t fired = 0;
  for (const auto& progress : task.progress) fired += progress.fired;
  if (fired >= std::int64_t{2} * rules().max_attempts && !std::exchange(task.lifted, true))
    record(task, history::Lifted{});
  return task.lifted;
}

faults::Action Tracker::inject(std::uint64_t id, OpenCall& call) {
  faults::Action action;
  auto& task = *call.task;
  if (!faulting() || task.group != Group::treatment || !task.faults_allowed) return action;
  const auto& all = scope_.experiment.faults;
  const auto still_due = [&](std::size_t i) {
    return all[i].target.matches(call.name) &&
           !faults::is_spent(all[i], task.progress[i], scope_.log.now());
  };
  if (std::ranges::any_of(std::views::iota(std::size_t{0}, all.size()), still_due) &&
      has_had_its_faults(task))
    return action;
  for (std::size_t i = 0; i < all.size() && action.forwards(); ++i) {
    const bool targeted = all[i].target.matches(call.name);
    if (call.request.housekeeping && (!targeted || all[i].kind() != plan::FaultKind::credential))
      continue;
    if (call.request.unrefusable &&
        (all[i].is_outage(plan::Outage::Mode::error) || all[i].is_outage(plan::Outage::Mode::hang)))
      continue;
    auto* progress = &task.progress[i];

    // A refresh names no task, and meets whichever task's revocation there is.
    if (&task == &unattributed_ && call.request.grant && !targeted)
      for (auto* other : open_)
        if (other->progress[i].refused_credential) progress = &other->progress[i];
    const auto ordinal = static_cast<std::uint64_t>(progress->fired);
    Random random(mix(mix(task.seed, i), ordinal));
    const auto decided = faults::decide(
        all[i], {call.request, targeted && !call.request.housekeeping, scope_.log.now()}, *progress,
        random);
    if (!decided) continue;
    action.combine(*decided);
    if (decided->refusal.kind == protocols::Refusal::Kind::dead_session)
      dead_sessions_.emplace(call.name.dependency, call.request.rpc.session);
    // Whether these can do anything is not known until the reply comes.
    if (decided->rewrites || decided->stream || decided->network || decided->restarts)
      call.awaiting.push_back(i);
    else
      record(task, history::FaultFired{id, static_cast<int>(i), history::mode_of(all[i])});
  }
  return action;
}

std::optional<BegunCall> Tracker::begin(const plan::Dependency& dependency,
                                        protocols::Request request, const std::string& owner,
                                        bool may_fault) {
  if (retired_) return std::nullopt;
  for (const auto& secret : request.secrets) scope_.redactor.learn(secret);
  if (!request.credential.empty()) request.credential = infer::exact_digest(request.credential);
  OpenCall call{.name = {dependency.name, request.verb, request.path, request.mutation},
                .request = std::move(request),
                .began = scope_.log.now()};
  const bool is_rpc = protocols::is_rpc(call.request.api);
  const bool followed = (is_rpc && rpc_begins(call)) || call.request.queue || call.request.grant;
  follow_foreign_work(call);
  const bool housekeeping = call.request.housekeeping && !call.request.grant;
  if (housekeeping && !(is_rpc && followed)) return std::nullopt;
  const bool nobodys = housekeeping || (call.request.queue && queue_command_begins(call));
  // A line that is not JSON-RPC has no reply that could be told from the others.
  may_fault = (may_fault || call.task != nullptr) && !(call.request.opaque && dependency.command);
  if (!nobodys && call.task == nullptr)
    call.task = owner.empty() ? owner_of(call.name, call.request) : find(owner);
  if (call.task != nullptr &&
      (call.task->closed || (!call.task->begun && !sees_a_part_ && call.task != &unattributed_)))
    call.task = nullptr;
  const bool foreign = may_be_foreign_work(call);
  if (call.task == nullptr && !followed && !foreign && !call.takes_work) return std::nullopt;

  BegunCall begun{.call = ++last_call_};
  if (foreign) foreign_.call_began(begun.call);
  if (foreign && call.task == &unattributed_) may_fault = false;
  // Nothing says what its empty answer would be, so it gets none.
  if (call.takes_work && !foreign_.delivers(*call.takes_work)) {
    begun.action.breaks = faults::Action::Break::hang;
    call.task = nullptr;
  }
  // A session that has died stays dead, for every task and after the fault is lifted.
  if (session_is_dead(call)) {
    begun.action = faults::refusing({protocols::Refusal::Kind::dead_session, 404});
    may_fault = false;
  }
  if (call.task != nullptr) {
    auto start = describer_.describe(dependency, call.name, call.request, call.task->live);
    start.call = begun.call;
    call.matters_when_abandoned =
        !start.effects.empty() || (start.write && start.role == Role::tool);
    call.late = call.task != &unattributed_ && rules().shape() != plan::Shape::process &&
                has_ended(*call.task);
    call.normalized_digest = start.normalized_digest;
    call.exact = start.exact;
    call.says = signals_.said_by(call.name, call.request.body);
    call.recorded = true;
    if (start.role == Role::model || start.role == Role::tool) call.task->worked = true;
    call.holds_task = !nobodys;
    if (call.holds_task) {
      ++call.task->open_calls;
      call.task->last_activity = scope_.log.now();
    }
    if (is_rpc) supersede(call);
    record(*call.task, start);
    look_for_unfinished(*call.task, start, call.request);
    begun.treated = call.task->group == Group::treatment;
    if (may_fault && (scope_.owns_agent || !is_shared(call.request)))
      begun.action = inject(begun.call, call);
    if (begun.action.breaks == faults::Action::Break::hang ||
        call.task->hung.contains(call.normalized_digest))
      call.task->hung[call.normalized_digest] = begun.call;
    if (call.request.queue && begun.action.forwards()) requeueing(call);
    call.action = begun.action;
    call.held = is_rpc && (call.action.breaks == faults::Action::Break::hang ||
                           call.action.stream || call.action.delay > 0us);
    // An MCP client may give up on it unseen, so the task does not wait for it to end.
    if (is_rpc && call.action.breaks == faults::Action::Break::hang) let_go(call);
  }
  call.request.body.clear();
  call.request.body.shrink_to_fit();
  calls_.emplace(begun.call, std::move(call));
  if (on_outage_change) on_outage_change();
  return begun;
}

void Tracker::answered(std::uint64_t id, const protocols::Reply& reply) {
  const auto found = calls_.find(id);
  if (retired_ || found == calls_.end()) return;
  auto& call = found->second;
  for (const auto& secret : reply.secrets) scope_.redactor.learn(secret);
  const bool done = reply.result == protocols::Reply::Result::done;
  call.answered = scope_.log.now();
  learn_tools(call, reply);
  if (call.held) let_go(call);
  if (done && call.request.grant) {
    const auto renew = [](Task& task) {
      for (auto& progress : task.progress)
        progress.renewed = progress.refused_credential.has_value();
    };
    renew(unattributed_);
    for (auto* task : open_) renew(*task);
  }
  if (call.recorded) {
    record(*call.task, describe_answer(id, call.request, reply));
    if (call.says && done)
      signal(*call.task, {*call.says, history::Signal::Source::call,
                          describer_.stored_name(call.name, call.request, call.task->live).text()});
    if (awaiting(call, plan::FaultKind::model) == nullptr) remember_tool_call(call, reply.body);
    auto& samples = scope_.profile.reply_samples;
    for (const auto& fault : scope_.experiment.faults)
      if (done && scope_.owns_agent && call.task->group == Group::control &&
          fault.kind() == plan::FaultKind::corrupt && fault.target.matches(call.name) &&
          call.task->progress.front().passed++ >= fault.after && samples.size() < reply_samples)
        samples.push_back(reply.body);
  }
  if (done && call.takes_work) took_by_other_means(call, reply);
  if (done && call.request.queue) queue_command_answered(call, reply);
  if (done && awaiting(call, plan::FaultKind::restart) != nullptr) restart_after(id, call);
  if (on_outage_change) on_outage_change();
}

void Tracker::let_go(OpenCall& call) {
  if (!std::exchange(call.holds_task, false)) return;
  --call.task->open_calls;
  call.task->last_activity = scope_.log.now();
}

void Tracker::ended(history::CallEnd end) {
  const auto found = calls_.find(end.call);
  if (retired_ || found == calls_.end()) return;
  auto& call = found->second;
  if (std::exchange(call.over, true)) return;
  foreign_.call_ended(end.call);
  // The agent is done with a call that has no reply, which may still be on its way.
  const bool under_way = call.request.one_way && end.forwarded;
  // A reply that a fault could do nothing to does not use up its `count`.
  if (!under_way)
    for (const auto fault : std::exchange(call.awaiting, {})) --call.task->progress[fault].fired;
  // The upstream may yet say what became of a write that the agent gave up on.
  if (!under_way && (end.outcome != Outcome::abandoned || !call.matters_when_abandoned))
    let_go(call);
  if (!call.recorded) return;
  if (call.cut_as && end.outcome == Outcome::abandoned) {
    end.outcome = *call.cut_as;
    end.due_in.reset();
  }
  if (end.outcome == Outcome::ok)
    call.task->late_failures.erase(call.normalized_digest);
  else if (call.late && call.matters_when_abandoned &&
           call.task->late_failures.size() < limits::kept_signals)
    call.task->late_failures.insert(call.normalized_digest);
  end.untrusted =
      end.outcome == CallEnd::Outcome::unreachable && contains(end.detail, "certificate");
  end.detail = scope_.redactor.evidence(end.detail);
  record(*call.task, std::move(end));
}

void Tracker::forget(std::uint64_t id) {
  const auto found = calls_.find(id);
  if (retired_ || found == calls_.end()) return;
  let_go(found->second);
  foreign_.call_ended(id);
  calls_.erase(found);
}

// In the lab a hang is a black hole, which keeps what it took: whether that pins the agent is part
// of the question. On the gateway nothing is held longer than its task is watched.
Release Tracker::release_of(std::uint64_t id) const {
  const auto found = calls_.find(id);
  if (scope_.owns_agent || found == calls_.end() || found->second.task == nullptr)
    return Release::not_yet;
  const auto& call = found->second;
  const auto& task = *call.task;
  if (faulting() && !task.closed) return Release::not_yet;
  const auto latest = task.hung.find(call.normalized_digest);
  const bool superseded = latest != task.hung.end() && latest->second != id;
  // A retry, or the task's end, may have crossed another replica.
  const bool unwanted = superseded || task.finished || task.claim || sees_a_part_;
  return call.matters_when_abandoned && unwanted ? Release::drop : Release::let_through;
}

}  // namespace squall::tasks
