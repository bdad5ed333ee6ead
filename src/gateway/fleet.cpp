#include "gateway/fleet.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "blast/refusals.h"
#include "gateway/canaries.h"
#include "gateway/log.h"
#include "lab/payload.h"
#include "tasks/likeness.h"

namespace squall::gateway {
namespace {

using fleet::Order;
using fleet::Report;

// Long enough for its leader to judge it and store the result.
constexpr Duration result_expected_for = 60s;

std::string label_for(const Address& admin) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt::format("{} ({})", printable(host.data()), admin.text());
}

ArmedState state_of(const fleet::Member& member) {
  const auto& standing = member.standing();
  const auto& radius = *member.experiment().blast_radius;
  const bool stopped = member.lifted();
  return {.experiment = member.charter().experiment,
          .run = member.run(),
          .state = stopped ? "finishing" : "armed",
          .by = member.charter().by,
          .since = member.charter().started,
          .left = stopped ? 0us : std::max(radius.duration - member.since_arming(), 0us),
          .max_tasks = radius.max_tasks,
          .treated = standing.treated,
          .controls = standing.controls,
          .open = standing.open,
          .bad = standing.bad,
          .faults_fired = standing.faults_fired,
          .stopped_by = standing.stopped_by};
}

}  // namespace

Fleet::Fleet(proxy::Loop& loop, Workers& workers, Doors& doors, Redactor& redactor,
             const std::string& url, const Address& admin, Hooks hooks)
    : loop_(loop),
      workers_(workers),
      doors_(doors),
      redactor_(redactor),
      hooks_(std::move(hooks)),
      self_{random_hex(16), label_for(admin)},
      timer_(loop, [this] { advance(); }),
      line_(url, self_,
            {[this](const std::string& salt) { loop_.post([this, salt] { connected(salt); }); },
             [this](const std::string& why) { loop_.post([this, why] { lost(why); }); },
             [this](std::vector<Order> orders, std::vector<Report> reports) {
               loop_.post([this, orders = std::move(orders), reports = std::move(reports)] {
                 for (const auto& order : orders) hear(order);
                 for (const auto& report : reports)
                   if (const auto leader = leaders_.find(report.run); leader != leaders_.end())
                     leader->second->hear(report);
                 advance();
               });
             }}) {}

Fleet::~Fleet() {
  for (auto& seat : seats_) {
    seat.member->become(Report::State::left);
    if (const auto report = seat.member->take_report()) line_.send(*report);
    leave(seat);
  }
}

void Fleet::use(std::shared_ptr<const plan::Plan> plan) {
  plan_ = std::move(plan);
  std::string terms;
  for (const auto& experiment : plan_->experiments) terms += fleet::terms_of(experiment) + " ";
  line_.offer(terms);
}

void Fleet::connected(const std::string& salt) {
  tasks::use_salt(salt);
  trouble_.clear();
  log(Level::info, "fleet-joined", {{"replica", self_.label}});
}

void Fleet::lost(const std::string& why) {
  if (std::exchange(trouble_, why) != why) log(Level::warning, "fleet-lost", {{"reason", why}});
  for (auto& [run, leader] : leaders_) leader->cut_off("the database was lost");
  for (auto& seat : seats_) seat.member->become(Report::State::lapsed);
  advance();
}

void Fleet::call_roll(std::function<void(const fleet::Roll&)> answer) {
  line_.call_roll([this, answer = std::move(answer), halts = halts_](fleet::Roll roll) {
    loop_.post([this, answer, halts, roll = std::move(roll)]() mutable {
      if (!roll.failure.empty())
        roll.failure = "nothing can be armed without the fleet's database: " + roll.failure;
      else if (halts != halts_)
        roll.failure = "a halt came while the experiment was being armed";
      answer(roll);
    });
  });
}

std::vector<fleet::Replica> Fleet::replicas_for(const plan::Experiment& experiment,
                                                const fleet::Roll& roll) const {
  if (!roll.failure.empty()) throw Refused(503, roll.failure);
  const auto terms = fleet::terms_of(experiment);
  if (const auto objection = objection_to({experiment.name, terms})) throw Refused(409, *objection);
  std::vector<fleet::Replica> replicas;
  for (const auto& entry : roll.entries) {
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
  tell_line_whom_we_lead();
  timer_.after(0us);
}

void Fleet::stop_leading(fleet::Leader& leader) {
  line_.send(leader.take_orders());
  leaders_.erase(leader.run());
  tell_line_whom_we_lead();
}

void Fleet::tell_line_whom_we_lead() {
  std::set<std::string> runs;
  for (const auto& [run, leader] : leaders_) runs.insert(run);
  line_.lead(std::move(runs));
}

void Fleet::hear(const Order& order) {
  if (order.kind == Order::Kind::halt && order.charter) {
    lift(order.charter->experiment, {.reason = order.standing.stopped_by, .ordered = true});
    return;
  }
  for (auto& seat : seats_)
    if (seat.member->run() == order.run) return seat.member->hear(order);
  if (order.charter &&
      std::ranges::none_of(ended_, [&](const auto& one) { return one.first.run == order.run; }))
    join(order);
}

std::optional<std::string> Fleet::objection_to(const fleet::Charter& charter) const {
  const auto* experiment = plan_->experiment(charter.experiment);
  if (experiment == nullptr || !experiment->blast_radius ||
      fleet::terms_of(*experiment) != charter.terms)
    return fmt::format("the replica {} has another version of the experiment", self_.label);
  for (const auto& seat : seats_)
    if (!seat.member->done())
      if (auto clash =
              blast::clash(*experiment, seat.member->experiment(), seat.member->charter().by))
        return clash;
  return std::nullopt;
}

void Fleet::join(const Order& beat) {
  if (const auto objection = objection_to(*beat.charter)) {
    line_.send(Report{.run = beat.run,
                      .from = self_,
                      .seq = 1,
                      .state = Report::State::lapsed,
                      .stop = blast::Stop{"aborted: " + *objection, true}});
    return remember(
        {.experiment = beat.charter->experiment, .run = beat.run, .state = "finishing"});
  }
  auto& seat = seats_.emplace_back();
  seat.plan = plan_;
  seat.led_here = leaders_.contains(beat.run);
  seat.member = std::make_shared<fleet::Member>(plan_, *plan_->experiment(beat.charter->experiment),
                                                redactor_, monotonic_now, self_, beat);
  seat.member->on_urgent = [this] {
    if (!hurried_.exchange(true)) loop_.post([this] { advance(); });
  };
  expect_canaries(seat);
  if (draining_) seat.member->become(Report::State::leaving);
  seat.lookout.emplace(loop_, workers_, doors_, *seat.member);
  hooks_.rosters_changed();
  seat.lookout->briefed();
  if (!seat.led_here)
    log(Level::info, "armed",
        {{"experiment", beat.charter->experiment}, {"run", beat.run}, {"by", beat.charter->by}});
}

// Any replica's worker may take a canary, and a corrupt one is known only by its bytes.
void Fleet::expect_canaries(Seat& seat) {
  const auto& experiment = seat.member->experiment();
  if (!experiment.task.queue) return;
  auto& tracker = seat.member->tracker();
  seat.sweeper.emplace(*seat.plan, experiment.task, loop_, tracker, redactor_,
                       addresses_for(experiment.task, doors_));
  seat.member->on_canary = [&](const fleet::Enrolment& task) {
    const auto canary = lab::make_canary(experiment, task.id, task.group, task.mutation);
    tracker.enqueued(task.id,
                     lab::message_for(*seat.plan, *experiment.task.queue, task.id, canary.payload));
    // The producer sends it through the leader's own listener.
    if (seat.led_here && canary.start.corrupt_payload)
      tracker.corrupts_on_entry(task.id, canary.payload);
  };
}

std::vector<std::string> Fleet::lift(const std::string& name, const blast::Stop& stop) {
  std::vector<std::string> names;
  for (auto& seat : seats_) {
    const auto& experiment = seat.member->charter().experiment;
    if (!name.empty() && name != experiment) continue;
    if (!seat.member->lifted()) names.push_back(experiment);
    seat.member->abort(stop);
  }
  hooks_.halted(name, stop);
  return names;
}

std::vector<std::string> Fleet::halt(const std::string& name, const std::string& reason) {
  ++halts_;
  line_.send({fleet::halt_order(name, reason)});
  auto names = lift(name, {.reason = reason, .ordered = true});
  advance();
  return names;
}

void Fleet::drain() {
  draining_ = true;
  for (auto& seat : seats_) seat.member->become(Report::State::leaving);
  advance();
}

void Fleet::leave(Seat& seat) {
  const std::lock_guard lock(seat.member->tracker().mutex);
  seat.member->on_urgent = nullptr;
  seat.member->tracker().close_all();
  seat.lookout.reset();
}

void Fleet::remember(ArmedState state) {
  ended_.emplace_back(std::move(state), monotonic_now());
  if (ended_.size() > limits::kept_results) ended_.pop_front();
}

void Fleet::advance() {
  hurried_ = false;
  for (auto& [run, leader] : leaders_) line_.send(leader->take_orders());
  const auto seated = seats_.size();
  bool releases = false;
  for (auto next = seats_.begin(); next != seats_.end();) {
    const auto seat = next++;
    auto& member = *seat->member;
    if (const auto stop = member.lifted() ? std::nullopt : seat->lookout->check())
      member.abort({fmt::format("{}, at the replica {}", stop->reason, self_.label), true});
    if (const auto report = member.take_report()) line_.send(*report);
    releases = member.take_releases() || releases;
    if (member.done()) leave(*seat);
    if (seat->sweeper) seat->sweeper->remove_leftovers();
    if (!member.done()) continue;
    if (member.lapsed() || !seat->led_here)
      log(member.lapsed() ? Level::warning : Level::info,
          member.lapsed() ? "lease-lost" : "stopped",
          {{"experiment", member.charter().experiment},
           {"run", member.run()},
           {"reason", member.standing().stopped_by}});
    remember(state_of(member));
    sweeping_.splice(sweeping_.end(), seats_, seat);
  }
  if (seats_.size() != seated) hooks_.rosters_changed();
  if (releases) workers_.post_to_each([](proxy::Proxy& proxy) { proxy.review(); });
  sweeping_.remove_if([&](const Seat& seat) {
    return !seat.sweeper || seat.sweeper->idle() || !lately_ended(seat.member->run());
  });
  if (!seats_.empty() || !leaders_.empty() || !sweeping_.empty()) timer_.after(10ms);
}

std::vector<std::shared_ptr<tasks::Roster>> Fleet::rosters() const {
  std::vector<std::shared_ptr<tasks::Roster>> all;
  for (const auto& seat : seats_) all.push_back(seat.member);
  return all;
}

std::vector<ArmedState> Fleet::armed() const {
  std::vector<ArmedState> states;
  for (const auto& seat : seats_)
    if (!seat.led_here) states.push_back(state_of(*seat.member));
  return states;
}

std::optional<ArmedState> Fleet::lately_ended(const std::string& run) const {
  for (const auto& [state, at] : ended_)
    if (state.run == run && monotonic_now() < at + result_expected_for) return state;
  return std::nullopt;
}

}  // namespace squall::gateway
