#include "gateway/experiments.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/map_to.h"
#include "base/text.h"
#include "blast/refusals.h"
#include "gateway/log.h"
#include "runner/payload.h"
#include "runner/runs.h"

namespace squall::gateway {
namespace {

constexpr Duration tick = 10ms;

ArmedState state_of(const ArmedExperiment& armed) {
  const auto& progress = armed.progress();
  return {.experiment = armed.name(),
          .run = armed.header().run,
          .state = progress.stop ? "finishing" : "armed",
          .by = armed.header().by,
          .since = armed.header().started,
          .left = armed.time_left(),
          .max_tasks = armed.admission()->experiment().blast_radius->max_tasks,
          .treated = progress.treated,
          .controls = progress.controls,
          .open = progress.open,
          .bad = progress.bad,
          .faults_fired = armed.faults_fired(),
          .stopped_by = progress.stop ? progress.stop->reason : ""};
}

std::vector<std::string> stops_of(const plan::BlastRadius& radius) {
  std::vector<std::string> stops{"after " + show(radius.duration),
                                 "at " + counted(radius.abort_bad_tasks, "bad task"),
                                 "if untreated traffic gets worse"};
  if (radius.abort_command) stops.emplace_back("if abort.command fails");
  if (radius.abort_metric) stops.emplace_back("if abort.prometheus is out of bounds or silent");
  stops.emplace_back("on `squall halt`");
  return stops;
}

// Which task keys to remember while nothing is armed. Finding a JSON key means buffering the start
// of every request, so that is done only if nothing else can show that a task began before arming.
std::vector<plan::Key> keys_to_remember(const plan::Plan& plan) {
  std::vector<plan::Key> rules;
  for (const auto& experiment : plan.experiments) {
    if (!experiment.blast_radius || !experiment.blast_radius->percent) continue;
    auto rule = experiment.task.key;
    const auto& entry = experiment.task.http;
    if (!rule.json.empty() && ((entry && entry->listen) || tasks::begins_at_delivery(experiment))) {
      if (rule.header.empty()) continue;
      rule.json.clear();
    }
    if (std::ranges::none_of(rules, [&](const plan::Key& other) {
          return other.header == rule.header && other.json == rule.json;
        }))
      rules.push_back(rule);
  }
  return rules;
}

void add(Experiments::Totals& totals, const ArmedExperiment& armed) {
  totals.treated += static_cast<std::uint64_t>(armed.progress().treated);
  totals.faults_fired += static_cast<std::uint64_t>(armed.faults_fired());
}

}  // namespace

Experiments::Experiments(net::Loop& loop, Workers& workers, Listeners& listeners,
                         std::string ledger)
    : loop_(loop),
      workers_(workers),
      listeners_(listeners),

      timer_(loop, [this] { advance(); }),
      results_(loop, std::move(ledger)) {}

Experiments::~Experiments() { workers_.set_policy({}); }

void Experiments::use(std::shared_ptr<const plan::Plan> plan) {
  plan_ = std::move(plan);
  runner::know_secrets(*plan_, redactor_);
  results_.announce_to(plan_->gateway);
  for (const auto& experiment : plan_->experiments) totals_.try_emplace(experiment.name);
  if (fleet_) fleet_->use(plan_);
  update_policy();
}

void Experiments::join_fleet(const std::string& url, const Address& admin) {
  fleet_.emplace(loop_, workers_, listeners_, redactor_, url, admin,
                 Fleet::Hooks{[this] { update_policy(); },
                              [this](const auto& name, const auto& how) { stop(name, how); }});
  fleet_->use(plan_);
}

void Experiments::list_replicas(const std::function<void(const fleet::ReplicaList&)>& answer) {
  if (fleet_) return fleet_->list_replicas(answer);
  answer({});
}

// The admissions that this gateway's I/O threads consult. In a fleet, those are the members.
std::vector<std::shared_ptr<tasks::Admission>> Experiments::admissions() const {
  if (fleet_) return fleet_->admissions();
  return map_to<std::shared_ptr<tasks::Admission>>(armed_, &ArmedExperiment::admission);
}

void Experiments::update_policy() {
  PolicySnapshot snapshot{.key = plan_->task.key,
                          .samples_bodies = samplers_ > 0,
                          .counts_arrivals = plan_->has_front(),
                          .remembered = keys_to_remember(*plan_),
                          .recent_keys = listeners_.recent_keys()};
  for (const auto& [name, traffic] : listeners_.traffic()) {
    auto& watched =
        snapshot.dependencies.emplace_back(PolicySnapshot::Watched{name, traffic.observed_traffic});
    for (const auto& experiment : plan_->experiments)
      if (const auto& queue = experiment.task.queue; queue && queue->dependency == name)
        watched.queues.push_back(queue->name);
  }
  snapshot.armed = admissions();
  workers_.set_policy(snapshot);
}

void Experiments::sample_bodies(bool on) {
  samplers_ += on ? 1 : -1;
  update_policy();
}

const plan::Experiment& Experiments::armable(const std::string& name, const Request& request) {
  if (shutting_down_) throw Refused(503, "the gateway is shutting down");
  const auto* experiment = plan_->experiment(name);
  // A caller who sent a fingerprint has the experiment in their file, so the gateway's file is
  // stale.
  if (experiment == nullptr && !request.fingerprint.empty())
    throw Refused(404,
                  fmt::format("the gateway's copy of the file has no experiment called \"{}\". "
                              "Send it SIGHUP to reload its own.",
                              printable(shorten(name, 100))));
  if (experiment == nullptr) throw Refused(404, plan_->no_such_experiment(name));
  if (!request.fingerprint.empty() && request.fingerprint != experiment->fingerprint)
    throw Refused(409, fmt::format("the gateway has another version of {} than this file. Send it "
                                   "SIGHUP to reload its own.",
                                   name));
  blast::Observed observed{.spans = spans_seen_};
  if (const auto& queue = experiment->task.queue) {
    auto& observed_traffic = *listeners_.traffic().at(queue->dependency).observed_traffic;
    const std::lock_guard lock(observed_traffic.mutex);
    observed.acks = observed_traffic.receive && !observed_traffic.receive->moves_to.empty();
  }
  if (const auto refusal = blast::refusal(*plan_, *experiment, observed))
    throw Refused(422, fmt::format("the gateway refuses {}: {}", name, *refusal));
  runner::payload_mutations(*experiment);
  for (const auto& armed : armed_)
    if (const auto clash =
            blast::clash(*experiment, armed.admission()->experiment(), armed.header().by))
      throw Refused(409, *clash);
  return *experiment;
}

Arming Experiments::arm(const std::string& name, const Request& request,
                        const fleet::ReplicaList& listed) {
  const auto& experiment = armable(name, request);
  const auto replicas =
      fleet_ ? std::optional(fleet_->replicas_for(experiment, listed)) : std::nullopt;
  const auto setup = history::setup_of(*plan_, experiment, redactor_);
  Arming arming{.experiment = name,
                .question = setup.question,
                .seed = request.seed.value_or(runner::new_seed()),
                .reach = blast::describe(*experiment.blast_radius, plan_->gateway.slice),
                .stops = stops_of(*experiment.blast_radius),
                .dependencies = dependencies()};
  for (const auto& fault : setup.faults) arming.faults.push_back(fault.description);
  for (const auto& entry : listed.entries) arming.replicas.push_back(entry.replica.label);
  if (request.dry_run) return arming;
  arming.run = runner::new_run_id();
  auto& armed = armed_.emplace_back(
      GatewayContext{loop_, workers_, listeners_, results_.recorder(), redactor_}, plan_,
      experiment,
      history::Header{.run = arming.run,
                      .seed = arming.seed,
                      .started = utc_now(),
                      .by = redactor_.provenance(request.by),
                      .commit = redactor_.provenance(request.commit)},
      replicas);
  if (fleet_) fleet_->lead(*armed.leader());
  update_policy();
  armed.on_active();
  timer_.after(0us);
  return arming;
}

std::vector<std::string> Experiments::stop(const std::string& name, const blast::Stop& stop) {
  std::vector<std::string> stopped;
  for (auto& armed : armed_) {
    if ((!name.empty() && armed.name() != name) || armed.progress().stop) continue;
    armed.stop(stop);
    stopped.push_back(armed.name());
  }
  return stopped;
}

std::vector<std::string> Experiments::halt(const std::string& name, const std::string& by) {
  const auto reason = "halted by " + redactor_.provenance(by);
  auto halted = stop(name, {.reason = reason, .ordered = true});
  // A longer name matches no experiment, and might not fit in a message to the fleet.
  if (fleet_ && name.size() <= limits::name_bytes)
    for (auto& other : fleet_->halt(name, reason))
      if (std::ranges::count(halted, other) == 0) halted.push_back(std::move(other));
  if (halted.empty() && !name.empty() && plan_->experiment(name) == nullptr)
    throw Refused(404, plan_->no_such_experiment(name));
  advance();
  if (fleet_ && !fleet_->trouble().empty())
    throw Refused(503, fmt::format("this replica has halted, but cannot tell the others: {}. They "
                                   "halt by themselves within {} of losing contact with it.",
                                   fleet_->trouble(), show(limits::fleet_silence)));
  return halted;
}

void Experiments::shut_down(const std::string& why) {
  shutting_down_ = true;
  stop("", {.reason = why, .ordered = true});
  if (fleet_) fleet_->drain();
  advance();
}

void Experiments::advance() {
  const auto before = armed_.size();
  for (auto next = armed_.begin(); next != armed_.end();) {
    const auto armed = next++;
    const bool was_stopped = armed->progress().stop.has_value();
    const bool was_aborted = armed->is_aborted();
    bool done = shutting_down_;
    try {
      done = armed->advance() || done;
    } catch (const std::exception& error) {
      armed->stop({fmt::format("aborted: {}", error.what()), true});
      done = done || was_stopped;
    }
    if (armed->has_just_started())
      log(Level::info, "armed",
          {{"experiment", armed->name()},
           {"run", armed->header().run},
           {"by", armed->header().by},
           {"reach", blast::describe(*armed->admission()->experiment().blast_radius,
                                     plan_->gateway.slice)}});
    if (const auto& stop = armed->progress().stop;
        stop && (!was_stopped || stop->abort != was_aborted)) {
      totals_[armed->name()].aborts += stop->abort ? 1 : 0;
      results_.stopped(armed->name(), armed->header().run, *stop);
    }
    if (!done) continue;
    finish(*armed);
    clearing_.splice(clearing_.end(), armed_, armed);
  }
  if (armed_.size() != before) update_policy();
  clearing_.remove_if([](const ArmedExperiment& armed) { return armed.cleared(); });
  if (!armed_.empty() || !clearing_.empty()) timer_.after(tick);
}

void Experiments::finish(ArmedExperiment& armed) {
  armed.finish();
  if (fleet_) fleet_->stop_leading(*armed.leader());
  add(totals_[armed.name()], armed);
  results_.conclude(state_of(armed), armed.spans());
}

bool Experiments::is_starting(const std::string& run) const {
  return std::ranges::any_of(armed_, [&](const ArmedExperiment& armed) {
    return armed.header().run == run && armed.is_starting();
  });
}

bool Experiments::idle() const { return armed_.empty() && clearing_.empty() && results_.idle(); }

void Experiments::spans_ended(const std::vector<protocols::RootSpan>& spans) {
  spans_seen_ = spans_seen_ || !spans.empty();
  for (const auto& admission : admissions())
    for (const auto& span : spans) admission->span_ended(span.trace, span.failed, span.took);
}

std::vector<ArmedState> Experiments::armed() const {
  auto states = fleet_ ? fleet_->armed() : std::vector<ArmedState>{};
  for (const auto& armed : armed_) states.push_back(state_of(armed));
  for (const auto& [run, state] : results_.judging()) states.push_back(state);
  return states;
}

std::optional<ArmedState> Experiments::running(const std::string& run) {
  for (const auto& state : armed())
    if (state.run == run) return state;
  auto ended = fleet_ ? fleet_->lately_ended(run) : std::nullopt;
  if (ended) results_.fetch(plan_, run);
  return ended;
}

std::vector<DependencyState> Experiments::dependencies() const {
  std::vector<DependencyState> states;
  for (const auto& [name, traffic] : listeners_.traffic()) {
    if (!traffic.route) continue;
    const auto& dependency = traffic.route->dependency;
    const std::uint64_t keyed = traffic.observed_traffic->keyed;
    auto& state = states.emplace_back(DependencyState{
        name, dependency.listen->text(), redactor_.redact(dependency.upstream.origin()),
        traffic.counters->calls, traffic.observed_traffic->examined});
    if (state.examined > 0)
      state.keyed_share = static_cast<double>(keyed) / static_cast<double>(state.examined);
    if (!dependency.front) continue;
    const auto arrived = traffic.observed_traffic->arrivals.since(
        monotonic_now() - limits::health_baseline, plan_->gateway.slice.value_or(0));
    state.routing = {dependency.front->text(), plan_->gateway.slice.value_or(0) / 100.0,
                     arrived.of_all_keys, arrived.outside_slice};
  }
  return states;
}

std::map<std::string, Experiments::Totals> Experiments::totals() const {
  auto totals = totals_;
  for (const auto& armed : armed_) add(totals[armed.name()], armed);
  return totals;
}

}  // namespace squall::gateway
