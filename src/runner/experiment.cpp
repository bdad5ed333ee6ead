#include "runner/experiment.h"

#include <fmt/core.h>

#include <algorithm>
#include <variant>

#include "base/words.h"
#include "judge/aftermath.h"
#include "tasks/precedents.h"

namespace squall::runner {
namespace {

using Purpose = history::TrialStart::Purpose;

class ExperimentRun {
 public:
  ExperimentRun(RunContext& context, const ExperimentSpec& spec)
      : context_(context),
        spec_(spec),
        trials_(static_cast<int>(std::ranges::count_if(context.log.events(), [](const auto& event) {
          return std::holds_alternative<history::TrialStart>(event.body);
        }))) {}

  judge::Judgement run() {
    // With no dependency, no call can follow a reply, so no control need wait for one.
    if (context_.plan.dependencies.empty()) spec_.profile.work.known = true;
    bool has_baseline = true;
    for (int i = 0; i < spec_.controls && has_baseline && !spec_.has_control; ++i)
      has_baseline = !run_one({}).control_failed;
    if (has_baseline && !spec_.experiment.faults.empty()) treat();
    if (!fallback_for_.empty() && !context_.log.overflowed()) look_for_fallback();
    context_.log.add("", history::ExperimentEnd{});
    auto judgement = judge_.judgement();
    judgement.result.trials = stopped_after_.value_or(spec_.setup.trials);
    return judgement;
  }

 private:
  // What the agent does in this trial is not its usual work, so little of it is remembered.
  void learn_token_refusals() {
    auto usual = spec_.profile;
    run_one({.purpose = Purpose::spoiled});
    usual.token_refusals = std::move(spec_.profile.token_refusals);
    usual.verify_is_invariant = spec_.profile.verify_is_invariant;
    spec_.profile = std::move(usual);
  }

  void treat() {
    if (tasks::wants_spoiled_control(spec_.experiment, spec_.profile)) learn_token_refusals();
    const auto variants = spec_.variants
                              ? *spec_.variants
                              : variants_of(spec_.experiment, spec_.profile.reply_samples);
    treatments_ = variants.size() * static_cast<std::size_t>(spec_.setup.trials);
    Schedule schedule;
    schedule.add_treatments(variants, treatments_);
    std::size_t treated = 0;
    while (const auto trial = schedule.next()) {
      if (trial->is_treatment() && (stopped_after_ || context_.log.overflowed())) return;
      schedule.pop();
      const auto wanted = run_one(*trial);
      if (fallback_for_.empty()) fallback_for_ = wanted.fallback_for;
      if (trial->is_treatment() && wanted.probe) schedule.add_control(Purpose::probe);
      if (trial->is_treatment() && !spec_.has_control) treated = trial->ordinal;
      if (wanted.recheck && !spec_.has_control) schedule.add_control(Purpose::recheck);
      if (schedule.has_controls() || !schedule.has_treatments()) continue;
      const auto rounds = static_cast<int>(treated / variants.size());
      if (has_failed() && treated % variants.size() == 0 &&
          rounds >= spec_.enough_to_fail.value_or(spec_.setup.trials))
        stopped_after_ = rounds;
      // With nothing to repair the damage, no further trial could be judged.
      if (!spec_.experiment.task.reset && did_lasting_damage(judge_.judgement().result))
        stopped_after_ = std::max(rounds, 1);
    }
  }

  void look_for_fallback() {
    auto plain_error = spec_.experiment;
    plain_error.faults = {{.how = plan::Outage{plan::Outage::Mode::error},
                           .target = plan::CallPattern::parse(fallback_for_)}};
    spec_.on_trial(
        fmt::format("a plain error from {}, to see what stands in for it", fallback_for_));
    context_.services.start_all();
    run_trial(context_, {.experiment = plain_error,
                         .judge = judge_,
                         .profile = spec_.profile,
                         .start = {trials_++, Purpose::fallback},
                         .may_accuse = false,
                         .awaits_late_retries = false});
    spec_.after_trial();
  }

  bool has_failed() {
    auto so_far = judge_.judgement();
    if (so_far.result.status != judge::Status::open) return false;
    if (spec_.on_failing) spec_.on_failing(std::move(so_far));
    return true;
  }

  std::string title_of(const ScheduledTrial& trial) const {
    if (trial.purpose == Purpose::control) return "control";
    if (trial.purpose == Purpose::spoiled) return "control, to see how a token is refused";
    if (trial.purpose == Purpose::recheck) return "control again, to see what varies with no fault";
    if (!trial.is_treatment()) return "control, to rule out left-over state";
    return fmt::format("treatment{}{}",
                       treatments_ > 1 ? fmt::format(" {} of {}", trial.ordinal, treatments_) : "",
                       trial.mutation ? fmt::format(" ({})", word(*trial.mutation)) : "");
  }

  judge::NextStep run_one(const ScheduledTrial& trial) {
    spec_.on_trial(title_of(trial));
    context_.services.start_all();
    const auto seed = mix(mix(spec_.setup.seed, spec_.setup.name), std::uint64_t{trial.ordinal});
    run_trial(context_, {.experiment = spec_.experiment,
                         .judge = judge_,
                         .profile = spec_.profile,
                         .start = {trials_++, trial.purpose},
                         .mutation = trial.mutation,
                         .seed = seed,
                         .may_accuse = !spec_.has_control,
                         .awaits_late_retries = spec_.awaits_late_retries});
    spec_.after_trial();
    return judge_.wanted();
  }

  RunContext& context_;
  const ExperimentSpec& spec_;
  judge::Judge judge_{spec_.setup, context_.log.events()};
  int trials_;
  std::string fallback_for_;
  std::size_t treatments_ = 0;
  std::optional<int> stopped_after_;  // trials for each variant
};

}  // namespace

judge::Judgement run_experiment(RunContext& context, const ExperimentSpec& spec) {
  return ExperimentRun(context, spec).run();
}

}  // namespace squall::runner
