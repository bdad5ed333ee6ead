#include "gateway/canaries.h"

#include "base/limits.h"
#include "judge/judge.h"
#include "runner/payload.h"

namespace squall::gateway {

using history::Group;
using Purpose = history::TrialStart::Purpose;

runner::TaskSender::Addresses addresses_for(const plan::Task& task, Listeners& listeners) {
  if (task.http) return {listeners.agent_at(task.http->url)};
  const auto& broker = listeners.traffic().at(task.queue->dependency);
  runner::TaskSender::Addresses addresses{.destination = broker.route->destination,
                                          .carries_live_tasks = true,
                                          .keyring = broker.route->keyring};
  for (const auto& name : broker.route->dependency.env)
    addresses.producer_env.emplace_back(name, broker.route->url.text());
  const std::lock_guard lock(broker.observed_traffic->mutex);
  addresses.receive = broker.observed_traffic->receive;
  return addresses;
}

Canaries::Canaries(const plan::Plan& plan, tasks::Admission& admission, net::Loop& loop,
                   const Redactor& redactor, runner::TaskSender::Addresses addresses)
    : admission_(admission),
      experiment_(admission.experiment()),
      sender_(plan, experiment_.task, loop, admission.tracker(), redactor, std::move(addresses)) {
  if (experiment_.task.verify)
    first_verify_.emplace(loop, runner::verify_spec(plan, *experiment_.task.verify, {ids_.next()}));
}

// Whether `verify`, which runs once before any canary, has ended or has had its time.
bool Canaries::has_verified(Duration now) {
  if (!first_verify_) return true;
  const auto& status = first_verify_->status();
  if (!status && now < limits::helper_command) return false;
  invariant_ = status && status->ok();
  first_verify_.reset();
  return true;
}

bool Canaries::send(Group group, std::optional<plan::Mutation> mutation) {
  const auto id = ids_.next();
  auto canary = runner::make_canary(experiment_, id, group, mutation);
  canary.start.invariant = invariant_;
  if (!admission_.start_canary(id, canary.start, mutation)) return false;
  open_.insert(id);
  if (group == Group::control) control_ = id;
  kept_[id] = canary.payload;
  send_kept(false);
  return true;
}

void Canaries::send_kept(bool ordered_to_stop) {
  for (auto next = kept_.begin(); next != kept_.end();) {
    const auto& [id, payload] = *next;
    if (ordered_to_stop) {
      admission_.tracker().close(id, {.cut_short = true});
    } else if (!may_go || may_go(id)) {
      sender_.send(id, payload);
    } else {
      ++next;
      continue;
    }
    next = kept_.erase(next);
  }
}

void Canaries::begin_round(Duration now) {
  const auto& every = experiment_.blast_radius->every;
  next_round_ = every ? std::optional(now + *every) : std::nullopt;
  const auto variants = runner::variants_of(experiment_);
  const auto each = static_cast<std::size_t>(experiment_.trials) *
                    static_cast<std::size_t>(experiment_.load ? experiment_.load->tasks() : 1);
  const auto most = static_cast<std::size_t>(experiment_.blast_radius->max_tasks);
  schedule_.add_treatments(variants, std::min(variants.size() * each, most));
  schedule_.add_control(Purpose::control);
}

void Canaries::advance(Duration now, const std::optional<blast::Stop>& stop) {
  // A conversation that has begun goes on to its end, unless a person has ordered the stop.
  if (stop && stop->ordered)
    for (const auto& id : admission_.tracker().take_resends())
      admission_.tracker().close(id, {.cut_short = true});
  sender_.resend();
  send_kept(stop && stop->ordered);
  // A canary does real work, so not even a control follows a person's order to stop.
  if (stop && stop->ordered) schedule_.cancel_controls();
  if (stop || control_failed_) {
    schedule_.cancel_treatments();
    next_round_.reset();
  }
  if (!schedule_.next() && open_.empty() && next_round_ && now >= *next_round_ && has_verified(now))
    begin_round(now);
  // Nothing is sent while a control is open.
  while (const auto trial = control_.empty() ? schedule_.next() : std::nullopt) {
    if (!trial->is_treatment()) {
      schedule_.pop();
      send(Group::control, std::nullopt);
      return;
    }
    if (now < next_send_ || !send(Group::treatment, trial->mutation)) return;
    schedule_.pop();
    if (experiment_.load) next_send_ = now + scaled(1s, 1 / experiment_.load->per_second);
  }
}

void Canaries::judged(const std::string& id, bool suspect) {
  if (open_.erase(id) == 0) return;
  kept_.erase(id);
  sender_.forget(id);
  clean_up();
  if (id != control_) {
    if (suspect) schedule_.add_control(Purpose::recheck);
    return;
  }
  control_.clear();
  control_failed_ = suspect;
}

void Canaries::clean_up() {
  if (experiment_.task.queue) sender_.remove_leftovers();
}

std::optional<blast::Stop> Canaries::spent() const {
  if (control_failed_) return blast::Stop{"aborted: a control canary failed with no fault", true};
  if (next_round_ || schedule_.has_treatments() || !open_.empty()) return std::nullopt;
  return blast::Stop{"its canaries were judged"};
}

}  // namespace squall::gateway
