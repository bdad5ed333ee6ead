#include "judge/story.h"

#include <algorithm>

#include "infer/replies.h"
#include "protocols/json.h"

namespace squall::judge {
namespace {

using namespace history;
using Outcome = Fate::Outcome;
using Result = Fate::Result;

template <class Value, class Change>
Value changed(Value value, Change change) {
  change(value);
  return value;
}

void add(Events& events, Duration at, const std::string& task, Body body) {
  events.push_back({events.size() + 1, at, task, std::move(body)});
}

void describe_body(const std::string& body, Answered& answer) {
  const auto summary = infer::summary_of_reply("", body);
  answer.content = summary.kind;
  answer.made = summary.ids;
  answer.normalized_digest = body;
  answer.shape.emplace();
  if (const auto json = protocols::parsed(body); json.is_object())
    for (const auto& member : json.get_object())
      answer.shape->fields.push_back({"/" + std::string(member.key())});
}

}  // namespace

Ask::Ask(const std::string& name) {
  const auto words = plan::CallPattern::parse(name);
  const auto& [dependency, verb, path] = std::tie(words.dependency, words.verb, words.path);
  start.name = {dependency, verb, path};
  start.access = access_of(verb, verb != "GET");
  start.role = dependency.starts_with("model") ? Role::model
               : dependency == "auth"          ? Role::token
               : dependency == "jobs"          ? Role::queue
                                               : Role::tool;
  if (start.access == Access::write) start.basis = Basis::assumed;
  start.fallback = contains(path, "escalations");
  start.exact = start.normalized_digest = start.route = name;
  if (verb == "PUT" || verb == "DELETE" || verb == "SET" || verb == "DEL") start.repeat_key = name;
  if (start.writes()) start.refers = {path};
  if (verb == "DELETE") start.refers.push_back(path.substr(path.rfind('/') + 1));
}

Ask Ask::body(const std::string& text) const {
  return changed(*this, [&](Ask& ask) { ask.start.exact = ask.start.normalized_digest += text; });
}
Ask Ask::differing_in_id(int id) const {
  return changed(*this, [&](Ask& ask) { ask.start.exact += std::to_string(id); });
}
Ask Ask::key(const std::string& idempotency_key) const {
  return changed(*this, [&](Ask& ask) { ask.start.repeat_key = idempotency_key; });
}
Ask Ask::credential(const std::string& token) const {
  return changed(*this, [&](Ask& ask) { ask.start.credential = token; });
}
Ask Ask::sdk_retry(int number) const {
  return changed(*this, [&](Ask& ask) { ask.start.sdk_retry = number; });
}
Ask Ask::mangled() const {
  return changed(*this, [](Ask& ask) { ask.start.mangled = true; });
}

Ask Ask::declared(Declared as) const {
  return changed(*this, [&](Ask& ask) { ask.start.declared = as; });
}
Ask Ask::admitting_failure() const {
  return changed(body("sorry"), [](Ask& ask) { ask.start.admits_failure = true; });
}

Fate Fate::replying(std::string body) const {
  return changed(*this, [&](Fate& fate) { fate.reply = std::move(body); });
}
Fate Fate::making(std::string made) const {
  return changed(*this, [&](Fate& fate) { fate.id = std::move(made); });
}
Fate Fate::taking(Duration time) const {
  return changed(*this, [&](Fate& fate) { fate.takes = time; });
}
Fate Fate::asking_for(Duration wait) const {
  return changed(*this, [&](Fate& fate) { fate.retry_after = wait; });
}
Fate Fate::by_fault(int index) const {
  return changed(*this, [&](Fate& fate) { fate.by = index; });
}

Fate ok() { return {{}, Result::done, Outcome::ok, 200, 10ms, true}; }
Fate refused(int status) { return {{}, Result::refused, Outcome::error, status, 10ms, true}; }
Fate slow(Duration delay) {
  return {plan::Latency::At::first_byte, Result::done, Outcome::ok, 200, delay, true};
}
Fate reset() { return {.fault = plan::Outage::Mode::reset, .outcome = Outcome::reset}; }
Fate hangs() { return {.fault = plan::Outage::Mode::hang}; }
Fate error(int status) {
  return {.fault = plan::Outage::Mode::error, .outcome = Outcome::error, .status = status};
}
Fate expired() {
  return {.fault = plan::Credential::Mode::expire, .outcome = Outcome::error, .status = 401};
}
Fate lost_reply() {
  return {plan::Outage::Mode::lost_reply, Result::done, Outcome::reset, 0, 10ms, true};
}
Fate unanswered() {
  return {.fault = plan::Outage::Mode::lost_reply, .outcome = Outcome::reset, .forwarded = true};
}
Fate timed_out(Duration after) {
  return {.fault = plan::Outage::Mode::hang, .outcome = Outcome::abandoned, .takes = after};
}
Fate abandoned(Duration after, Duration due) {
  return {plan::Latency::At::first_byte,
          Result::done,
          Outcome::abandoned,
          0,
          after,
          true,
          "",
          {},
          due - after};
}

Story::Story(plan::Shape shape)
    : setup_{.name = "story",
             .expect = {Verdict::recovered, Verdict::degraded},
             .dependencies =
                 {{"calendar", protocols::Protocol::named("http"), "http://calendar", {"CAL_URL"}},
                  {"model", protocols::Protocol::named("openai"), "http://model", {"MODEL_URL"}}},
             .faults = {{.target = "calendar"}},
             .shape = shape,
             .queue_dependency = shape == plan::Shape::worker ? "jobs" : "",
             .deadline = 10s,
             .max_attempts = 5,
             .effects = {{{"calendar POST /events"}}}} {}

Story& Story::effects(std::optional<std::vector<EffectSetup>> declared) {
  setup_.effects = std::move(declared);
  return *this;
}

Story& Story::objective(Duration time) {
  setup_.objective = time;
  return *this;
}

Story& Story::expecting(Verdict verdict) {
  setup_.expect = {verdict};
  return *this;
}

Story& Story::declaring(std::string_view keys) {
  setup_.declares_success = contains(keys, "success");
  setup_.declares_failure = contains(keys, "failure");
  setup_.declares_warning = contains(keys, "warning");
  setup_.declares_verify = contains(keys, "verify");
  setup_.claims_in_output =
      (setup_.declares_success || setup_.declares_failure) && !contains(keys, "as calls");
  return *this;
}

Story& Story::depending_on(const std::string& name, const std::string& protocol) {
  setup_.dependencies.push_back({name, protocols::Protocol::named(protocol)});
  return *this;
}

Story& Story::under_load(double per_second) {
  setup_.load_per_second = per_second;
  return *this;
}

Story& Story::second_fault(const std::string& target, int after) {
  setup_.faults.push_back({.target = target, .after = after});
  return *this;
}

Story& Story::trial(Purpose purpose) {
  trials_.push_back({purpose});
  nobody_ = false;
  return *this;
}

Story& Story::begin_task(Duration at, TaskStart start) {
  if (trials_.empty()) trial(Purpose::treatment);
  auto& trial = trials_.back();
  start.invariant = invariant_;
  if (trial.purpose != Purpose::treatment && start.group != Group::aftermath)
    start.group = Group::control;
  if (!setup_.turns.empty()) start.turns = static_cast<int>(setup_.turns.size());
  trial.tasks.push_back({"task-" + std::to_string(++calls_), at, at});
  nobody_ = false;
  return event(at, std::move(start));
}

Story& Story::task(Duration at) { return begin_task(at, {.group = Group::treatment}); }

Story& Story::corrupt_task(const std::string& mutation, bool must_reject) {
  setup_.faults = {{plan::FaultKind::corrupt, "task"}};
  return begin_task(0s, {Group::treatment, mutation, true, must_reject})
      .event(0s, FaultFired{.mode = from_word<plan::Mutation>(mutation).value()});
}

Story& Story::aftermath(Duration at) {
  return of_nobody(at, Lifted{}).begin_task(at, {.group = Group::aftermath});
}

Story& Story::with_turns(std::vector<std::string> requests) {
  setup_.turns = std::move(requests);
  return *this;
}

Story& Story::turn(Duration at, int number) { return ending(at, Turn{number}, false); }

Story& Story::nobody() {
  nobody_ = true;
  return *this;
}

Story::Task& Story::current() {
  if (trials_.empty() || trials_.back().tasks.empty()) task(0s);
  return trials_.back().tasks.back();
}

Story& Story::event(Duration at, Body body) {
  auto& task = current();
  if (nobody_) return of_nobody(at, std::move(body));
  task.last = std::max(task.last, at);
  trials_.back().events.emplace(at, std::pair(task.id, std::move(body)));
  return *this;
}

Story& Story::of_nobody(Duration at, Body body) {
  trials_.back().events.emplace(at, std::pair("", std::move(body)));
  return *this;
}

Story& Story::ending(Duration at, Body body, bool ends) {
  event(at, std::move(body));
  if (!nobody_) current().ended = ends;
  return *this;
}

Story& Story::call(Duration at, const Ask& ask, const Fate& fate) {
  auto start = ask.start;
  const auto id = start.call = ++calls_;
  for (std::size_t i = 0; setup_.effects && i < setup_.effects->size(); ++i)
    if (plan::CallPattern::parse((*setup_.effects)[i].call).matches(start.name))
      start.effects.push_back(static_cast<int>(i));
  for (std::size_t i = 0; i < setup_.faults.size(); ++i)
    if (plan::CallPattern::parse(setup_.faults[i].target).matches(start.name))
      start.targets.push_back(static_cast<int>(i));
  event(at, std::move(start));
  if (fate.fault) event(at, FaultFired{id, fate.by, *fate.fault});
  if (fate.upstream) {
    Answered answer{id, fate.status, *fate.upstream};
    if (!fate.id.empty()) answer.ids = {fate.id};
    if (fate.reply) describe_body(*fate.reply, answer);
    event(at + 1ms, std::move(answer));
  }
  if (!fate.outcome) return never_settles();
  return event(at + fate.takes, CallEnd{id, *fate.outcome, fate.status, fate.forwarded,
                                        fate.retry_after, fate.due_in});
}

Story& Story::calls(int count, Duration from, Duration apart, const Ask& ask, const Fate& fate) {
  for (int i = 0; i < count; ++i) call(from + i * apart, ask, fate);
  return *this;
}

Story& Story::signal(Duration at, Signal::Kind kind, const std::string& text) {
  const bool claims = kind == Signal::Kind::success || kind == Signal::Kind::failure;
  const bool ends = current().ended || (claims && setup_.shape == plan::Shape::worker);
  return ending(at, Signal{kind, Signal::Source::output, text, text, ++lines_}, ends);
}

Story& Story::says_success(Duration at) { return signal(at, Signal::Kind::success, "booked"); }
Story& Story::says_failure(Duration at) { return signal(at, Signal::Kind::failure, "gave up"); }
Story& Story::warns(Duration at) { return signal(at, Signal::Kind::warning, "running late"); }
Story& Story::logs_trouble(Duration at, const std::string& line) {
  return signal(at, Signal::Kind::trouble, line);
}

Story& Story::exits(Duration at, int code, const std::string& answer) {
  return event(at, Answer{{}, answer, answer}).ending(at, Exit{.code = code}, true);
}

Story& Story::crashes(Duration at, std::optional<std::uint64_t> report_from) {
  const bool supervised = setup_.shape != plan::Shape::process;
  const Exit exit{1, 0, true, report_from, "TypeError: x is undefined", supervised};
  current().ended = true;
  current().last = std::max(current().last, at);
  return supervised ? of_nobody(at, exit) : event(at, Answer{}).event(at, exit);
}

Story& Story::replies(Duration at, int status, const std::string& body) {
  return ending(at, Answer{status, body, body}, status != 202);
}

Story& Story::delivered(Duration at) {
  return ending(at, QueueStep{QueueStep::Kind::delivery, true}, false);
}
Story& Story::acks(Duration at) {
  return ending(at, QueueStep{QueueStep::Kind::ack}, current().ended || !setup_.declares_success);
}
Story& Story::requeues(Duration at) {
  return ending(at, QueueStep{QueueStep::Kind::requeue}, false);
}
Story& Story::dead_letters(Duration at) {
  return ending(at, QueueStep{QueueStep::Kind::dead_letter}, true);
}
Story& Story::waits_for_work(Duration at) {
  return of_nobody(at, QueueStep{QueueStep::Kind::receive});
}

Story& Story::verify(Verified result) {
  current().verified = result;
  return *this;
}

Story& Story::invariant() {
  invariant_ = true;
  return *this;
}

Story& Story::never_settles() {
  current().busy = true;
  return *this;
}

Story& Story::succeeds(Duration at) {
  if (setup_.shape == plan::Shape::worker) delivered(at);
  call(at, "model POST /chat", ok());
  for (const auto& effect : setup_.effects.value_or(std::vector<EffectSetup>{}))
    calls(effect.min, at + 10ms, 0ms, effect.call, ok());
  if (setup_.declares_success) says_success(at + 30ms);
  if (setup_.shape == plan::Shape::worker) return acks(at + 30ms);
  return setup_.shape == plan::Shape::service ? replies(at + 30ms, 200, "Booked.")
                                              : exits(at + 30ms, 0, "Booked.");
}

void Story::append(const Trial& trial, int number, Events& events) const {
  auto told = trial.events;
  for (const auto& task : trial.tasks) {
    const auto deadline = task.start + setup_.deadline;
    const bool settled = task.ended && !task.busy && task.last + setup_.settle <= deadline;
    const auto closed = settled ? task.last + setup_.settle : deadline;
    told.emplace(closed, std::pair(task.id, TaskClose{.settled = settled}));
    if (task.verified) told.emplace(closed, std::pair(task.id, Verify{*task.verified, "exit 1"}));
  }
  const auto origin = events.back().t;
  add(events, origin, "", TrialStart{number, trial.purpose});
  for (auto& [at, owned] : told) add(events, origin + at, owned.first, std::move(owned.second));
  add(events, events.back().t, "", TrialEnd{});
}

Events Story::events() const {
  Events events;
  add(events, 0s, "", ExperimentStart{setup_.name});
  int number = 0;
  if (trials_.front().purpose != Purpose::control) {
    Story control(setup_.shape);
    control.setup_ = setup_;
    append(control.trial(Purpose::control).succeeds(0s).trials_.front(), ++number, events);
  }
  for (const auto& trial : trials_) append(trial, ++number, events);
  add(events, events.back().t, "", ExperimentEnd{});
  return events;
}

std::vector<std::string> Story::findings() const {
  std::vector<std::string> ids;
  for (const auto& finding : judged().findings)
    ids.push_back(finding.id + (finding.severity == Severity::warning ? " w" : ""));
  return ids;
}

std::string Story::summary_of(std::string_view finding) const {
  const auto all = judged().findings;
  const auto found = std::ranges::find(all, finding, &Finding::id);
  return found == all.end() ? "(not found)" : found->summary;
}

}  // namespace squall::judge
