#include "gateway/fleet.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/map_to.h"
#include "base/text.h"
#include "blast/refusals.h"
#include "gateway/canaries.h"
#include "gateway/log.h"
#include "infer/digests.h"
#include "runner/payload.h"

namespace squall::gateway {
namespace {

using fleet::LeaderMessage;
using fleet::MemberMessage;

// After a run ends, long enough for its leader to judge it and store the result.
constexpr Duration result_expected_for = 60s;

std::string label_for(const Address& admin) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt::format("{} ({})", printable(host.data()), admin.text());
}

ArmedState state_of(const fleet::Member& member) {
  const auto& progress = member.progress_report();
  const auto& radius = *member.experiment().blast_radius;
  const bool stopped = member.lifted();
  return {.experiment = member.spec().experiment,
          .run = member.run(),
          .state = stopped ? "finishing" : "armed",
          .by = member.spec().by,
          .since = member.spec().started,
          .left = stopped ? 0us : std::max(radius.duration - member.since_arming(), 0us),
          .max_tasks = radius.max_tasks,
          .treated = progress.treated,
          .controls = progress.controls,
          .open = progress.open,
          .bad = progress.bad,
          .faults_fired = progress.faults_fired,
          .stopped_by = progress.stopped_by};
}

}  // namespace

Fleet::Fleet(net::Loop& loop, Workers& workers, Listeners& listeners, Redactor& redactor,
             const std::string& url, const Address& admin, Hooks hooks)
    : loop_(loop),
      workers_(workers),
      listeners_(listeners),
      redactor_(redactor),
      hooks_(std::move(hooks)),
      self_{random_hex(16), label_for(admin)},
      timer_(loop, [this] { advance(); }),
      channel_(url, self_,
               {[this](const std::string& salt) { loop_.post([this, salt] { connected(salt); }); },
                [this](const std::string& why) { loop_.post([this, why] { lost(why); }); },
                [this](std::vector<LeaderMessage> orders, std::vector<MemberMessage> reports) {
                  loop_.post([this, orders = std::move(orders), reports = std::move(reports)] {
                    for (const auto& order : orders) receive(order);
                    for (const auto& report : reports)
                      if (const auto leader = leaders_.find(report.run); leader != leaders_.end())
                        leader->second->receive(report);
                    advance();
                  });
                }}) {}

Fleet::~Fleet() {
  for (auto& membership : memberships_) {
    membership.member->become(MemberMessage::State::left);
    if (const auto report = membership.member->take_report()) channel_.send(*report);
    leave(membership);
  }
}

void Fleet::use(std::shared_ptr<const plan::Plan> plan) {
  plan_ = std::move(plan);
  std::string terms;
  for (const auto& experiment : plan_->experiments) terms += fleet::terms_of(experiment) + " ";
  channel_.offer(terms);
}

void Fleet::connected(const std::string& salt) {
  infer::use_salt(salt);
  trouble_.clear();
  log(Level::info, "fleet-joined", {{"replica", self_.label}});
}

void Fleet::lost(const std::string& why) {
  if (std::exchange(trouble_, why) != why) log(Level::warning, "fleet-lost", {{"reason", why}});
  for (auto& [run, leader] : leaders_) leader->cut_off("the database was lost");
  for (auto& membership : memberships_) membership.member->become(MemberMessage::State::lapsed);
  advance();
}

void Fleet::list_replicas(std::function<void(const fleet::ReplicaList&)> answer) {
  channel_.list_replicas(
      [this, answer = std::move(answer), halts = halts_](fleet::ReplicaList listed) {
        loop_.post([this, answer, halts, listed = std::move(listed)]() mutable {
          if (!listed.failure.empty())
            listed.failure = "nothing can be armed without the fleet's database: " + listed.failure;
          else if (halts != halts_)
            listed.failure = "a halt came while the experiment was being armed";
          answer(listed);
        });
      });
}

std::vector<fleet::Replica> Fleet::replicas_for(const plan::Experiment& experiment,
                                                const fleet::ReplicaList& listed) const {
  if (!listed.failure.empty()) throw Refused(503, listed.failure);
  const auto terms = fleet::terms_of(experiment);
  if (const auto objection = objection_to({experiment.name, terms})) throw Refused(409, *objection);
  std::vector<fleet::Replica> replicas;
  for (const auto& entry : listed.entries) {
    const auto label = printable(entry.replica.label);
    if (entry.silent > limits::fleet_lease)
      throw Refused(503, fmt::format("the replica {} has been silent for {}, and may be carrying "
                                     "calls. After {} it counts as gone; arm again then.",
                                     label, show(entry.silent), show(limits::fleet_forgets)));
    if (!contains(entry.terms, terms))
      throw Refused(409, fmt::format("the replica {} has another version of {}, or none. Give "
                                     "every replica the same file.",
                                     label, experiment.name));
    replicas.push_back(entry.replica);
  }
  return replicas;
}

void Fleet::lead(fleet::Leader& leader) {
  leaders_[leader.run()] = &leader;
  publish_led_runs();
  timer_.after(0us);
}

void Fleet::stop_leading(fleet::Leader& leader) {
  channel_.send(leader.take_orders());
  leaders_.erase(leader.run());
  publish_led_runs();
}

void Fleet::publish_led_runs() {
  std::set<std::string> runs;
  for (const auto& [run, leader] : leaders_) runs.insert(run);
  channel_.lead(std::move(runs));
}

void Fleet::receive(const LeaderMessage& order) {
  if (order.kind == LeaderMessage::Kind::halt && order.spec) {
    lift(order.spec->experiment, {.reason = order.progress_report.stopped_by, .ordered = true});
    return;
  }
  for (auto& membership : memberships_)
    if (membership.member->run() == order.run) return membership.member->receive(order);
  if (order.spec &&
      std::ranges::none_of(ended_, [&](const auto& one) { return one.first.run == order.run; }))
    join(order);
}

std::optional<std::string> Fleet::objection_to(const fleet::ExperimentSpec& spec) const {
  const auto* experiment = plan_->experiment(spec.experiment);
  if (experiment == nullptr || !experiment->blast_radius ||
      fleet::terms_of(*experiment) != spec.terms)
    return fmt::format("the replica {} has another version of the experiment", self_.label);
  for (const auto& membership : memberships_)
    if (!membership.member->done())
      if (auto clash = blast::clash(*experiment, membership.member->experiment(),
                                    membership.member->spec().by))
        return clash;
  return std::nullopt;
}

void Fleet::join(const LeaderMessage& beat) {
  if (const auto objection = objection_to(*beat.spec)) {
    channel_.send(MemberMessage{.run = beat.run,
                                .from = self_,
                                .seq = 1,
                                .state = MemberMessage::State::lapsed,
                                .stop = blast::Stop{"aborted: " + *objection, true}});
    return remember({.experiment = beat.spec->experiment, .run = beat.run, .state = "finishing"});
  }
  auto& membership = memberships_.emplace_back();
  membership.plan = plan_;
  membership.led_here = leaders_.contains(beat.run);
  membership.member = std::make_shared<fleet::Member>(
      plan_, *plan_->experiment(beat.spec->experiment), redactor_, monotonic_now, self_, beat);
  membership.member->on_urgent = [this] {
    if (!advance_posted_.exchange(true)) loop_.post([this] { advance(); });
  };
  expect_canaries(membership);
  if (draining_) membership.member->become(MemberMessage::State::leaving);
  membership.monitor.emplace(loop_, workers_, listeners_, *membership.member);
  hooks_.admissions_changed();
  membership.monitor->on_active();
  if (!membership.led_here)
    log(Level::info, "armed",
        {{"experiment", beat.spec->experiment}, {"run", beat.run}, {"by", beat.spec->by}});
}

// Any replica's worker may take a canary, and a corrupt one is known only by its bytes.
void Fleet::expect_canaries(Membership& membership) {
  const auto& experiment = membership.member->experiment();
  if (!experiment.task.queue) return;
  auto& tracker = membership.member->tracker();
  membership.sweeper.emplace(*membership.plan, experiment.task, loop_, tracker, redactor_,
                             addresses_for(experiment.task, listeners_));
  membership.member->on_canary = [&](const fleet::Enrolment& task) {
    const auto canary = runner::make_canary(experiment, task.id, task.group, task.mutation);
    tracker.enqueued(task.id, runner::message_for(*membership.plan, *experiment.task.queue, task.id,
                                                  canary.payload));
    // The producer sends it through the leader's own listener.
    if (membership.led_here && canary.start.corrupt_payload)
      tracker.corrupts_on_entry(task.id, canary.payload);
  };
}

std::vector<std::string> Fleet::lift(const std::string& name, const blast::Stop& stop) {
  std::vector<std::string> names;
  for (auto& membership : memberships_) {
    const auto& experiment = membership.member->spec().experiment;
    if (!name.empty() && name != experiment) continue;
    if (!membership.member->lifted()) names.push_back(experiment);
    membership.member->abort(stop);
  }
  hooks_.halted(name, stop);
  return names;
}

std::vector<std::string> Fleet::halt(const std::string& name, const std::string& reason) {
  ++halts_;
  channel_.send({fleet::halt_order(name, reason)});
  auto names = lift(name, {.reason = reason, .ordered = true});
  advance();
  return names;
}

void Fleet::drain() {
  draining_ = true;
  for (auto& membership : memberships_) membership.member->become(MemberMessage::State::leaving);
  advance();
}

void Fleet::leave(Membership& membership) {
  membership.member->leave();
  membership.monitor.reset();
  membership.reader.reset();
}

void Fleet::remember(ArmedState state) {
  ended_.emplace_back(std::move(state), monotonic_now());
  if (ended_.size() > limits::kept_results) ended_.pop_front();
}

void Fleet::advance() {
  advance_posted_ = false;
  for (auto& [run, leader] : leaders_) channel_.send(leader->take_orders());
  const auto joined = memberships_.size();
  bool releases = false;
  for (auto next = memberships_.begin(); next != memberships_.end();) {
    const auto membership = next++;
    auto& member = *membership->member;
    auto stop = membership->stalls.check(member);
    if (!stop && !member.lifted()) stop = membership->monitor->check();
    if (stop) member.abort({fmt::format("{}, at the replica {}", stop->reason, self_.label), true});
    if (!membership->reader) membership->reader.emplace(member.experiment().task, member.tracker());
    membership->reader->advance();
    if (const auto report = member.take_report()) channel_.send(*report);
    releases = member.take_releases() || releases;
    if (member.done()) leave(*membership);
    if (membership->sweeper) membership->sweeper->remove_leftovers();
    if (!member.done()) continue;
    if (member.lapsed() || !membership->led_here)
      log(member.lapsed() ? Level::warning : Level::info,
          member.lapsed() ? "lease-lost" : "stopped",
          {{"experiment", member.spec().experiment},
           {"run", member.run()},
           {"reason", member.progress_report().stopped_by}});
    remember(state_of(member));
    sweeping_.splice(sweeping_.end(), memberships_, membership);
  }
  if (memberships_.size() != joined) hooks_.admissions_changed();
  if (releases) workers_.post_to_each([](relay::Proxy& proxy) { proxy.review(); });
  sweeping_.remove_if([&](const Membership& membership) {
    return !membership.sweeper || membership.sweeper->idle() ||
           !lately_ended(membership.member->run());
  });
  if (!memberships_.empty() || !leaders_.empty() || !sweeping_.empty()) timer_.after(10ms);
}

std::vector<std::shared_ptr<tasks::Admission>> Fleet::admissions() const {
  return map_to<std::shared_ptr<tasks::Admission>>(memberships_, &Membership::member);
}

std::vector<ArmedState> Fleet::armed() const {
  std::vector<ArmedState> states;
  for (const auto& membership : memberships_)
    if (!membership.led_here) states.push_back(state_of(*membership.member));
  return states;
}

std::optional<ArmedState> Fleet::lately_ended(const std::string& run) const {
  for (const auto& [state, at] : ended_)
    if (state.run == run && monotonic_now() < at + result_expected_for) return state;
  return std::nullopt;
}

}  // namespace squall::gateway
