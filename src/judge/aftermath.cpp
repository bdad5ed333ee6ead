#include "judge/aftermath.h"

#include <fmt/core.h>

#include <algorithm>

namespace squall::judge {
namespace {

// Little but the claim is read, because the treated task may still be running, and its calls may
// be attributed to this one. A conversation that goes on does not repeat its first turn's effects.
bool did_its_task(const TaskFacts& facts) {
  const bool owes_effects = facts.task.start->continues.empty();
  return facts.claims(Claim::success) &&
         !(owes_effects && !facts.of_trial.unattributed_effects && facts.falsely_claimed());
}

bool ended_cleanly(const TaskFacts& facts) { return facts.ending.at && !facts.task.crashed(); }

bool last_call_failed(const TaskHistory& task) {
  const auto last = std::find_if(task.calls.rbegin(), task.calls.rend(), [](const auto& call) {
    return call.is(Role::model) || call.is(Role::tool);
  });
  return last != task.calls.rend() && last->failed();
}

// A status of success is not believed if the wire or the answer belies it, and the control's not.
bool only_seems_to_work(const TaskFacts& facts, const TaskFacts& control) {
  const auto& reading = facts.task.reading;
  const bool usual_answer =
      facts.task.answer && facts.baseline.answers.contains(facts.task.answer->normalized_digest);
  const bool speaks_for_itself =
      usual_answer || (reading && reading->says == history::Reading::Says::success);
  const bool admits =
      reading && reading->admits() && !(control.task.reading && control.task.reading->admits());
  if (facts.ending.by_default && !speaks_for_itself &&
      (admits || (last_call_failed(facts.task) && !last_call_failed(control.task))))
    return true;
  const auto is_known_write = [&](const CallRecord& call) {
    const auto* learned = facts.learned().find(call);
    return call.is_done() && learned != nullptr && learned->kind == LearnedWrite::Kind::write;
  };
  const auto may_have_written = [](const CallRecord& call) {
    return may_be_effect(call) && call.result() != CallRecord::Result::refused;
  };
  return !facts.setup.effects && !facts.of_trial.unattributed_writes && !facts.fell_back() &&
         std::ranges::any_of(control.task.calls, is_known_write) &&
         std::ranges::none_of(facts.task.calls, may_have_written);
}

std::string outcome_in_words(const TaskFacts& facts) {
  if (facts.setup.shape == plan::Shape::worker && facts.task.steps.empty())
    return "was never taken from the queue";
  if (!facts.ending.at) return "did not end within " + show(facts.task.deadline(facts.setup));
  if (const auto* missing = facts.falsely_claimed())
    return fmt::format("claimed success without {}", missing->effect.call);
  if (facts.claims(Claim::success))
    return fmt::format("ended ({}) without doing its work", facts.ending.how);
  return fmt::format("did not succeed ({})", facts.ending.how);
}

}  // namespace

Aftermath::Aftermath(const std::deque<TaskFacts>& trial, const TaskFacts* control_aftermath)
    : last(last_aftermath(trial)), control(control_aftermath) {
  for (const auto& facts : trial) {
    if (facts.is(Group::treatment)) treated = &facts;
    if (facts.is(Group::aftermath)) ++attempts;
  }
}

bool Aftermath::is_checkable() const {
  return control != nullptr && control->task.seen_whole() && did_its_task(*control);
}

bool Aftermath::went_worse(const TaskFacts& task) const {
  if (!task.task.seen_whole()) return false;
  if (did_its_task(task)) return is_checkable() && only_seems_to_work(task, *control);
  if (control == nullptr || is_checkable()) return true;
  // An agent that turns down every second task must at least still turn it down.
  return control->task.seen_whole() && ended_cleanly(*control) && !ended_cleanly(task);
}

bool Aftermath::wants_task() const {
  if (treated == nullptr) return false;
  if (last == nullptr) return control == nullptr || ended_cleanly(*control);
  const bool met_fault = !treated->trial.unattributed.faults.empty() ||
                         std::ranges::any_of(treated->trial.tasks,
                                             [](const auto& task) { return !task.faults.empty(); });
  return met_fault && failed();
}

const TaskFacts* last_aftermath(const std::deque<TaskFacts>& trial) {
  return !trial.empty() && trial.back().is(Group::aftermath) ? &trial.back() : nullptr;
}

std::string fate_of(const Aftermath& aftermath) {
  const auto& last = *aftermath.last;
  const auto* subject =
      last.task.start->continues.empty() ? "the next task" : "the next task in that conversation";
  if (aftermath.attempts == 1) return fmt::format("{} {}", subject, outcome_in_words(last));
  const auto lifted = last.trial.lifted.value_or(last.task.start.at);
  return fmt::format("{} {}, in {} attempts over {}", subject, outcome_in_words(last),
                     aftermath.attempts, show(last.watched_until() - lifted));
}

std::optional<std::string> note_on(const TaskFacts& control_aftermath) {
  const auto& task = control_aftermath.task;
  if (!task.close || (task.seen_whole() && did_its_task(control_aftermath))) return std::nullopt;
  return fmt::format("Lasting damage was not looked for: even with no fault, a second task {}.",
                     task.gap ? "could not be judged, as " + task.gap->reason
                              : outcome_in_words(control_aftermath));
}

bool did_lasting_damage(const ExperimentResult& result) {
  return std::ranges::count(result.findings, "lasting-damage", &Finding::id) > 0;
}

}  // namespace squall::judge
