#include <fmt/core.h>

#include <algorithm>

#include "fleet/leader.h"

// A task's life across the fleet: taking it in, its turns, and its events.
namespace squall::fleet {
namespace {

blast::Cohort cohort_for(const Enrolment& task) {
  return task.group == history::Group::treatment ? blast::Cohort::treatment
                                                 : blast::Cohort::control;
}

// Each member numbers its calls from 1, so the member's number is added to make them unique.
void renumber(history::Body& body, std::uint64_t member) {
  const auto shift = [&](std::uint64_t& call) { call += call == 0 ? 0 : member << 32; };
  std::visit(
      [&](auto& event) {
        if constexpr (requires { event.call; }) shift(event.call);
        if constexpr (requires { event.by; }) {
          shift(event.from);
          shift(event.by);
        }
      },
      body);
}

bool is_claim(const history::Body& body) {
  return std::holds_alternative<history::Signal>(body) ||
         std::holds_alternative<history::Answer>(body);
}

}  // namespace

void Leader::claimed(const Enrolment& claim, const std::string& member) {
  const auto found = enrolled_.find(claim.tag);
  // Two members claimed the task at once. A member that joined later missed the task's start, and
  // is told to withdraw.
  if (found != enrolled_.end() && !found->second.confirmed &&
      found->second.awaited.contains(member)) {
    found->second.task.at = std::min(found->second.task.at, claim.at);
    return;
  }
  const bool is_new =
      found == enrolled_.end() && !finished_.contains(claim.tag) && !tags_.contains(claim.id);
  if (is_new && gathered() && (claim.fronted || !progress_report().older_tasks_open) &&
      admission_.reserve(cohort_for(claim)))
    return enrol(claim);
  order({.kind = LeaderMessage::Kind::withdraw, .task = {.tag = claim.tag}, .member = member});
}

void Leader::enrol(const Enrolment& task) {
  auto& enrolled = enrolled_[task.tag] = {.task = task};
  for (const auto& [member, peer] : peers_) enrolled.awaited.insert(member);
  tags_[task.id] = task.tag;
  order({.kind = LeaderMessage::Kind::enrol, .task = task});
}

// No fault has touched an unconfirmed task, so its place in the budget is refunded.
void Leader::withdraw(const std::string& tag) {
  const auto found = enrolled_.find(tag);
  if (found == enrolled_.end() || found->second.confirmed || !found->second.task.live) return;
  admission_.refund(cohort_for(found->second.task));
  order({.kind = LeaderMessage::Kind::withdraw, .task = {.tag = tag}});
  tags_.erase(found->second.task.id);
  enrolled_.erase(found);
}

// A member's timestamps are never later than the true time. The agent's claims of success or
// failure are shifted so that they are never earlier. Clock skew then cannot make work seem to
// follow a claim that it preceded.
void Leader::take_event(const std::string& member, Peer& peer, history::Event event) {
  if (event.task.empty()) {
    // An idle worker matters only at the member where the last task was received.
    if (std::holds_alternative<history::Lifted>(event.body) ? !peer.leaving
                                                            : member == last_receiver_)
      merger_.add_reported(std::move(event));
    return;
  }
  const auto found = enrolled_.find(event.task);
  const auto closed = closing_.find(event.task);
  if (found == enrolled_.end() && closed == closing_.end()) return;
  auto& enrolled = found != enrolled_.end() ? found->second : closed->second;
  renumber(event.body, peer.number);
  event.task = enrolled.task.id;
  event.t = enrolled.latest[member] =
      std::max({event.t - (is_claim(event.body) ? peer.ahead.value() : 0us), enrolled.task.at,
                enrolled.latest[member]});
  if (std::holds_alternative<history::QueueStep>(event.body)) last_receiver_ = member;
  if (peer.leaving)
    event.body =
        history::Gap{fmt::format("the replica {} shut down while the task was open", peer.label)};
  if (enrolled.confirmed)
    absorb(std::move(event));
  else
    enrolled.early.push_back(std::move(event));
}

void Leader::absorb(history::Event event) {
  faults_fired_ += std::holds_alternative<history::FaultFired>(event.body) ? 1 : 0;
  admission_.tracker().hear_of(event.task, event.body);
  if (!std::holds_alternative<history::TaskClose>(event.body))
    merger_.add_reported(std::move(event));
}

void Leader::take_turns(const MemberMessage& report) {
  const auto& member = report.from.id;
  for (const auto& tally : report.tallies) {
    const auto found = enrolled_.find(tally.tag);
    if (found == enrolled_.end()) continue;
    order({.kind = LeaderMessage::Kind::tally, .member = member, .tally = tally});
    if (!tally.traces.empty()) admission_.saw_trace(found->second.task.id, {tally.traces.front()});
  }
  for (const auto& tag : report.turns_done) {
    const auto found = enrolled_.find(tag);
    if (found == enrolled_.end() || !found->second.turn_given ||
        found->second.turns.front() != member)
      continue;
    found->second.turns.pop_front();
    found->second.turn_given.reset();
  }
  for (const auto& tag : report.turns_wanted)
    if (const auto found = enrolled_.find(tag); found != enrolled_.end())
      found->second.turns.push_back(member);
}

void Leader::advance_tasks() {
  const auto now = admission_.now();
  bool started = false;
  for (auto next = enrolled_.begin(); next != enrolled_.end();) {
    auto& [tag, enrolled] = *next++;
    if (!enrolled.confirmed && enrolled.task.live && progress_.stop) {
      withdraw(std::string(tag));
      continue;
    }
    if (!enrolled.awaited.empty()) continue;
    if (!std::exchange(enrolled.confirmed, true)) {
      const auto& task = enrolled.task;
      if (task.live) admission_.start_reserved(task.id, cohort_for(task), task.fronted);
      started = true;
      order({.kind = LeaderMessage::Kind::confirm, .task = {.tag = tag}});
      for (auto& event : std::exchange(enrolled.early, {})) absorb(std::move(event));
    }
    if (enrolled.turn_given && now > *enrolled.turn_given + limits::fleet_wait) {
      enrolled.turns.pop_front();
      enrolled.turn_given.reset();
    }
    if (enrolled.turn_given || enrolled.turns.empty()) continue;
    enrolled.turn_given = now;
    order({.kind = LeaderMessage::Kind::turn,
           .task = {.tag = tag},
           .member = enrolled.turns.front()});
  }
  // A start must be in the merger before anything later is released.
  if (started) collect();
}

}  // namespace squall::fleet
