#pragma once

#include <optional>
#include <set>

#include "gateway/listeners.h"
#include "runner/running_process.h"
#include "runner/schedule.h"
#include "runner/task_sender.h"
#include "tasks/admission.h"
#include "tasks/canary.h"

namespace squall::gateway {

runner::TaskSender::Addresses addresses_for(const plan::Task& task, Listeners& listeners);

// Sends an armed experiment's canaries in rounds: a control, and if it succeeds, a treated canary
// for each trial and mutation, as the budget allows.
class Canaries {
 public:
  Canaries(const plan::Plan& plan, tasks::Admission& admission, net::Loop& loop,
           const Redactor& redactor, runner::TaskSender::Addresses addresses);

  // In a fleet, a canary is kept until this says that every replica knows of it.
  std::function<bool(const std::string& id)> may_go;

  void advance(Duration now, const std::optional<blast::Stop>& stop);
  // `suspect`: a control that failed, or a treated canary that went bad.
  void judged(const std::string& id, bool suspect);
  // Why no further canary will be sent, once the last has been judged.
  std::optional<blast::Stop> spent() const;
  bool idle() const { return open_.empty() && !schedule_.has_controls(); }
  bool cleared() const { return sender_.idle(); }
  void clean_up();

 private:
  bool send(history::Group group, std::optional<plan::Mutation> mutation);
  void send_kept(bool ordered_to_stop);
  void begin_round(Duration now);
  bool has_verified(Duration now);

  tasks::Admission& admission_;
  const plan::Experiment& experiment_;
  runner::TaskSender sender_;
  tasks::CanaryIds ids_;
  runner::Schedule schedule_;
  std::set<std::string> open_;
  std::map<std::string, std::string> kept_;  // payloads that are not yet sent, by task
  std::string control_;                      // the id of the open control, if any
  std::optional<Duration> next_round_ = 0us;
  Duration next_send_{};
  bool control_failed_ = false;
  std::optional<runner::RunningProcess> first_verify_;
  bool invariant_ = false;
};

}  // namespace squall::gateway
