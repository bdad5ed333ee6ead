#pragma once

#include "gateway/bystanders.h"
#include "gateway/queue_watch.h"

namespace squall::gateway {

// Watches the traffic of this gateway for an experiment's sake. Make it before the I/O threads know
// of the admission.
class HealthMonitor {
 public:
  HealthMonitor(net::Loop& loop, Workers& workers, Listeners& listeners,
                tasks::Admission& admission);

  // Every I/O thread now knows of the admission.
  void briefed();
  // Called often. Lets the admission take tasks in once there is a baseline, and says why to stop
  // if untreated traffic has got worse.
  std::optional<blast::Stop> check();

 private:
  void look_for_older_tasks(Duration now);
  void measure_baseline(Duration now);

  Workers& workers_;
  Listeners& listeners_;
  tasks::Admission& admission_;
  Bystanders bystanders_;
  std::optional<QueueWatch> queue_;
  Duration briefed_at_{};
  Duration next_check_{};
};

}  // namespace squall::gateway
