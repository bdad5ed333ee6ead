#include "runner/outages.h"

#include "base/text.h"

namespace squall::runner {

void Outages::update() {
  for (std::size_t index = 0; index < experiment_.faults.size(); ++index) {
    const auto& fault = experiment_.faults[index];
    const bool refuses = fault.is_outage(plan::Outage::Mode::refuse);
    if (!refuses && !fault.is_outage(plan::Outage::Mode::kill)) continue;
    for (const auto& dependency : plan_.dependencies) {
      if (!glob_matches(fault.target.dependency, dependency.name)) continue;
      if (refuses)
        update_port(index, dependency);
      else
        update_service(index, dependency);
    }
  }
}

void Outages::update_port(std::size_t fault, const plan::Dependency& dependency) {
  const bool seen = ports_.sees_refusals(dependency.name);
  if (!tracker_.wants_down(fault, seen)) return ports_.reopen(dependency.name);
  ports_.close(dependency.name,
               [this, fault, &dependency] { tracker_.refused(dependency, fault); });
  if (!seen) tracker_.refusing_unseen(fault);
}

// The call that uses up a `count` kills the service too, though it may start again at once.
void Outages::update_service(std::size_t fault, const plan::Dependency& dependency) {
  const int fired = tracker_.times_fired(fault);
  if (std::exchange(fired_[fault], fired) < fired) services_.kill(dependency.name);
  if (!tracker_.wants_down(fault, false)) services_.revive(dependency.name);
}

}  // namespace squall::runner
