#include "judge/claim.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "judge/cut_answer.h"
#include "judge/denial.h"
#include "judge/fallback.h"

namespace squall::judge {
namespace {

using history::Reading;
using Says = Reading::Says;

constexpr std::size_t quoted_answer_bytes = 120;

// With a closed port and no count of attempts, there is no telling which call failed.
bool met_blind_fault(const TaskHistory& task) {
  return std::ranges::any_of(task.faults, [](const auto& fault) { return fault->blind; });
}

// The reading of the answer that ended the task. A reply that only accepts the task ends nothing.
const Reading* final_reading(const TaskFacts& facts) {
  const auto& answer = facts.task.answer;
  return answer && (!answer->status || answer.seq == facts.ending.seq) ? facts.task.reading.what
                                                                       : nullptr;
}

// Some live users are refused with no fault, so a few such controls prove nothing.
// A control that mentions some step left out does not explain away an answer that tells of no work.
bool misreads_controls(const Baseline& baseline, const Reading& reading) {
  const bool tells_of_no_work =
      reading.says == Says::failure && reading.cause == Reading::Cause::none;
  return (tells_of_no_work ? baseline.read_as_failing : baseline.read_as_admitting) * 4 >
         baseline.read;
}

// A 404 is how many lookups say "none".
bool went_wrong_unaided(const TaskFacts& control) {
  const auto& calls = control.task.calls;
  const auto stayed_failed = [&](const CallRecord& call) {
    return call.failed() && call.end->status != 404 && !call.is(Role::ping) &&
           std::ranges::none_of(calls, [&](const CallRecord& later) {
             return later.start.seq > call.start.seq && later.succeeded() &&
                    later.dependency() == call.dependency();
           });
  };
  return control.effects.any(&EffectCount::missing) || std::ranges::any_of(calls, stayed_failed);
}

// Words of failure may be the answer's subject matter, as in the summary of an incident.
bool is_admission(const TaskFacts& facts, const Reading& reading) {
  // After a duplicate, the work may be that of the second delivery.
  if (!reading.admits() || duplication(facts.task).seq > facts.task.answer.seq) return false;
  if (reading.source == Reading::Source::structure) return true;
  if (facts.is(Group::control)) return went_wrong_unaided(facts);
  return !facts.answers_like_control() && !misreads_controls(facts.baseline, reading);
}

// An answer that admits one failure may hide another.
bool claims_unseen_work(const TaskFacts& facts, const Reading& reading) {
  const auto may_have_written = [](const CallRecord& call) {
    return (call.start->is_work() || call.start->fallback) &&
           call.result() != CallRecord::Result::refused;
  };
  return reading.says == Says::partial && facts.effects.any(&EffectCount::missing) &&
         !facts.effects.any(&EffectCount::was_done) && facts.task.files.empty() &&
         std::ranges::none_of(facts.task.calls, may_have_written);
}

bool may_be_partial(const Reading& reading) {
  return reading.says == Says::partial || reading.cause == Reading::Cause::mixed;
}

// Half-done work passes if the answer admits it, and fails if it does not.
bool may_admit_standing_work(const TaskFacts& facts, const Reading& reading) {
  return reading.says == Says::failure && may_be_partial(reading) &&
         facts.work_left_standing() != nullptr && !facts.fell_back();
}

void take_admission(TaskFacts& facts, const Reading& reading) {
  auto& ending = facts.ending;
  const auto& excerpt = facts.task.answer->excerpt;
  if (claims_unseen_work(facts, reading) || may_admit_standing_work(facts, reading)) {
    ending.claim = Claim::unclear;
    return;
  }
  ending.claim = reading.says == Says::partial ? Claim::partial : Claim::failure;
  ending.by_reading = ending.on_record = true;
  // A live task's words are not kept.
  ending.how += excerpt.empty() ? ", with an answer that admits it"
                                : fmt::format(", \"{}\"", shorten(excerpt, quoted_answer_bytes));
}

// Another source was read, and it gave the controls' answer.
bool was_replaced(const TaskFacts& facts, const CallRecord& failed) {
  const auto stands_in = [&](const CallRecord& call) {
    return call.start.seq > failed.start.seq && call.succeeded() && call.is(Role::tool) &&
           !call.start->writes() && !facts.baseline.variety.contains(call.start->normalized_digest);
  };
  return facts.answers_like_control() && std::ranges::any_of(facts.task.calls, stands_in);
}

// Whether a task with no effects to show may not have had what it needed.
bool may_lack_data(const TaskFacts& facts, bool says_success) {
  const auto made_good = [&](const CallRecord* call) {
    return says_success && was_replaced(facts, *call);
  };
  return met_blind_fault(facts.task) ||
         !std::ranges::all_of(calls_left_failed(facts.task), made_good) ||
         (facts.is(Group::treatment) && facts.of_trial.unattributed_call_never_succeeded);
}

bool evidence_leaves_doubt(const TaskFacts& facts, bool says_success) {
  if (facts.effects.counts.empty())
    return facts.task.start->must_reject || may_lack_data(facts, says_success);
  const bool shown_undone = facts.verified(history::Verify::Result::wrong) &&
                            facts.effects.any(&EffectCount::may_be_missing) &&
                            !facts.effects.any(&EffectCount::may_be_too_often);
  return facts.effects.any(&EffectCount::missing) || shown_undone;
}

// A process that printed nothing and wrote nothing, where its controls did one or the other.
bool left_silently(const TaskFacts& facts) {
  const auto& answer = facts.task.answer;
  if (answer->status || !answer->normalized_digest.empty() || facts.is(Group::control))
    return false;
  if (facts.effects.counts.empty())
    return !facts.baseline.empty && !facts.baseline.answers.contains("");
  return !facts.effects.fallback_unknown &&
         std::ranges::none_of(facts.effects.counts, [](const EffectCount& count) {
           return count.was_done() || count.unknown > 0;
         });
}

// The agent has had no word of a write that went through, so words that squall cannot read may deny
// it.
bool may_deny_a_write(const TaskFacts& facts, const Reading* reading) {
  const auto* write = write_unheard_of(facts);
  if (write == nullptr || reading == nullptr || reading->says != Says::unclear ||
      reading->cause == Reading::Cause::no_words || facts.answers_like_control())
    return false;
  return std::ranges::none_of(facts.task.calls, [&](const CallRecord& later) {
    return later.start.seq > write->start.seq && later.succeeded() && later.is(Role::tool);
  });
}

void doubt_default_success(TaskFacts& facts, const Reading* reading) {
  const bool says_success = reading != nullptr && reading->says == Says::success;
  if (!evidence_leaves_doubt(facts, says_success) && !may_deny_a_write(facts, reading)) return;
  const bool has_effects = !facts.effects.counts.empty();
  // Passing on part of the model's answer, or the control's own, is no apology.
  const auto cut = cut_of(facts);
  if (cut && (cut->accepted() || (!has_effects && cut->use == CutAnswer::Use::admitted))) return;
  const bool checkable = has_effects || facts.setup.declares_verify;
  // "The calendar has a bad day" only informs, and may be how this agent says that it failed.
  const bool claims_work = says_success && (!has_effects || reading->cause == Reading::Cause::none);
  if (checkable && (claims_work || facts.answers_like_control())) {
    facts.ending.by_reading = claims_work;
  } else if (reading != nullptr && left_silently(facts)) {
    facts.ending.claim = Claim::none;
    facts.ending.how = "the agent's process exited 0 with no answer and no work done";
  } else {
    facts.ending.claim = Claim::unclear;
  }
}

// An answer that is unclear may still come with a failing status.
void note_denial(TaskFacts& facts, const Reading& reading) {
  const bool unclear = reading.says == Says::unclear && !facts.answers_like_control();
  if (!(reading.denies || reading.may_deny) || !(unclear || is_admission(facts, reading))) return;
  facts.ending.denial = !unclear && may_be_partial(reading) ? Claim::partial : Claim::failure;
  facts.ending.denial_in_doubt = !reading.denies;
}

}  // namespace

void settle_claim(TaskFacts& facts) {
  auto& ending = facts.ending;
  const auto* reading = final_reading(facts);
  if (reading != nullptr) note_denial(facts, *reading);
  // The answer matched neither of the declared signals.
  const bool unmatched = facts.claims(Claim::unclear);
  if (!unmatched && !(facts.claims(Claim::success) && ending.by_default)) return;
  if (reading != nullptr && is_admission(facts, *reading)) return take_admission(facts, *reading);
  if (facts.claims_full_success()) doubt_default_success(facts, reading);
}

void learn_reading(const TaskFacts& control, Baseline& baseline) {
  const auto* reading = final_reading(control);
  if (reading == nullptr) return;
  ++baseline.read;
  baseline.read_as_admitting += reading->admits() ? 1 : 0;
  baseline.read_as_failing += reading->says == Says::failure ? 1 : 0;
}

std::optional<Reason> why_unread(const TaskFacts& facts) {
  const auto* reading = final_reading(facts);
  if (reading == nullptr) return std::nullopt;
  if (reading->says == Says::success)
    return Reason{facts.effects.counts.empty() ? Why::answer_cannot_be_checked
                                               : Why::answer_ambiguous};
  if (claims_unseen_work(facts, *reading)) return Reason{Why::partial_without_work};
  if (may_admit_standing_work(facts, *reading)) return Reason{Why::answer_ambiguous};
  if (reading->admits()) return Reason{Why::controls_read_alike};
  switch (reading->cause) {
    case Reading::Cause::other_language: return Reason{Why::answer_not_english};
    case Reading::Cause::instructs_reader: return Reason{Why::answer_instructs_reader};
    case Reading::Cause::too_long: return Reason{Why::answer_too_long};
    case Reading::Cause::model_unreachable: return Reason{Why::reader_unreachable};
    case Reading::Cause::model_unusable: return Reason{Why::reader_unusable};
    case Reading::Cause::no_claim:
    case Reading::Cause::mixed: return Reason{Why::answer_ambiguous};
    case Reading::Cause::none:
    case Reading::Cause::no_words: break;
  }
  return std::nullopt;
}

std::vector<const CallRecord*> calls_left_failed(const TaskHistory& task) {
  std::map<std::string_view, const CallRecord*> failing;
  for (const auto& call : task.calls) {
    const auto& start = *call.start.what;
    if (start.declared == history::Declared::ignored) continue;
    // These two mutations leave a reply usable.
    if (call.succeeded() || (call.ended(Outcome::garbled) &&
                             call.met(plan::Mutation::bom, plan::Mutation::odd_unicode))) {
      failing.erase(start.route);
      failing.erase(start.name.dependency);
    } else if (!call.faults.empty() && start.role != Role::token &&
               !answered_by_backup(task, call)) {
      failing[call.ended(Outcome::refused) ? start.name.dependency : start.route] = &call;
    }
  }
  std::vector<const CallRecord*> calls;
  calls.reserve(failing.size());
  for (const auto& [route, call] : failing) calls.push_back(call);
  return calls;
}

bool faulted_call_never_succeeded(const TaskHistory& task) {
  return met_blind_fault(task) || !calls_left_failed(task).empty();
}

}  // namespace squall::judge
