#include "tasks/admission.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "blast/slice.h"
#include "infer/digests.h"
#include "infer/purpose.h"
#include "protocols/http/call.h"
#include "protocols/http/head.h"
#include "tasks/canary.h"

namespace squall::tasks {
namespace {

using blast::Cohort;

// I/O threads wait for the lock, so no more than this are closed under one hold of it.
constexpr std::size_t closed_at_once = 64;

// A stream entry's fields come before the document.
std::string key_of_message(std::string_view bytes, const plan::Key& key) {
  const auto start = bytes.find_first_of("{[");
  return key.json.empty() || start == std::string_view::npos
             ? ""
             : protocols::json_key(bytes.substr(start), key.json);
}

// What a program sends where it has no id to send. Every such request would count as one task.
bool is_placeholder(std::string_view key) {
  constexpr std::array<std::string_view, 10> placeholders{
      "undefined", "null",    "none",    "nil", "<nil>",
      "nan",       "unknown", "default", "n/a", "[object Object]"};
  return key.find_first_not_of("0-") == std::string_view::npos ||
         std::ranges::any_of(placeholders, [&](auto word) { return equal_nocase(key, word); });
}

// A load balancer's health check, or a browser's preflight, which is no task of the agent's.
bool is_probe(const protocols::Head& request, const plan::Task& task) {
  if (request.method == "OPTIONS") return true;
  const auto path = request.target.substr(0, request.target.find('?'));
  return (request.method == "GET" || request.method == "HEAD") && infer::is_health_check(path) &&
         !(task.http && path == task.http->url.path);
}

}  // namespace

bool begins_at_delivery(const plan::Experiment& experiment) {
  const auto& task = experiment.task;
  return task.queue && !task.queue->isolated && !task.key.json.empty() &&
         experiment.blast_radius->match_headers.empty();
}

Admission::Admission(std::shared_ptr<const plan::Plan> plan, const plan::Experiment& experiment,
                     Redactor& redactor, std::uint64_t seed, std::function<Duration()> clock)
    : plan_(std::move(plan)),
      experiment_(experiment),
      radius_(*experiment.blast_radius),
      redactor_(redactor),
      seed_(mix(seed, experiment.name)),
      log_(std::move(clock), limits::waiting_events),
      tracker_(std::make_shared<Tracker>(TrackerSetup{experiment, log_, redactor, profile_, seed_,
                                                      std::nullopt, false, radius_.duration})),
      budget_(radius_) {
  if (radius_.percent) declined_.emplace(experiment.task.deadline);
  log_.add("", history::ExperimentStart{experiment.name});
  log_.add("", history::TrialStart{0, history::TrialStart::Purpose::treatment});
  tracker_->on_foreign_message =
      [this](const protocols::Message& message) -> std::optional<std::string> {
    const auto key = key_of_message(message.content.empty() ? message.bytes : message.content,
                                    experiment_.task.key);
    const auto* task = key.empty() ? nullptr : task_of(key);
    if (task == nullptr && !key.empty()) task = admit(key, false, nullptr);
    return task == nullptr ? std::nullopt : std::optional(*task);
  };
}

Admission::~Admission() { tracker_->retire(); }

void Admission::fault_until(Duration time) {
  tracker_->setup_.until = time;
  tracker_->setup_.in_fleet = true;
}

bool Admission::stands_alone(std::string_view text, std::size_t at, std::size_t size) {
  const auto byte = [&](std::size_t place) { return place < text.size() ? text[place] : ' '; };
  // A short key would turn up in other tasks' commands by chance, unless it is a whole string.
  if (size < 8) return byte(at - 1) == '"' && byte(at + size) == '"';
  const auto in_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-'; };
  return !in_word(byte(at - 1)) && !in_word(byte(at + size));
}

bool Admission::mentions(std::string_view text, std::string_view key) {
  for (auto at = text.find(key); at != npos; at = text.find(key, at + 1))
    if (stands_alone(text, at, key.size())) return true;
  return false;
}

const std::string* Admission::task_of(std::string_view key) {
  const auto found = tasks_.find(index_of(key));
  return found == tasks_.end() ? nullptr : &found->second;
}

bool Admission::is_eligible(std::string_view key, bool fronted, const protocols::Head* request) {
  const auto cohort = blast::cohort_of(seed_, key, radius_.percent.value_or(0));
  if (cohort == Cohort::none || key.size() > limits::key_bytes || may_be_canary(key) ||
      is_placeholder(key) || tracker_->retired())
    return false;
  if (const auto& slice = plan_->gateway.slice; slice && !blast::in_slice(*slice, key))
    return false;
  const bool matches = std::ranges::all_of(radius_.match_headers, [&](const auto& wanted) {
    return request != nullptr && request->field(wanted.first) == wanted.second;
  });
  // A message has no headers; the task's first call may yet match.
  if (!matches && request == nullptr) return false;
  const bool mid_task =
      !fronted && request != nullptr &&
      (older_tasks_open || older_tasks_elsewhere_ || begins_at_delivery(experiment_));
  // A request to the agent starts a new task, whatever its key, unless an older one may share it.
  const bool began_earlier =
      (!fronted || older_tasks_open) && seen_before_arming(blast::RecentKeys::hash_of(key));
  const bool probe = fronted && request != nullptr && is_probe(*request, experiment_.task);
  const auto index = blast::RecentKeys::hash_of(index_of(key));
  if (matches && !mid_task && !began_earlier && !probe && !is_waiting() && !declined_->has(index) &&
      has_room(cohort))
    return true;
  declined_->add(index, log_.now());
  return false;
}

void Admission::exclude(blast::RecentKeys& seen, Duration now) {
  auto copy = std::make_unique<const blast::RecentKeys>(seen, now);
  const auto held = lock();
  before_arming_ = std::move(copy);
}

bool Admission::seen_before_arming(blast::RecentKeys::Hash key) const {
  return before_arming_ && before_arming_->has(key);
}

const std::string* Admission::admit(std::string_view key, bool fronted,
                                    const protocols::Head* request) {
  if (!is_eligible(key, fronted, request)) return nullptr;
  return take_in(key, blast::cohort_of(seed_, key, radius_.percent.value_or(0)), fronted);
}

const std::string* Admission::take_in(std::string_view key, Cohort cohort, bool fronted) {
  if (!budget_.admit(cohort, log_.now())) return nullptr;
  const auto& id = tasks_[std::string(key)] = live_task_id(key);
  start_live(id, {cohort, std::string(key)}, fronted);
  return &id;
}

void Admission::start_live(const std::string& id, const Place& place, bool fronted) {
  places_[id] = place;
  tracker_->start(id, {.group = group_of(place.cohort), .live = true, .fronted = fronted});
}

history::Group Admission::group_of(Cohort cohort) {
  return cohort == Cohort::treatment ? history::Group::treatment : history::Group::control;
}

bool Admission::considers(std::string_view key) const {
  return may_be_canary(key) ||
         (radius_.percent && blast::cohort_of(seed_, key, *radius_.percent) != Cohort::none);
}

bool Admission::knows(std::string_view key) {
  if (key.empty() || !considers(key)) return false;
  const auto held = lock();
  return task_of(key) != nullptr;
}

bool Admission::may_claim(std::string_view key, bool at_entry, const protocols::Head& request) {
  if (key.empty() || !considers(key)) return false;
  const auto held = lock();
  const auto* task = task_of(key);
  return task != nullptr ? tracker_->is_open(*task) : is_eligible(key, at_entry, &request);
}

bool Admission::claims(std::string_view key, bool at_entry, const protocols::Head& request) {
  if (key.empty() || !considers(key)) return false;
  const auto held = lock();
  const auto* task = task_of(key);
  if (task == nullptr) return admit(key, at_entry, &request) != nullptr;
  if (!at_entry) return tracker_->is_open(*task);
  return !is_probe(request, experiment_.task) &&
         tracker_->key_used_again(*task, protocols::is_safe_method(request.method));
}

bool Admission::concerns(const plan::Dependency& dependency) const {
  const auto& task = experiment_.task;
  const auto names = [&](const plan::CallPattern& pattern) {
    return glob_matches(pattern.dependency, dependency.name);
  };
  return (task.queue && task.queue->dependency == dependency.name) ||
         std::ranges::any_of(experiment_.faults, names, &plan::Fault::target) ||
         (task.effects && std::ranges::any_of(*task.effects, names, &plan::Effect::call)) ||
         std::ranges::any_of(task.fallback, names) ||
         std::ranges::any_of(task.success.calls, names) ||
         std::ranges::any_of(task.failure.calls, names) ||
         std::ranges::any_of(task.warning.calls, names);
}

CallHandle Admission::handle_for(const BegunCall& begun) {
  CallHandle handle(tracker_, begun.call, begun.action);
  handle.experiment = experiment_.name;
  handle.treated = begun.treated;
  return handle;
}

std::optional<CallHandle> Admission::begin(const plan::Dependency& dependency, std::string_view key,
                                           const protocols::Head& head,
                                           protocols::Request& request) {
  const auto held = lock();
  const auto* task = task_of(key);
  if (task == nullptr || !tracker_->is_open(*task)) return std::nullopt;
  if (const auto trace = protocols::task_key(head, "traceparent");
      !trace.empty() && places_.at(*task).traces < limits::task_traces &&
      traces_.emplace(trace, *task).second) {
    ++places_.at(*task).traces;
    const auto parent = head.field("traceparent").substr(36, 16);
    const bool valid = parent.find_first_not_of("0123456789abcdef") == npos;
    saw_trace(*task, {std::string(trace), std::string(valid ? parent : "")});
  }
  if (dependency.name == entry_name) {
    for (const auto& secret : request.secrets) redactor_.learn(secret);
    CallHandle handle(tracker_, *task);
    handle.treated = places_.at(*task).cohort == Cohort::treatment;
    return handle;
  }
  const auto begun = tracker_->begin(dependency, std::move(request), *task);
  return begun ? std::optional(handle_for(*begun)) : std::nullopt;
}

// A command has no header. It is certainly a task's if it has the key at the JSON pointer, or a
// canary's id anywhere. One that only mentions a live task's key is recorded, since it may be that
// task's signal, but is not faulted.
std::optional<CallHandle> Admission::begin_command(const plan::Dependency& dependency,
                                                   protocols::Request& request) {
  const auto body = std::string_view(request.body).substr(0, limits::key_search_bytes);
  const auto key = key_of_message(body, experiment_.task.key);
  const auto held = lock();
  const auto* task = key.empty() ? nullptr : task_of(key);
  bool certain = task != nullptr;
  for (auto place = places_.begin(); task == nullptr && place != places_.end(); ++place) {
    if (!mentions(body, place->second.key)) continue;
    task = &place->first;
    certain = place->second.canary;
  }
  if (task == nullptr) task = mentioned_by_digest(body);
  if (task == nullptr && !request.queue) return std::nullopt;
  const auto begun = tracker_->begin(dependency, request, task == nullptr ? "" : *task, certain);
  return begun ? std::optional(handle_for(*begun)) : std::nullopt;
}

void Admission::span_ended(const std::string& trace, bool failed, Duration took) {
  const auto held = lock();
  const auto found = traces_.find(trace);
  // In a fleet, a task that goes by its trace id may have made no call here.
  if (const auto* task = found != traces_.end() ? &found->second
                         : considers(trace)     ? task_of(trace)
                                                : nullptr)
    tracker_->span_ended(*task, failed, took);
}

bool Admission::start_canary(const std::string& id, const history::TaskStart& start,
                             std::optional<plan::Mutation> mutation) {
  const auto held = lock();
  const bool treated = start.group == history::Group::treatment;
  if (treated && !budget_.admit(Cohort::treatment, log_.now())) return false;
  places_[id] = {treated ? Cohort::treatment : Cohort::none, id, true};
  tasks_[id] = tasks_[trace_id_of(id)] = id;
  tracker_->start(id, start, mutation);
  return true;
}

int Admission::room(Cohort cohort) {
  const auto held = lock();
  return budget_.room(cohort, log_.now());
}

bool Admission::reserve(Cohort cohort) {
  const auto held = lock();
  return !is_waiting() && budget_.admit(cohort, log_.now());
}

void Admission::refund(Cohort cohort) {
  const auto held = lock();
  budget_.refund(cohort);
}

void Admission::start_reserved(const std::string& id, Cohort cohort, bool fronted) {
  const auto held = lock();
  start_live(id, {cohort, id}, fronted);
}

void Admission::learn(const JobProfile& more) {
  const auto held = lock();
  profile_.jobs.add(more);
}

JobProfile Admission::job_profile() const {
  const auto held = lock();
  return profile_.jobs;
}

void Admission::release(const std::string& id, std::optional<Duration> faulted_for) {
  const auto held = lock();
  const auto place = places_.extract(id);
  if (!place || place.mapped().cohort == Cohort::none) return;
  budget_.release(place.mapped().cohort);
  if (place.mapped().cohort != Cohort::treatment) return;
  if (faulted_for)
    budget_.task_took(*faulted_for);
  else if (!place.mapped().canary)
    budget_.return_place();
}

bool Admission::has_treated() {
  const auto held = lock();
  return treated_elsewhere_ || budget_.admitted(Cohort::treatment) > 0;
}

void Admission::count_bad(const std::string& why) {
  const auto held = lock();
  budget_.count_bad(why);
  if (budget_.stopped(log_.now())) tracker_->lift();
}

void Admission::observe(const blast::Aftermath& aftermath) {
  const auto held = lock();
  budget_.observe(aftermath_ = aftermath);
}

void Admission::wind_up(const std::string& reason) {
  const auto held = lock();
  budget_.wind_up(reason, log_.now());
}

void Admission::stop(blast::Stop stop) {
  const auto held = lock();
  budget_.stop(std::move(stop));
  tracker_->lift();
}

void Admission::overrule(const std::string& reason) {
  const auto held = lock();
  budget_.overrule(reason);
  tracker_->lift();
}

void Admission::lose_sight(const history::Gap& gap) {
  const auto held = lock();
  for (const auto& [id, place] : places_)
    if (tracker_->is_open(id)) tracker_->note(id, gap);
}

void Admission::saw_trace(const std::string& id, const TracePlace& place) {
  const auto held = lock();
  if (const auto task = places_.find(id);
      plan_->gateway.collector && task != places_.end() && task->second.cohort == Cohort::treatment)
    treated_traces_.try_emplace(id, place);
}

std::optional<Admission::TracePlace> Admission::trace_of(const std::string& id) const {
  const auto held = lock();
  const auto found = treated_traces_.find(id);
  return found == treated_traces_.end() ? std::nullopt : std::optional(found->second);
}

Admission::Progress Admission::advance() {
  const auto held = lock();
  if (log_.overflowed()) budget_.stop({"aborted: the event queue overflowed", true});
  const auto& stop = budget_.stopped(log_.now());
  if (stop) tracker_->lift();
  tracker_->close_due(closed_at_once);
  return {log_.take(),
          stop,
          budget_.admitted(Cohort::treatment),
          budget_.admitted(Cohort::control),
          static_cast<int>(places_.size()),
          budget_.bad()};
}

history::Events Admission::finish() {
  const auto held = lock();
  tracker_->close_all();
  log_.add("", history::TrialEnd{});
  const auto stop = budget_.stopped(log_.now()).value_or(blast::Stop{});
  log_.add("", history::ExperimentEnd{stop.reason, stop.abort});
  tracker_->retire();
  return log_.take();
}

}  // namespace squall::tasks
