#pragma once

#include "gateway/bystanders.h"
#include "gateway/queue_watch.h"

namespace squall::gateway {

// Watches this gateway's untreated traffic during one experiment. Create it before the admission is
// given to the I/O threads.
class HealthMonitor {
 public:
  HealthMonitor(net::Loop& loop, Workers& workers, Listeners& listeners,
                tasks::Admission& admission);

  // Call once every I/O thread has the admission in its policy.
  void on_active();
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
  Duration active_at_{};
  Duration next_check_{};
};

}  // namespace squall::gateway
