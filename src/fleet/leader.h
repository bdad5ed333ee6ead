#pragma once

#include <deque>
#include <map>
#include <set>

#include "fleet/clocks.h"
#include "fleet/merger.h"
#include "fleet/messages.h"
#include "tasks/admission.h"

namespace squall::fleet {

// Runs one experiment for the whole fleet. Its admission carries no traffic: it holds the only
// budget, and learns of every call from the members' reports. No I/O; for one thread.
class Leader {
 public:
  Leader(tasks::Admission& admission, std::string run, ExperimentSpec spec,
         const std::vector<Replica>& listed);

  const std::string& run() const { return run_; }
  // Whether every replica has joined and measured its baseline, or the experiment has stopped.
  bool gathered() const;
  // Whether every member follows that canary, so that it can be sent.
  bool is_confirmed(const std::string& id) const;

  void receive(const MemberMessage& report);
  // Call when the database is lost, so that no more reports can come.
  void cut_off(const std::string& why);
  std::vector<LeaderMessage> take_orders();

  // Like Admission's methods of the same names, but with the events of the whole fleet.
  tasks::Admission::Progress advance();
  history::Events finish();

 private:
  struct Peer {
    std::string label;
    std::uint64_t number = 0;
    std::uint64_t reports = 0;
    Duration heard{};
    Duration through{};
    LowerBound ahead;  // its estimate of our clock, minus our clock; at most 0, as it lags by the
                       // message delay
    bool older_tasks_open = false;
    bool awaits_baseline = false;
    blast::Aftermath aftermath;
    bool leaving = false;
    std::vector<std::string> busy;
  };
  struct Enrolled {
    Enrolment task;
    bool confirmed = false;
    std::set<std::string> awaited;           // members that do not follow it yet
    history::Events early;                   // events reported before it was confirmed
    std::map<std::string, Duration> latest;  // the time of each member's last event
    std::deque<std::string> turns;  // members in line; the first has the turn if `turn_given`
    std::optional<Duration> turn_given;
    Duration closed{};
  };

  // Members, in leader.cpp.
  Peer* peer_for(const MemberMessage& report);
  void lose(const std::string& member, const std::string& how);
  void abort_unobserved(Duration from, const std::string& why);
  void remove_member(const std::string& member);
  void collect();
  Duration heard_through() const;
  ProgressReport progress_report() const;
  void order(LeaderMessage order);

  // Tasks, in leader_tasks.cpp.
  void claimed(const Enrolment& claim, const std::string& member);
  void enrol(const Enrolment& task);
  void withdraw(const std::string& tag);
  void take_event(const std::string& member, Peer& peer, history::Event event);
  void absorb(history::Event event);
  void take_turns(const MemberMessage& report);
  void advance_tasks();

  tasks::Admission& admission_;
  std::string run_;
  ExperimentSpec spec_;
  std::map<std::string, Peer> peers_;
  std::set<std::string> departed_;
  std::map<std::string, Enrolled> enrolled_;  // by tag, until closed
  std::map<std::string, Enrolled> closing_;   // closed, though earlier events may yet be reported
  std::map<std::string, std::string> tags_;   // by id
  std::set<std::string> finished_;            // tags
  Merger merger_;
  tasks::Admission::Progress progress_;
  std::vector<LeaderMessage> orders_;
  ProgressReport told_;
  std::string last_receiver_;  // the member whose worker last took a task
  std::uint64_t orders_given_ = 0;
  std::uint64_t peers_numbered_ = 0;
  Duration next_beat_{};
  Duration foreign_until_{};  // keys that a departed member turned away may still be in use
  int faults_fired_ = 0;
};

}  // namespace squall::fleet
