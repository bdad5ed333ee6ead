#include "fleet/member.h"

#include <algorithm>

#include "tasks/canary.h"

// What a member does with the leader's orders, and what it reports.
namespace squall::fleet {
namespace {

// The leader starts and closes tasks. A member's own close says that the caller hung up.
bool is_reported(const history::Body& body) {
  return !std::holds_alternative<history::TaskStart>(body) &&
         !std::holds_alternative<history::ExperimentStart>(body) &&
         !std::holds_alternative<history::TrialStart>(body);
}

}  // namespace

Member::Member(std::shared_ptr<const plan::Plan> plan, const plan::Experiment& experiment,
               Redactor& redactor, std::function<Duration()> clock, Replica self,
               const LeaderMessage& beat)
    : Admission(std::move(plan), experiment, redactor, beat.spec->seed, std::move(clock)),
      self_(std::move(self)),
      run_(beat.run),
      spec_(*beat.spec),
      next_order_(beat.seq),
      lease_(limits::fleet_lease) {
  receive(beat);
}

void Member::receive(const LeaderMessage& order) {
  const auto held = lock();
  if (done_ || lapsed()) return;
  if (order.seq != std::exchange(next_order_, order.seq + 1) || now() >= lease_) return lapse();
  ahead_.add(order.at - now(), now());
  // The lease runs from when the order was sent, so a delayed order cannot extend it too far.
  lease_ = order.at - ahead_.value() + limits::fleet_lease;
  fault_until(std::min(lease_, radius_.duration - ahead_.value()));
  progress_report_ = order.progress_report;
  older_tasks_elsewhere_ = progress_report_.older_tasks_open;
  treated_elsewhere_ = treated_elsewhere_ || progress_report_.treated > 0;
  profile_.jobs.add(progress_report_.profile);
  if (!progress_report_.stopped_by.empty()) lift();
  obey(order);
}

void Member::obey(const LeaderMessage& order) {
  const auto& tag = order.task.tag;
  const auto task = followed_.find(tag);
  const bool known = task != followed_.end();
  switch (order.kind) {
    case LeaderMessage::Kind::enrol:
      if (!known && missed_start_of(order.task)) return next_.missed.push_back(tag);
      if (!known) follow(order.task);
      followed_.at(tag).claimed = false;
      return next_.following.push_back(tag);
    case LeaderMessage::Kind::confirm:
      if (known) tracked(tag).fault_state.allowed = true;
      return;
    case LeaderMessage::Kind::withdraw:
      if (!order.member.empty() && order.member != self_.id) return;
      declined_->add(blast::RecentKeys::hash_of(tag), now());
      stop_following(tag);
      tasks_.erase(tag);
      return;
    case LeaderMessage::Kind::turn:
      if (!known || order.member != self_.id) return;
      task->second.granted = true;
      return end_turn(tag, task->second);
    case LeaderMessage::Kind::tally:
      if (order.member != self_.id) add_tally(order.member, order.tally);
      return;
    case LeaderMessage::Kind::close: return stop_following(tag);
    case LeaderMessage::Kind::over:
      lift();
      tracker().close_all();
      done_ = true;
      return;
    default: return;
  }
}

// Whether a call of this task has already passed through this replica without being recorded.
bool Member::missed_start_of(const Enrolment& task) const {
  return task.live && (declined_->has(blast::RecentKeys::hash_of(task.tag)) ||
                       (!task.fronted && seen_before_arming(task.key_hash ^ mask_for(task.tag))));
}

void Member::follow(const Enrolment& task) {
  const bool treated = task.group == history::Group::treatment;
  followed_[task.tag] = {.treated = treated, .key_bytes = task.key_bytes};
  treated_elsewhere_ = treated_elsewhere_ || treated;
  tasks_[task.tag] = task.tag;
  if (!task.live) tasks_[tasks::trace_id_of(task.tag)] = task.tag;
  places_[task.tag] = {treated ? blast::Cohort::treatment : blast::Cohort::control, task.id,
                       !task.live};
  tracker().start(task.tag, {.group = task.group, .live = task.live, .fronted = task.fronted},
                  task.mutation);
  tracked(task.tag).fault_state.allowed = false;
  if (!task.live && on_canary) on_canary(task);
}

void Member::stop_following(const std::string& tag) {
  gather_events();
  const auto task = followed_.extract(tag);
  if (!task) return;
  places_.erase(tag);
  std::erase_if(traces_, [&](const auto& trace) { return trace.second == tag; });
  tracker().close(tag, {});
  if (!task.mapped().witnessed) tracked(tag).message = {};  // another replica clears it away
  log_.take();  // discards the close event, which the leader records itself
  releases_ = releases_ || (task.mapped().treated && task.mapped().witnessed);
}

void Member::lift() {
  releases_ = releases_ || !lifted_;
  lifted_ = true;
  tracker().lift();
}

void Member::lapse() {
  state_ = MemberMessage::State::lapsed;
  lift();
}

void Member::abort(const blast::Stop& stop) {
  const auto held = lock();
  if (!lifted_) next_.stop = stop;
  lift();
}

void Member::become(MemberMessage::State state) {
  const auto held = lock();
  if (!lapsed()) state_ = state;
  next_heartbeat_ = 0us;
  lift();
}

void Member::leave() {
  const auto held = lock();
  on_urgent = nullptr;
  tracker().close_all();
}

void Member::gather_events() {
  for (auto& event : log_.take()) {
    if (!is_reported(event.body)) continue;
    if (const auto task = followed_.find(event.task); task != followed_.end())
      task->second.witnessed = true;
    next_.events.push_back(std::move(event));
  }
}

void Member::add_tally(const std::string& member, const FaultCounts& tally) {
  const auto task = followed_.find(tally.tag);
  if (task == followed_.end()) return;
  auto& progress = tracked(tally.tag).fault_state.progress;
  if (tally.faults.size() != progress.size()) return;
  auto& before = task->second.elsewhere[member];
  before.resize(progress.size());
  for (std::size_t i = 0; i < progress.size(); ++i) {
    const auto& count = tally.faults[i];
    progress[i].passed += count.passed - before[i].passed;
    progress[i].fired += count.fired - before[i].fired;
    if (count.since && !progress[i].since) progress[i].since = *count.since - ahead_.value();
    if (!progress[i].refused_credential) progress[i].refused_credential = count.refused_credential;
    progress[i].renewed = progress[i].renewed || count.renewed;
  }
  before = tally.faults;
  for (const auto& trace : tally.traces)
    if (traces_.emplace(trace, tally.tag).second) task->second.traces_elsewhere.insert(trace);
}

FaultCounts Member::tally_of(const std::string& tag, const Followed& task) {
  FaultCounts tally{.tag = tag};
  const auto& progress = tracked(tag).fault_state.progress;
  for (std::size_t i = 0; i < progress.size(); ++i) {
    auto& count = tally.faults.emplace_back(FaultCount{progress[i].passed, progress[i].fired});
    for (const auto& [member, counts] : task.elsewhere) {
      count.passed -= counts[i].passed;
      count.fired -= counts[i].fired;
    }
    count.since = i < task.told.faults.size() ? task.told.faults[i].since : std::nullopt;
    if (!count.since && progress[i].since) count.since = *progress[i].since + ahead_.value();
    count.refused_credential = progress[i].refused_credential;
    count.renewed = progress[i].renewed;
  }
  for (const auto& [trace, owner] : traces_)
    if (owner == tag && !task.traces_elsewhere.contains(trace)) tally.traces.push_back(trace);
  return tally;
}

std::optional<MemberMessage> Member::take_report() {
  const auto held = lock();
  if (done_) return std::nullopt;
  if (now() >= lease_) lapse();
  if (log_.overflowed() && !lifted_) next_.stop = {"aborted: the event queue overflowed", true};
  if (log_.overflowed()) lapse();
  gather_events();
  std::vector<std::string> busy;
  for (auto& [tag, task] : followed_) {
    if (!task.witnessed) continue;
    if (task.waiting > 0 || tracker().is_busy(tag)) busy.push_back(tag);
    if (auto tally = tally_of(tag, task); tally != task.told)
      next_.tallies.push_back(task.told = tally);
  }
  done_ = state_ == MemberMessage::State::left || lapsed();
  const bool has_changes =
      done_ || next_.stop || busy != told_busy_ || older_tasks_open != told_older_ ||
      awaits_baseline != told_awaiting_ || !next_.claims.empty() || !next_.following.empty() ||
      !next_.missed.empty() || !next_.events.empty() || !next_.tallies.empty() ||
      !next_.turns_done.empty() || !next_.turns_wanted.empty();
  if (!has_changes && now() < next_heartbeat_) return std::nullopt;
  next_heartbeat_ = now() + limits::fleet_beat;

  auto report = std::exchange(next_, {});
  const auto on_leaders_clock = [&](Duration time) {
    return std::max(time + ahead_.value(), reported_through_);
  };
  for (auto& claim : report.claims) claim.at = on_leaders_clock(claim.at) + 1us;
  for (auto& event : report.events) event.t = on_leaders_clock(event.t);
  report.through = reported_through_ = on_leaders_clock(now());
  report.run = run_;
  report.from = self_;
  report.seq = ++reports_;
  report.state = state_;
  report.older_tasks_open = told_older_ = older_tasks_open;
  report.awaits_baseline = told_awaiting_ = awaits_baseline;
  report.aftermath = aftermath_;
  report.profile = profile_.jobs;
  report.busy = told_busy_ = std::move(busy);
  return report;
}

}  // namespace squall::fleet
