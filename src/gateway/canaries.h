#pragma once

#include <deque>
#include <optional>
#include <set>

#include "gateway/listeners.h"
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
  bool idle() const { return open_.empty() && !owes_control_; }
  bool cleared() const { return sender_.idle(); }
  void clear_away();

 private:
  bool send(history::Group group, std::optional<plan::Mutation> mutation);
  void send_kept(bool ordered_to_stop);
  void begin_round(Duration now);

  tasks::Admission& admission_;
  const plan::Experiment& experiment_;
  runner::TaskSender sender_;
  tasks::CanaryIds ids_;
  std::deque<std::optional<plan::Mutation>> waiting_;
  std::set<std::string> open_;
  std::map<std::string, std::string> kept_;  // payloads
  std::string control_;                      // the one that is open
  std::optional<Duration> next_round_ = 0us;
  Duration next_send_{};
  bool control_failed_ = false;
  bool owes_control_ = false;  // a second one, before a bad canary's verdict stands
};

}  // namespace squall::gateway
