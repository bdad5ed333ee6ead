#include "history/setup.h"

#include "base/redact.h"

namespace squall::history {
namespace {

// The judge finds the dependency by its name, which is no secret whatever it looks like.
std::string shown(plan::CallPattern pattern, const Redactor& redactor) {
  pattern.path = redactor.redact(pattern.path);
  return pattern.text();
}

}  // namespace

Setup setup_of(const plan::Plan& plan, const plan::Experiment& experiment,
               const Redactor& redactor) {
  const auto& task = experiment.task;
  Setup setup{.name = experiment.name,
              .question = redactor.redact(experiment.question),
              .fingerprint = experiment.fingerprint,
              .trials = experiment.trials,
              .expect = experiment.expect,
              .shape = task.shape(),
              .deadline = task.deadline,
              .objective = task.objective,
              .settle = task.settle,
              .max_attempts = task.max_attempts,
              .declares_success = task.success.declared(),
              .declares_failure = task.failure.declared(),
              .declares_warning = task.warning.declared(),
              .declares_verify = task.verify.has_value(),
              .declares_reset = task.reset.has_value(),
              .claims_in_output = task.success.output || task.failure.output};
  for (const auto& dependency : plan.dependencies)
    setup.dependencies.push_back({dependency.name, dependency.protocol,
                                  redactor.redact(dependency.where()), dependency.env});
  for (const auto& fault : experiment.faults)
    setup.faults.push_back({fault.kind(), shown(fault.target, redactor), fault.after,
                            redactor.redact(describe(fault))});
  if (experiment.load) setup.load_per_second = experiment.load->per_second;
  if (task.queue) {
    setup.queue_dependency = task.queue->dependency;
    setup.queue = redactor.redact(task.queue->name);
  }
  if (task.effects) {
    setup.effects.emplace();
    for (const auto& effect : *task.effects)
      setup.effects->push_back({shown(effect.call, redactor), effect.min, effect.max});
  }
  return setup;
}

}  // namespace squall::history
