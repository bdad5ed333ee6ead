#include "fleet/leader.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/words.h"

// The leader's tracking of its members: their reports, their loss, and the orders that they get.
namespace squall::fleet {

Leader::Leader(tasks::Admission& admission, std::string run, ExperimentSpec spec,
               const std::vector<Replica>& listed)
    : admission_(admission), run_(std::move(run)), spec_(std::move(spec)) {
  for (const auto& replica : listed)
    peers_[replica.id] = {.label = replica.label, .number = ++peers_numbered_};
}

bool Leader::gathered() const {
  return progress_.stop || std::ranges::all_of(peers_, [](const auto& peer) {
           return peer.second.reports > 0 && !peer.second.awaits_baseline;
         });
}

bool Leader::is_confirmed(const std::string& id) const {
  const auto found = enrolled_.find(id);
  return found != enrolled_.end() && found->second.confirmed;
}

Leader::Peer* Leader::peer_for(const MemberMessage& report) {
  if (departed_.contains(report.from.id)) return nullptr;
  const auto [place, is_new] = peers_.try_emplace(report.from.id);
  if (is_new) {
    place->second = {.label = report.from.label, .number = ++peers_numbered_};
    merger_.mark_unobserved(
        0us, admission_.now(),
        fmt::format("the replica {} joined while the task was open", report.from.label));
  }
  return &place->second;
}

void Leader::receive(const MemberMessage& report) {
  auto* peer = peer_for(report);
  if (peer == nullptr) return;
  const auto& member = report.from.id;
  if (report.stop) admission_.stop(*report.stop);
  if (report.seq != ++peer->reports) return lose(member, "lost a report");
  peer->heard = admission_.now();
  peer->ahead.add(report.through - peer->heard, peer->heard);
  peer->older_tasks_open = report.older_tasks_open;
  peer->awaits_baseline = report.awaits_baseline;
  peer->aftermath = report.aftermath;
  peer->leaving = report.state != MemberMessage::State::present;
  peer->busy = report.busy;
  admission_.learn(report.profile);

  for (const auto& claim : report.claims) claimed(claim, member);
  for (const auto& tag : report.missed) withdraw(tag);
  for (const auto& tag : report.following)
    if (const auto found = enrolled_.find(tag); found != enrolled_.end())
      found->second.awaited.erase(member);
  for (const auto& event : report.events) take_event(member, *peer, event);
  take_turns(report);
  peer->through = report.through;

  if (report.state == MemberMessage::State::lapsed) lose(member, "lost its lease");
  if (report.state == MemberMessage::State::left) remove_member(member);
  advance_tasks();
}

// A lost member may still be carrying calls, so no task that was open after its last report can be
// judged.
void Leader::lose(const std::string& member, const std::string& how) {
  const auto& peer = peers_.at(member);
  const auto why = fmt::format("the replica {} {}", peer.label, how);
  abort_unobserved(peer.through, why);
  remove_member(member);
}

void Leader::abort_unobserved(Duration from, const std::string& why) {
  merger_.mark_unobserved(from, Duration::max(), why);
  admission_.stop({"aborted: " + why, true});
  admission_.tracker().close_all();
}

void Leader::remove_member(const std::string& member) {
  for (auto& [tag, enrolled] : enrolled_) enrolled.awaited.erase(member);
  foreign_until_ = admission_.now() + admission_.experiment().task.deadline;
  departed_.insert(member);
  peers_.erase(member);
}

void Leader::cut_off(const std::string& why) {
  abort_unobserved(heard_through(), why);
  while (!peers_.empty()) remove_member(std::string(peers_.begin()->first));
}

Duration Leader::heard_through() const {
  auto time = admission_.now();
  for (const auto& [id, peer] : peers_) time = std::min(time, peer.through);
  return time;
}

// Moves the admission's own events into the merger.
void Leader::collect() {
  progress_ = admission_.advance();
  for (auto& event : std::exchange(progress_.events, {})) {
    const auto* start = std::get_if<history::TaskStart>(&event.body);
    if (start != nullptr && start->live) event.t = enrolled_.at(tags_.at(event.task)).task.at - 1us;
    if (start != nullptr && !start->live)
      enrol({.tag = event.task,
             .id = event.task,
             .group = start->group,
             .live = false,
             .mutation = from_word<plan::Mutation>(start->variant.value_or("")),
             .at = event.t + 1us});
    if (std::holds_alternative<history::TaskClose>(event.body)) {
      const auto tag = std::move(tags_.extract(event.task).mapped());
      order({.kind = LeaderMessage::Kind::close, .task = {.tag = tag}});
      closing_.insert(enrolled_.extract(tag)).position->second.closed = event.t;
      finished_.insert(tag);
    }
    merger_.add_own(std::move(event));
  }
}

tasks::Admission::Progress Leader::advance() {
  const auto now = admission_.now();
  for (auto next = peers_.begin(); next != peers_.end();) {
    const auto& [member, peer] = *next++;
    if (now > peer.heard + limits::fleet_silence)
      lose(std::string(member), peer.reports == 0 ? "did not join" : "fell silent");
  }
  blast::Aftermath aftermath;
  for (const auto& [member, peer] : peers_) {
    aftermath.watch_for = std::max(aftermath.watch_for, peer.aftermath.watch_for);
    if (!peer.aftermath.doubt.empty())
      aftermath.doubt = fmt::format("{}, at the replica {}", peer.aftermath.doubt, peer.label);
  }
  admission_.observe(aftermath);
  std::set<std::string> busy;
  for (const auto& [member, peer] : peers_)
    for (const auto& tag : peer.busy)
      if (const auto found = enrolled_.find(tag); found != enrolled_.end())
        busy.insert(found->second.task.id);
  admission_.tracker().heard_from_all(heard_through(), busy);
  collect();
  advance_tasks();

  auto complete = heard_through();
  for (const auto& [tag, enrolled] : enrolled_)
    if (!enrolled.confirmed) complete = std::min(complete, enrolled.task.at - 1us);
  std::erase_if(closing_, [&](const auto& task) { return task.second.closed < complete; });
  auto progress = progress_;
  progress.events = merger_.release(complete);
  return progress;
}

history::Events Leader::finish() {
  merger_.mark_unobserved(heard_through(), Duration::max(),
                          "the experiment ended before every replica had reported");
  for (auto& event : admission_.finish()) merger_.add_own(std::move(event));
  order({.kind = LeaderMessage::Kind::over});
  return merger_.release(Duration::max());
}

ProgressReport Leader::progress_report() const {
  const bool takes_tasks = gathered() && !admission_.awaits_all_clear;
  return {.treated_room = takes_tasks ? admission_.room(blast::Cohort::treatment) : 0,
          .control_room = takes_tasks ? admission_.room(blast::Cohort::control) : 0,
          .older_tasks_open =
              admission_.now() < foreign_until_ ||
              std::ranges::any_of(peers_, [](const auto& p) { return p.second.older_tasks_open; }),
          .profile = admission_.job_profile(),
          .stopped_by = progress_.stop ? shorten(progress_.stop->reason, limits::kib) : "",
          .treated = progress_.treated,
          .controls = progress_.controls,
          .open = progress_.open,
          .bad = progress_.bad,
          .faults_fired = faults_fired_};
}

void Leader::order(LeaderMessage order) {
  order.run = run_;
  order.seq = ++orders_given_;
  order.at = admission_.now();
  order.progress_report = told_ = progress_report();
  orders_.push_back(std::move(order));
}

std::vector<LeaderMessage> Leader::take_orders() {
  if (admission_.now() >= next_beat_ || progress_report() != told_) {
    next_beat_ = admission_.now() + limits::fleet_beat;
    order({.spec = spec_});
  }
  return std::exchange(orders_, {});
}

}  // namespace squall::fleet
