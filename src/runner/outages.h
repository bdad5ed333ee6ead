#pragma once

#include <map>

#include "capture/ports.h"
#include "runner/services.h"
#include "tasks/tracker.h"

namespace squall::runner {

// Carries out the outages that reach beyond one call: `refuse` closes squall's port, and `kill`
// kills the service.
class Outages {
 public:
  Outages(const plan::Plan& plan, const plan::Experiment& experiment, tasks::Tracker& tracker,
          capture::Ports& ports, Services& services)
      : plan_(plan),
        experiment_(experiment),
        tracker_(tracker),
        ports_(ports),
        services_(services) {}

  // Makes ports and services what the tracker now wants them to be.
  void update();

 private:
  void update_port(std::size_t fault, const plan::Dependency& dependency);
  void update_service(std::size_t fault, const plan::Dependency& dependency);

  const plan::Plan& plan_;
  const plan::Experiment& experiment_;
  tasks::Tracker& tracker_;
  capture::Ports& ports_;
  Services& services_;
  std::map<std::size_t, int> fired_;
};

}  // namespace squall::runner
