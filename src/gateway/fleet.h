#pragma once

#include <atomic>
#include <deque>
#include <list>

#include "base/error.h"
#include "fleet/leader.h"
#include "fleet/line.h"
#include "fleet/member.h"
#include "gateway/api.h"
#include "gateway/lookout.h"
#include "lab/courier.h"

namespace squall::gateway {

// This gateway as one replica of those that share a ledger: a member of every armed experiment,
// whoever leads it. For the gateway's own thread.
class Fleet {
 public:
  struct Hooks {
    std::function<void()> rosters_changed;
    std::function<void(const std::string& experiment, const blast::Stop&)> halted;
  };
  Fleet(proxy::Loop& loop, Workers& workers, Doors& doors, Redactor& redactor,
        const std::string& url, const Address& admin, Hooks hooks);
  ~Fleet();

  void use(std::shared_ptr<const plan::Plan> plan);
  void call_roll(std::function<void(const fleet::Roll&)> answer);
  // Who would take part. Throws Refused unless every replica can.
  std::vector<fleet::Replica> replicas_for(const plan::Experiment& experiment,
                                           const fleet::Roll& roll) const;
  void lead(fleet::Leader& leader);
  void stop_leading(fleet::Leader& leader);
  // Lifts the fault here, and tells every replica. With no name, all. Returns those it stopped.
  std::vector<std::string> halt(const std::string& name, const std::string& reason);
  // Why other replicas cannot be reached; empty if they can.
  const std::string& trouble() const { return trouble_; }
  // This replica faults nothing more, and goes on reporting until it ends.
  void drain();

  std::vector<std::shared_ptr<tasks::Roster>> rosters() const;
  // Of the experiments that other replicas lead.
  std::vector<ArmedState> armed() const;
  // The last that was heard of such a run, for a while after it ends.
  std::optional<ArmedState> lately_ended(const std::string& run) const;

 private:
  struct Seat {
    std::shared_ptr<const plan::Plan> plan;
    std::shared_ptr<fleet::Member> member;
    std::optional<Lookout> lookout;
    std::optional<lab::Courier> sweeper;  // of what canaries leave in the queue
    bool led_here = false;
  };
  void connected(const std::string& salt);
  void lost(const std::string& why);
  void hear(const fleet::Order& order);
  std::optional<std::string> objection_to(const fleet::Charter& charter) const;
  void join(const fleet::Order& beat);
  void expect_canaries(Seat& seat);
  std::vector<std::string> lift(const std::string& name, const blast::Stop& stop);
  void leave(Seat& seat);
  void remember(ArmedState state);
  void tell_line_whom_we_lead();
  void advance();

  proxy::Loop& loop_;
  Workers& workers_;
  Doors& doors_;
  Redactor& redactor_;
  Hooks hooks_;
  fleet::Replica self_;
  std::shared_ptr<const plan::Plan> plan_;
  std::map<std::string, fleet::Leader*> leaders_;
  std::list<Seat> seats_;
  std::list<Seat> sweeping_;
  std::deque<std::pair<ArmedState, Duration>> ended_;
  std::string trouble_ = "the gateway has not yet reached the database";
  proxy::Timer timer_;
  std::atomic<bool> hurried_ = false;
  std::uint64_t halts_ = 0;
  bool draining_ = false;
  fleet::Line line_;
};

}  // namespace squall::gateway
