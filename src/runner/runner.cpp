#include "runner/runner.h"

#include "base/error.h"
#include "base/words.h"
#include "judge/aftermath.h"
#include "runner/experiment.h"
#include "runner/payload.h"
#include "runner/runs.h"

namespace squall::runner {
namespace {

// Copies the log's new events to the history, also when an error ends the run.
class HistorySaver {
 public:
  HistorySaver(const history::Log& log, history::Writer& writer) : log_(log), writer_(writer) {}
  ~HistorySaver() { save(); }

  void save() {
    for (; saved_ < log_.events().size(); ++saved_) writer_.write(log_.events()[saved_]);
    writer_.flush();
  }

 private:
  const history::Log& log_;
  history::Writer& writer_;
  std::size_t saved_ = 0;
};

}  // namespace

std::optional<std::string> run(const plan::Plan& plan, const std::vector<RunOptions>& experiments,
                               history::Header header, const Observer& observer) {
  Redactor redactor;
  know_secrets(plan, redactor);
  for (const auto& options : experiments) {
    // Throws for a mutation that cannot apply, before anything is started.
    payload_mutations(*options.experiment);
    auto& setup =
        header.experiments.emplace_back(history::setup_of(plan, *options.experiment, redactor));
    setup.seed = options.seed;
    setup.trials = options.trials;
  }
  if (!plan.services.empty())
    observer.progress("starting " + counted(plan.services.size(), "service"));
  history::Log log(monotonic_now);
  RunContext context(plan, redactor, log);
  context.progress = observer.progress;
  auto writer = open_history(plan, header);
  std::string damaged_by;
  for (std::size_t i = 0; i < experiments.size(); ++i) {
    const auto& setup = header.experiments[i];
    log.clear();
    log.add("", history::ExperimentStart{setup.name, damaged_by});
    HistorySaver saver(log, writer);
    tasks::AgentProfile profile;
    auto result = run_experiment(context, {.experiment = *experiments[i].experiment,
                                           .setup = setup,
                                           .profile = profile,
                                           .enough_to_fail = experiments[i].enough_to_fail,
                                           .on_trial =
                                               [&](const std::string& trial) {
                                                 observer.progress(setup.name + ": " + trial);
                                               },
                                           .after_trial = [&] { saver.save(); },
                                           .on_failing = observer.failing});
    saver.save();
    if (result.reason.why != judge::Why::damaged_earlier)
      damaged_by = judge::did_lasting_damage(result.result) ? setup.name : "";
    observer.judged(std::move(result));
  }
  return writer.failure();
}

}  // namespace squall::runner
