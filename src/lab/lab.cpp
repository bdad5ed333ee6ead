#include "lab/lab.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/words.h"
#include "faults/corrupt.h"
#include "history/file.h"
#include "judge/judge.h"
#include "lab/payload.h"
#include "lab/runs.h"
#include "lab/trial.h"

namespace squall::lab {
namespace {

using Purpose = history::TrialStart::Purpose;
using Variants = std::vector<std::optional<plan::Mutation>>;

// What can be done to a reply is known only once the control has shown one.
Variants variants_of(const plan::Experiment& experiment, const tasks::Lessons& lessons) {
  const auto* fault = corrupt_fault(experiment);
  auto mutations = payload_mutations(experiment);
  if (fault != nullptr && !fault->targets_task()) {
    const auto& corrupt = std::get<plan::Corrupt>(fault->how);
    mutations = corrupt.mutations;
    for (const auto& sample : lessons.reply_samples)
      for (const auto mutation : faults::mutations_for(corrupt, sample))
        if (std::ranges::count(mutations, mutation) == 0) mutations.push_back(mutation);
  }
  return mutations.empty() ? Variants(1) : Variants(mutations.begin(), mutations.end());
}

class ExperimentRun {
 public:
  ExperimentRun(Bench& bench, history::Writer& writer, const Order& order,
                const history::Setup& setup, const Observer& observer)
      : bench_(bench), writer_(writer), order_(order), setup_(setup), observer_(observer) {
    bench_.log.clear();
  }
  ~ExperimentRun() { save(); }

  judge::ExperimentResult run() {
    bench_.log.add("", history::ExperimentStart{setup_.name});
    if (!trial(Purpose::control, "control").control_failed) treat();
    bench_.log.add("", history::ExperimentEnd{});
    auto result = judge::judge(setup_, bench_.log.events());
    result.trials = stopped_after_.value_or(result.trials);
    return result;
  }

 private:
  void treat() {
    const auto variants = variants_of(*order_.experiment, lessons_);
    const auto total = variants.size() * static_cast<std::size_t>(order_.trials);
    for (std::size_t index = 0; index < total && !bench_.log.overflowed(); ++index) {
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
    auto so_far = judge::judge(setup_, bench_.log.events());
    if (so_far.status != judge::Status::open) return false;
    if (observer_.failing) observer_.failing(std::move(so_far));
    return true;
  }

  judge::Wanted trial(Purpose purpose, const std::string& step,
                      std::optional<plan::Mutation> mutation = {}, int draw = 0) {
    observer_.progress(setup_.name + ": " + step);
    bench_.services.start_all();
    const auto seed = mix(mix(setup_.seed, setup_.name), static_cast<std::uint64_t>(draw));
    run_trial(bench_, {*order_.experiment, setup_, lessons_, {trials_++, purpose}, mutation, seed});
    save();
    return judge::wanted(setup_, bench_.log.events());
  }

  void save() {
    const auto& events = bench_.log.events();
    for (; saved_ < events.size(); ++saved_) writer_.write(events[saved_]);
    writer_.flush();
  }

  Bench& bench_;
  history::Writer& writer_;
  const Order& order_;
  const history::Setup& setup_;
  const Observer& observer_;
  tasks::Lessons lessons_;
  int trials_ = 0;
  std::optional<int> stopped_after_;  // trials for each variant
  std::size_t saved_ = 0;
};

}  // namespace

std::optional<std::string> run(const plan::Plan& plan, const std::vector<Order>& orders,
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
  Front front(plan, waiter.loop());
  auto writer = open_history(plan, header);
  Bench bench{plan, waiter, redactor, log, front, services};
  for (std::size_t i = 0; i < orders.size(); ++i)
    observer.judged(ExperimentRun(bench, writer, orders[i], header.experiments[i], observer).run());
  return writer.failure();
}

}  // namespace squall::lab
