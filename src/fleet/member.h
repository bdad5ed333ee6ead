#pragma once

#include <functional>
#include <set>

#include "fleet/clocks.h"
#include "fleet/messages.h"
#include "tasks/admission.h"

namespace squall::fleet {

// One replica's part in an experiment. It follows the calls that cross it and reports them, and
// faults only tasks that the leader has confirmed, and only while its lease from the leader lasts.
// No I/O. The I/O threads use it as an Admission; the rest is for the gateway's own thread.
class Member final : public tasks::Admission, public std::enable_shared_from_this<Member> {
 public:
  // `beat` is the first heartbeat that this replica received for the experiment.
  Member(std::shared_ptr<const plan::Plan> plan, const plan::Experiment& experiment,
         Redactor& redactor, std::function<Duration()> clock, Replica self,
         const LeaderMessage& beat);

  // Called, on any thread and with the lock held, when a call is waiting for a report to be sent.
  std::function<void()> on_urgent;
  // Called, with the lock held, when a canary is on its way.
  std::function<void(const Enrolment&)> on_canary;

  const std::string& run() const { return run_; }
  const ExperimentSpec& spec() const { return spec_; }
  const ProgressReport& progress_report() const { return progress_report_; }
  Duration since_arming() const { return now() + ahead_.value(); }
  // It has nothing more to do or to report.
  bool done() const { return done_; }
  bool lifted() const { return lifted_; }
  bool lapsed() const { return state_ == MemberMessage::State::lapsed; }

  void receive(const LeaderMessage& order);
  // Lifts the fault here, and asks the leader to stop it everywhere.
  void abort(const blast::Stop& stop);
  void become(MemberMessage::State state);
  void leave();
  // Returns nothing if there is no change to report and no heartbeat is due.
  std::optional<MemberMessage> take_report();
  // Whether, since the last call, anything happened that may release calls held by a fault.
  bool take_releases() { return std::exchange(releases_, false); }

  std::unique_ptr<tasks::FleetBarrier> turn_for(std::string_view key) override;

 private:
  class Wait;
  struct Followed {
    bool treated = false;
    std::size_t key_bytes = 0;
    bool claimed = false;    // this member asked for it, and the leader has not answered
    bool witnessed = false;  // some event of it happened here
    int waiting = 0;         // calls that wait for a turn
    bool asked = false;
    bool granted = false;
    FaultCounts told;
    std::map<std::string, std::vector<FaultCount>> elsewhere;  // by member
    std::set<std::string> traces_elsewhere;
  };

  // For the I/O threads, in member_calls.cpp.
  std::string index_of(std::string_view key) const override;
  bool has_room(blast::Cohort cohort) override;
  const std::string* take_in(std::string_view key, blast::Cohort cohort, bool fronted) override;
  const std::string* mentioned_by_digest(std::string_view text) override;
  static std::uint64_t mask_for(const std::string& tag);
  void end_turn(const std::string& tag, Followed& task);
  void notify_urgent() const;

  // In member.cpp. These expect the lock to be held.
  void obey(const LeaderMessage& order);
  bool missed_start_of(const Enrolment& task) const;
  void follow(const Enrolment& task);
  void stop_following(const std::string& tag);
  void lift();
  void lapse();
  void gather_events();
  void add_tally(const std::string& member, const FaultCounts& tally);
  FaultCounts tally_of(const std::string& tag, const Followed& task);

  Replica self_;
  std::string run_;
  ExperimentSpec spec_;
  ProgressReport progress_report_;
  LowerBound ahead_;  // the leader's clock minus ours
  std::uint64_t next_order_;
  Duration lease_{};  // on our clock
  std::map<std::string, Followed> followed_;
  MemberMessage next_;
  MemberMessage::State state_ = MemberMessage::State::present;
  std::vector<std::string> told_busy_;
  std::uint64_t reports_ = 0;
  std::size_t claims_ = 0;
  Duration next_heartbeat_{};
  Duration reported_through_{};
  bool told_older_ = false;
  bool told_awaiting_ = false;
  bool lifted_ = false;
  bool releases_ = false;
  bool done_ = false;
};

}  // namespace squall::fleet
