#pragma once

#include <map>
#include <memory>
#include <optional>

#include "fleet/leader.h"
#include "gateway/canaries.h"
#include "gateway/health_monitor.h"
#include "gateway/metric_watch.h"
#include "gateway/recorder.h"
#include "gateway/span_exporter.h"
#include "gateway/stall_watch.h"
#include "judge/control_group.h"
#include "runner/model_reader.h"

namespace squall::gateway {

// The parts of the gateway that an armed experiment uses.
struct GatewayContext {
  net::Loop& loop;
  Workers& workers;
  Listeners& listeners;
  Recorder& recorder;
  Redactor& redactor;
};

// One experiment, from arming until its last task has been watched to its end. For the gateway's
// own thread.
class ArmedExperiment {
 public:
  // With `replicas` it leads a fleet, and its own admission carries no traffic.
  ArmedExperiment(const GatewayContext& context, const std::shared_ptr<const plan::Plan>& plan,
                  const plan::Experiment& experiment, history::Header header,
                  const std::optional<std::vector<fleet::Replica>>& replicas);

  const history::Header& header() const { return header_; }
  const std::string& name() const { return experiment_.name; }
  const std::shared_ptr<tasks::Admission>& admission() const { return admission_; }
  const tasks::Admission::Progress& progress() const { return progress_; }
  fleet::Leader* leader() { return leader_ ? &*leader_ : nullptr; }
  // Whether tasks cannot be taken in yet.
  bool is_starting() const;
  // True once: the first time that it is asked after is_starting() has become false.
  bool has_just_started() { return !is_starting() && !std::exchange(started_, true); }
  bool is_aborted() const { return progress_.stop && progress_.stop->abort; }
  Duration time_left() const;
  int faults_fired() const { return faults_fired_; }

  // Call once every I/O thread has this experiment in its policy.
  void on_active();
  // Called often. Returns whether every task has been judged and nothing more will happen.
  bool advance();
  void stop(const blast::Stop& stop);
  // Ends the history, whatever is still open.
  void finish();
  // After finish(). Empty unless the file has `gateway.collector`.
  TaskSpans spans() const;
  // After finish(): whether its canaries' messages are gone from the queue, or the wait for that
  // has timed out.
  bool cleared() const;

 private:
  struct Followed {
    history::Events events;
    bool treated = false;
    bool closed = false;
    bool counted_bad = false;
    std::size_t examined = 0;             // how many events it had when last judged
    Duration quiet_at = Duration::max();  // if no further event comes
    std::unique_ptr<runner::RunningProcess> verify;
    Duration verify_began{};
  };
  void follow(const history::Events& events);
  bool examine(const std::string& id, Followed& task);
  void watch_control_group(plan::Verdict verdict);
  void verify(const std::string& id, Followed& task);
  tasks::Admission::Progress look();
  void apply_abort_rules(Duration now);
  void run_abort_command(Duration now);
  void watch_metric(Duration now);
  bool metric_lets_it_end(Duration now);

  GatewayContext context_;
  std::shared_ptr<const plan::Plan> plan_;
  const plan::Experiment& experiment_;
  history::Header header_;
  Duration armed_at_ = monotonic_now();
  std::shared_ptr<tasks::Admission> admission_;
  runner::ModelReader reader_{experiment_.task, admission_->tracker()};
  std::optional<HealthMonitor> monitor_;
  std::optional<fleet::Leader> leader_;
  std::optional<Canaries> canaries_;
  tasks::Admission::Progress progress_;
  std::map<std::string, Followed> followed_;
  history::Events control_;  // of the latest control that succeeded
  judge::ControlGroup control_group_;
  std::unique_ptr<runner::RunningProcess> abort_command_;
  Duration abort_command_began_{};
  bool command_answered_ = false;
  std::optional<MetricWatch> metric_;
  std::optional<Duration> tasks_over_at_;
  StallWatch stalls_;
  std::map<std::string, Duration> treated_at_;  // on the admission's clock
  Duration finished_at_{};
  std::size_t events_ = 0;
  int faults_fired_ = 0;
  bool started_ = false;
};

}  // namespace squall::gateway
