#pragma once

#include <deque>

#include "fleet/leader.h"
#include "fleet/member.h"
#include "judge/judge.h"

namespace squall::fleet {

// A leader and its members on simulated clocks, whose messages travel as text. The fault resets
// calls to calendar, and a task's one effect is `calendar POST /events`.
class Simulation {
 public:
  struct Node {
    Duration offset{};  // of its clock
    double rate = 1;
    Duration lag = 1ms;   // of each message, to it and from it
    bool paused = false;  // orders wait for it
    std::shared_ptr<Member> member;
    std::deque<std::pair<Duration, std::string>> orders;
    std::deque<std::pair<Duration, std::string>> reports;
  };

  Simulation(const plan::BlastRadius& radius, std::vector<Node> nodes, plan::Fault fault = {});

  void pass(Duration time, Duration step = 1ms);
  // The request to the agent, and later its reply.
  std::optional<tasks::CallHandle> enter(std::size_t node, const std::string& key);
  static void reply(std::optional<tasks::CallHandle>& entry, int status);
  // A write, which is over when this returns. Returns whether it was faulted.
  bool write(std::size_t node, const std::string& key);
  // Ends the experiment.
  judge::ExperimentResult judged();

  Duration now{};
  bool leader_paused = false;
  std::vector<Node> nodes;
  std::shared_ptr<const plan::Plan> plan;
  Redactor redactor;
  tasks::Admission admission;
  Leader leader;
  tasks::Admission::Progress progress;
  history::Events events;
  std::string transcript;  // all that went through the database

 private:
  std::optional<tasks::CallHandle> begin(std::size_t node, const std::string& key, bool at_entry);
  void lead();
  void follow(std::size_t index);
};

}  // namespace squall::fleet
