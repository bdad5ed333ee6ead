#pragma once

#include <atomic>
#include <deque>
#include <list>

#include "base/error.h"
#include "fleet/database_channel.h"
#include "fleet/leader.h"
#include "fleet/member.h"
#include "gateway/api.h"
#include "gateway/health_monitor.h"
#include "gateway/stall_watch.h"
#include "runner/model_reader.h"
#include "runner/task_sender.h"

namespace squall::gateway {

// This gateway as one replica of those that share a ledger: a member of every armed experiment,
// whoever leads it. For the gateway's own thread.
class Fleet {
 public:
  struct Hooks {
    std::function<void()> admissions_changed;
    std::function<void(const std::string& experiment, const blast::Stop&)> halted;
  };
  Fleet(net::Loop& loop, Workers& workers, Listeners& listeners, Redactor& redactor,
        const std::string& url, const Address& admin, Hooks hooks);
  ~Fleet();

  void use(std::shared_ptr<const plan::Plan> plan);
  void list_replicas(std::function<void(const fleet::ReplicaList&)> answer);
  // The replicas that would run the experiment. Throws Refused unless every one of them can.
  std::vector<fleet::Replica> replicas_for(const plan::Experiment& experiment,
                                           const fleet::ReplicaList& listed) const;
  void lead(fleet::Leader& leader);
  void stop_leading(fleet::Leader& leader);
  // Lifts the fault here, and tells every replica. An empty name halts every experiment. Returns
  // the names of those that it stopped.
  std::vector<std::string> halt(const std::string& name, const std::string& reason);
  // Why other replicas cannot be reached; empty if they can.
  const std::string& trouble() const { return trouble_; }
  // For shutdown: this replica injects no more faults, but keeps reporting until it exits.
  void drain();

  std::vector<std::shared_ptr<tasks::Admission>> admissions() const;
  // The states of the experiments that other replicas lead.
  std::vector<ArmedState> armed() const;
  // The last known state of a run that ended in the past minute.
  std::optional<ArmedState> lately_ended(const std::string& run) const;

 private:
  struct Membership {
    std::shared_ptr<const plan::Plan> plan;
    std::shared_ptr<fleet::Member> member;
    std::optional<HealthMonitor> monitor;
    StallWatch stalls;
    std::optional<runner::TaskSender> sweeper;  // removes canaries' leftover messages
    bool led_here = false;
    std::optional<runner::ModelReader> reader;
  };
  void connected(const std::string& salt);
  void lost(const std::string& why);
  void receive(const fleet::LeaderMessage& order);
  std::optional<std::string> objection_to(const fleet::ExperimentSpec& spec) const;
  void join(const fleet::LeaderMessage& beat);
  void expect_canaries(Membership& membership);
  std::vector<std::string> lift(const std::string& name, const blast::Stop& stop);
  void leave(Membership& membership);
  void remember(ArmedState state);
  void publish_led_runs();
  void advance();

  net::Loop& loop_;
  Workers& workers_;
  Listeners& listeners_;
  Redactor& redactor_;
  Hooks hooks_;
  fleet::Replica self_;
  std::shared_ptr<const plan::Plan> plan_;
  std::map<std::string, fleet::Leader*> leaders_;
  std::list<Membership> memberships_;
  std::list<Membership> sweeping_;
  std::deque<std::pair<ArmedState, Duration>> ended_;
  std::string trouble_ = "the gateway has not yet reached the database";
  net::Timer timer_;
  std::atomic<bool> advance_posted_ = false;
  std::uint64_t halts_ = 0;
  bool draining_ = false;
  fleet::DatabaseChannel channel_;
};

}  // namespace squall::gateway
