#include "runner/runner.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/words.h"
#include "faults/corrupt.h"
#include "history/file.h"
#include "judge/judge.h"
#include "runner/payload.h"
#include "runner/runs.h"
#include "runner/trial.h"

namespace squall::runner {
namespace {

using Purpose = history::TrialStart::Purpose;
using Variants = std::vector<std::optional<plan::Mutation>>;

// What can be done to a reply is known only once the control has shown one.
Variants variants_of(const plan::Experiment& experiment, const tasks::AgentProfile& profile) {
  const auto* fault = corrupt_fault(experiment);
  auto mutations = payload_mutations(experiment);
  if (fault != nullptr && !fault->targets_task()) {
    const auto& corrupt = std::get<plan::Corrupt>(fault->how);
    mutations = corrupt.mutations;
    for (const auto& sample : profile.reply_samples)
      for (const auto mutation : faults::mutations_for(corrupt, sample))
        if (std::ranges::count(mutations, mutation) == 0) mutations.push_back(mutation);
  }
  return mutations.empty() ? Variants(1) : Variants(mutations.begin(), mutations.end());
}

class ExperimentRun {
 public:
  ExperimentRun(RunContext& context, history::Writer& writer, const RunOptions& order,
                const history::Setup& setup, const Observer& observer)
      : context_(context), writer_(writer), order_(order), setup_(setup), observer_(observer) {
    context_.log.clear();
  }
  ~ExperimentRun() { save(); }

  judge::ExperimentResult run() {
    context_.log.add("", history::ExperimentStart{setup_.name});
    if (!trial(Purpose::control, "control").control_failed) treat();
    context_.log.add("", history::ExperimentEnd{});
    auto result = judge_.result();
    result.trials = stopped_after_.value_or(result.trials);
    return result;
  }

 private:
  void treat() {
    const auto variants = variants_of(*order_.experiment, profile_);
    const auto total = variants.size() * static_cast<std::size_t>(order_.trials);
    for (std::size_t index = 0; index < total && !context_.log.overflowed(); ++index) {
      const auto& variant = variants[index % variants.size()];
      const auto wanted = trial(
          Purpose::treatment,
          fmt::format("treatment{}{}", total > 1 ? fmt::format(" {} of {}", index + 1, total) : "",
                      variant ? fmt::format(" ({})", word(*variant)) : ""),
          variant, static_cast<int>(index) + 1);
      if (wanted.probe) trial(Purpose::probe, "control, to rule out left-over state");
      if (wanted.recheck) trial(Purpose::recheck, "control again, to rule out left-over state");
      if (index + 1 == total || !has_failed() || (index + 1) % variants.size() != 0) continue;
      const auto rounds = static_cast<int>((index + 1) / variants.size());
      if (rounds < order_.enough_to_fail.value_or(order_.trials)) continue;
      stopped_after_ = rounds;
      return;
    }
  }

  bool has_failed() {
    auto so_far = judge_.result();
    if (so_far.status != judge::Status::open) return false;
    if (observer_.failing) observer_.failing(std::move(so_far));
    return true;
  }

  judge::NextStep trial(Purpose purpose, const std::string& step,
                        std::optional<plan::Mutation> mutation = {}, int draw = 0) {
    observer_.progress(setup_.name + ": " + step);
    context_.services.start_all();
    const auto seed = mix(mix(setup_.seed, setup_.name), static_cast<std::uint64_t>(draw));
    run_trial(context_,
              {*order_.experiment, judge_, profile_, {trials_++, purpose}, mutation, seed});
    save();
    return judge_.wanted();
  }

  void save() {
    const auto& events = context_.log.events();
    for (; saved_ < events.size(); ++saved_) writer_.write(events[saved_]);
    writer_.flush();
  }

  RunContext& context_;
  history::Writer& writer_;
  const RunOptions& order_;
  const history::Setup& setup_;
  const Observer& observer_;
  judge::Judge judge_{setup_, context_.log.events()};
  tasks::AgentProfile profile_;
  int trials_ = 0;
  std::optional<int> stopped_after_;  // trials for each variant
  std::size_t saved_ = 0;
};

}  // namespace

std::optional<std::string> run(const plan::Plan& plan, const std::vector<RunOptions>& orders,
                               history::Header header, const Observer& observer) {
  Redactor redactor;
  know_secrets(plan, redactor);
  for (const auto& order : orders) {
    payload_mutations(*order.experiment);
    auto& setup =
        header.experiments.emplace_back(history::setup_of(plan, *order.experiment, redactor));
    setup.seed = order.seed;
    setup.trials = order.trials;
  }
  history::Log log(monotonic_now);
  Waiter waiter;
  Services services(plan, waiter, redactor);
  if (!plan.services.empty())
    observer.progress("starting " + counted(plan.services.size(), "service"));
  services.start_all();
  Listeners listeners(plan, waiter.loop());
  auto writer = open_history(plan, header);
  RunContext context{plan, waiter, redactor, log, listeners, services};
  for (std::size_t i = 0; i < orders.size(); ++i)
    observer.judged(
        ExperimentRun(context, writer, orders[i], header.experiments[i], observer).run());
  return writer.failure();
}

}  // namespace squall::runner
