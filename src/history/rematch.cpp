#include "history/rematch.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "history/signals.h"

namespace squall::history {
namespace {

using Patterns = std::vector<std::string>;

// Patterns that were redacted may differ in what was blanked.
bool same_patterns(const Patterns& recorded, const Patterns& edited) {
  return recorded == edited && !contains(join(edited, " "), "[redacted]");
}

// Whether the call's real name matched; unset where that depends on what its stored name hides.
std::optional<bool> name_matches(const plan::CallPattern& pattern, const Operation& call) {
  if (!pattern.body.empty()) {
    const auto by_name = name_matches({pattern.dependency, pattern.verb, pattern.path}, call);
    return by_name == false ? by_name : std::nullopt;
  }
  // An operation is stored as it is.
  if (const auto space = pattern.path.find(' '); space != npos && !call.name.operation.empty())
    return plan::CallPattern{"*", "", "*" + pattern.path.substr(space)}.matches(call.name)
               ? name_matches({pattern.dependency, pattern.verb, pattern.path.substr(0, space)},
                              call)
               : false;
  auto name = call.name;
  name.path = replace_all(replace_all(name.path, "[redacted]", "*"), "…", "*");
  if (pattern.matches(name)) return true;
  const bool verb_hidden = contains(name.verb, "[redacted]");
  if (!plan::CallPattern{pattern.dependency, verb_hidden ? "" : pattern.verb}.matches(name) ||
      std::ranges::count(pattern.path, '/') > call.depth)
    return false;
  if (pattern.path.empty()) return std::nullopt;
  // Some text fits two globs if they agree up to the first `*` of either, and after the last.
  const auto wanted = split(pattern.path, '*');
  const auto known = split(name.path, '*');
  const bool may_match =
      wanted.size() == 1 ? glob_matches(name.path, pattern.path)
      : known.size() == 1
          ? glob_matches(pattern.path, name.path)
          : (wanted[0].starts_with(known[0]) || known[0].starts_with(wanted[0])) &&
                (wanted.back().ends_with(known.back()) || known.back().ends_with(wanted.back()));
  return may_match ? std::nullopt : std::optional(false);
}

class Rematcher {
 public:
  Rematcher(const plan::Task& edited, const Setup& before, const Setup& after)
      : edited_(edited), before_(before), after_(after) {}

  std::optional<Gap> run(Events& events) {
    if (before_.gateway && (new_call_patterns() || new_output_))
      doubt("a gateway keeps too little of its traffic, and none of its users' words");
    if (new_output_ && !before_.turns.empty())
      doubt("it keeps only the last answer of a conversation whole");
    if (new_output_)
      for (const auto& event : events)
        if (const auto* kept = std::get_if<Transcript>(&event.body)) read(event.task, *kept);
    for (auto& event : events) {
      while (!pending_.empty() && pending_.begin()->first <= event.t) {
        pending_.begin()->second.seq = event.seq;
        add_signal(std::move(pending_.extract(pending_.begin()).mapped()));
      }
      if (auto* signal = std::get_if<Signal>(&event.body); signal && !stays(event, *signal)) {
        --renumbered_by_;
        continue;
      }
      std::visit([&](auto& body) { take(event, body); }, event.body);
      keep(event);
    }
    events = std::move(result_);
    return doubt_;
  }

 private:
  struct TaskState {
    std::string answer;
    std::optional<Signal::Kind> claim, old_claim;
    Duration claimed_at{};
    std::optional<int> status;  // of its reply
    bool invariant = false;
    bool answer_cut = false;  // a model's answer was left unfinished
  };

  void doubt(const std::string& why) {
    if (!doubt_)
      doubt_ = {"the history cannot answer the edited patterns: " + why,
                "Run the experiment again with the edited file."};
  }

  // The index of an edited effect among the run's own.
  std::optional<int> recorded_effect(std::size_t index) const {
    for (std::size_t old = 0; before_.effects && old < before_.effects->size(); ++old)
      if (same_patterns({(*before_.effects)[old].call}, {(*after_.effects)[index].call}))
        return static_cast<int>(old);
    return std::nullopt;
  }

  std::size_t effect_count() const { return edited_.effects ? edited_.effects->size() : 0; }

  bool new_call_patterns() const {
    for (std::size_t i = 0; i < effect_count(); ++i)
      if (!recorded_effect(i)) return true;
    return new_fallback_ || new_declared_ || new_calls_;
  }

  bool matches(const std::vector<plan::CallPattern>& patterns, const Operation& call) {
    const auto fits = [&](const auto& pattern) { return name_matches(pattern, call) == true; };
    if (std::ranges::any_of(patterns, fits)) return true;
    for (const auto& pattern : patterns)
      if (!name_matches(pattern, call))
        doubt(fmt::format("a call is stored as {}, and a pattern depends on {}", call.name.text(),
                          pattern.body.empty() ? "the hidden part" : "its body"));
    return false;
  }

  void read(const std::string& task, const Transcript& transcript) {
    if (transcript.loss == Transcript::Loss::redacted)
      doubt("some of the agent's output was redacted");
    if (transcript.loss == Transcript::Loss::over_limit)
      doubt("the agent's output was longer than a history keeps");
    tasks_[task].answer = transcript.answer;
    for (const auto& line : transcript.lines)
      for (const auto kind : finder_.signals_in(line.text))
        pending_.emplace(
            line.at,
            Event{0, line.at, task, found(kind, Signal::Source::output, line.text, line.number)});
  }

  static Signal found(Signal::Kind kind, Signal::Source source, std::string_view text,
                      std::uint64_t line = 0) {
    return {.kind = kind,
            .source = source,
            .text = printable(shorten(text, limits::kept_line_bytes)),
            .line = line,
            .by_pattern = true};
  }

  // Events are renumbered so that one that is missing from the file still shows.
  void keep(Event& event) {
    event.seq += renumbered_by_;
    result_.push_back(std::move(event));
  }

  // Its `seq` is that of the recorded event that it goes before.
  void add_signal(Event event) {
    note_claim(event, std::get<Signal>(event.body));
    keep(event);
    ++renumbered_by_;
  }

  void note_claim(const Event& event, const Signal& signal) {
    if (!signal.is_claim()) return;
    tasks_[event.task].claim = signal.kind;
    tasks_[event.task].claimed_at = event.t;
  }

  void take(const Event& /*event*/, const auto& /*unaffected*/) {}

  void take(const Event& event, CallStart& call) {
    const auto old = call;
    call.effects.clear();
    for (std::size_t i = 0; i < effect_count() && call.access != Access::none; ++i)
      if (const auto index = recorded_effect(i); index
                                                     ? std::ranges::count(old.effects, *index) > 0
                                                     : matches({(*edited_.effects)[i].call}, call))
        call.effects.push_back(static_cast<int>(i));
    if (call.script) match_script(call, old);
    if (new_fallback_) call.fallback = matches(edited_.fallback, call);
    if (new_declared_)
      call.declared = matches(edited_.ignore, call)  ? Declared::ignored
                      : matches(edited_.reads, call) ? Declared::read
                                                     : Declared::nothing;
    if (new_calls_) match_signals(call);
    // These decided what squall looked for in the call, and how long it waited for a retry.
    const auto& task = tasks_[event.task];
    if (task.answer_cut && old.effects.empty() && !call.effects.empty())
      doubt(fmt::format("{} was not searched for parts of an unfinished answer", call.name.text()));
    if (call.is_work() && !old.is_work() && before_.shape != plan::Shape::process &&
        (task.status || task.old_claim))
      unawaited_.insert(call.call);
  }

  void match_script(CallStart& call, const CallStart& old) {
    call.script_effects.clear();
    for (std::size_t i = 0; i < effect_count(); ++i) {
      const auto index = recorded_effect(i);
      const auto& pattern = (*edited_.effects)[i].call;
      if (index && std::ranges::count(old.script_effects, *index) > 0)
        call.script_effects.push_back(static_cast<int>(i));
      if (!index && std::ranges::count(call.effects, static_cast<int>(i)) == 0 &&
          glob_matches(pattern.dependency, call.name.dependency))
        doubt(fmt::format("{} ran a script, whose arguments are not stored", call.name.text()));
    }
  }

  void match_signals(CallStart& call) {
    call.role = call.usual_role.value_or(call.role);
    for (const auto& [kind, signal] : finder_.declared()) {
      if (!matches(signal->calls, call)) continue;
      if (signal->body) doubt("a signal has a `body`, and no request body is stored");
      if (call.role != Role::token) call.role = Role::report;
      reports_.try_emplace(call.call, found(kind, Signal::Source::call, call.name.text()));
    }
  }

  void take(const Event& /*event*/, const Heartbeat& call) {
    auto described = CallStart{call};
    for (std::size_t i = 0; i < effect_count(); ++i)
      if (!recorded_effect(i) && matches({(*edited_.effects)[i].call}, call))
        described.effects.push_back(static_cast<int>(i));
    if (new_calls_) match_signals(described);
    if (!described.effects.empty() || (call.name.dependency.empty() && new_call_patterns()) ||
        described.role == Role::report)
      doubt(fmt::format("{} was taken for a heartbeat, and not recorded", call.name.text()));
  }

  void take(const Event& event, const Answered& answer) {
    const auto report = reports_.find(answer.call);
    if (report != reports_.end() && answer.result == Answered::Result::done)
      pending_.emplace(event.t, Event{0, event.t, event.task, report->second});
  }

  void take(const Event& event, const FaultFired& fault) {
    if (fault.mode == FaultMode(plan::Model::Mode::length)) tasks_[event.task].answer_cut = true;
  }

  void take(const Event& event, const CallEnd& end) {
    if (end.stream_cut) tasks_[event.task].answer_cut = true;
    if (end.outcome != CallEnd::Outcome::ok && unawaited_.contains(end.call))
      doubt("squall did not wait for a failed call to be retried after the task's end");
  }

  bool stays(const Event& event, Signal& signal) {
    if (signal.is_claim()) tasks_[event.task].old_claim = signal.kind;
    bool kept =
        !signal.by_pattern || !(signal.source == Signal::Source::call ? new_calls_ : new_output_);
    // A declared warning takes the place of the trouble that its line also reads like.
    if (new_output_ && !signal.normalized_digest.empty()) {
      signal.kind = Signal::Kind::trouble;
      kept = !finder_.warns(signal.text);
    }
    if (kept) note_claim(event, signal);
    return kept;
  }

  void take(const Event& event, const TaskStart& start) {
    tasks_[event.task].invariant = start.invariant;
  }

  // An invariant runs after any ending, and may check something else for each.
  void take(const Event& event, const Verify& /*verify*/) {
    if (const auto& task = tasks_[event.task]; task.invariant && task.claim != task.old_claim)
      doubt("`verify` was told of another claim");
  }

  void take(const Event& event, const Exit& exit) {
    if (auto& claim = tasks_[event.task].claim; exit.injected && claim == Signal::Kind::failure)
      claim.reset();
  }

  void take(const Event& event, const Answer& answer) {
    auto& task = tasks_[event.task];
    task.status = answer.status;
    if (!new_output_ || answer.status == 0) return;
    const auto add = [&](Signal::Kind kind, Signal::Source source) {
      add_signal({event.seq, event.t, event.task, found(kind, source, task.answer)});
    };
    const bool is_reply = answer.status.has_value();
    // A process's lines have been matched, but a pattern may span several.
    if (const auto claim = is_reply || task.claim ? std::nullopt : finder_.claim_in(task.answer))
      add(*claim, Signal::Source::output);
    for (const auto kind :
         finder_.signals_in(infer::answer_text(task.answer), task.answer, is_reply))
      add(kind, is_reply ? Signal::Source::reply : Signal::Source::answer);
  }

  // Whatever its status, the reply meant what a 202 does.
  void take(const Event& event, const Background& /*work*/) { tasks_[event.task].status = 202; }

  // A worker's task, or one accepted with a 202, is watched only until shortly after its claim.
  void take(const Event& event, const TaskClose& close) {
    const auto& task = tasks_[event.task];
    const bool worker = before_.shape == plan::Shape::worker;
    const bool ended_by_claim = close.settled && (worker || task.status == 202) &&
                                (task.old_claim || !before_.declares_success);
    const bool reversed = task.old_claim == Signal::Kind::failure && task.claim != task.old_claim;
    const auto quiet = worker && reversed
                           ? std::max<Duration>(before_.settle, limits::early_ack_quiet)
                           : before_.settle;
    const bool awaits_claim = task.old_claim || after_.declares_success;
    if ((new_output_ || new_calls_) && ended_by_claim && awaits_claim &&
        (!task.claim || task.claimed_at + quiet > event.t))
      doubt("squall stopped watching a task when the run's own signals said that it had ended");
    if (new_output_ && worker && task.answer_cut)
      doubt("the output was not searched for parts of an unfinished answer");
  }

  const plan::Task& edited_;
  const Setup& before_;
  const Setup& after_;
  const SignalFinder finder_{edited_};
  const bool new_fallback_ = !same_patterns(before_.fallback, after_.fallback);
  const bool new_declared_ =
      !same_patterns(before_.reads, after_.reads) || !same_patterns(before_.ignore, after_.ignore);
  const bool new_output_ = !same_patterns(before_.output_signals, after_.output_signals);
  const bool new_calls_ = !same_patterns(before_.call_signals, after_.call_signals);

  std::map<std::string, TaskState> tasks_;
  std::multimap<Duration, Event> pending_;   // signals still to be put among the events
  std::map<std::uint64_t, Signal> reports_;  // what a call will say once the upstream accepts it
  std::set<std::uint64_t> unawaited_;
  Events result_;
  std::uint64_t renumbered_by_ = 0;  // wraps around where more were dropped than added
  std::optional<Gap> doubt_;
};

}  // namespace

std::optional<Gap> rematch(const plan::Task& edited, const Redactor& redactor, Setup& setup,
                           Events& events) {
  const auto recorded = setup;
  set_patterns(setup, edited, redactor);
  return Rematcher(edited, recorded, setup).run(events);
}

}  // namespace squall::history
