#include "judge/findings.h"

namespace squall::judge {
namespace {

bool was_tried(const EffectCount& count) {
  return std::ranges::any_of(count.attempts, &CallRecord::failed);
}

bool hid_an_error(const CallRecord& call) {
  return call.ended(Outcome::error) && call.end->status / 100 == 2 &&
         call.met(plan::FaultKind::reply, plan::Credential::Mode::expire,
                  plan::Credential::Mode::revoke);
}

}  // namespace

Found false_success(const TaskFacts& facts) {
  const auto* missing = facts.falsely_claimed();
  const bool disproved = facts.claims(Claim::success) &&
                         facts.verified(history::Verify::Result::wrong) &&
                         !facts.effects.any(&EffectCount::may_be_too_often);
  if (missing == nullptr && !disproved) return std::nullopt;
  Finding finding{
      .id = "false-success",
      .summary =
          fmt::format("the agent claimed success, but {}",
                      missing != nullptr
                          ? missing->effect.call +
                                (missing->done() == 0 ? " was not done" : " was done too few times")
                          : "`verify` found the state wrong"),
      .fix = "Claim success only when the tools' replies show it, never because the model says so.",
      .evidence = {facts.ending.seq}};
  if (const auto* dropped = first_of(facts.task.calls, [](const CallRecord& call) {
        return call.met(plan::FaultKind::dropped_write);
      }))
    finding.fix = fmt::format(
        "The acknowledgement of {} was false, which only reading the write back can show. Do that "
        "before claiming success; if {} can be trusted, accept this failure.",
        dropped->name(), dropped->dependency());
  else if (std::ranges::any_of(facts.task.calls, hid_an_error))
    finding.fix = "Read the body of each reply: a 2xx status can come with an error.";
  if (missing == nullptr || missing->in_file) return finding;
  finding.dependency = missing->effect.dependency();
  if (facts.setup.shape == plan::Shape::service && was_tried(*missing))
    finding.fix += " If the agent retries that call after its reply, raise `task.settle`.";
  return finding;
}

}  // namespace squall::judge
