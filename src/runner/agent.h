#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "runner/agent_proxy.h"
#include "runner/conversation.h"
#include "runner/overlapping_copies.h"
#include "runner/running_process.h"
#include "runner/waiter.h"

namespace squall::runner {

// The agent's processes in one trial: one for each task, or one service or worker that is started
// again when it dies, as a supervisor would.
class Agent {
 public:
  struct Hooks {
    // Has the last word on how each process is started.
    std::function<void(process::Spec&)> prepare;
    // Asked as a process ends; see history::Exit.
    std::function<std::optional<bool>()> uncaught;
    // Lifts any fault but a restart that has fired. Returns whether there was one.
    std::function<bool()> lift_other_fault;
  };
  Agent(const plan::Plan& plan, const plan::Task& task, Waiter& waiter, AgentProxy& proxy,
        tasks::Tracker& tracker, Hooks hooks);
  ~Agent();

  // For a service or worker. Returns why it never became ready, if it did not.
  std::optional<history::Gap> start();
  std::optional<history::Gap> await_ready();
  bool is_running() const;
  bool ready();
  Duration max_wait() const;
  void supervise();
  bool given_up() const { return given_up_; }
  bool restarted() const { return restarts_ > 0 || killed_; }

  // For an agent that runs as one process for each task.
  void start_task(const std::shared_ptr<Conversation>& conversation);
  // Once more, or for its next turn.
  void run_again(const std::string& id) { launch(id); }
  void end_task(const std::string& id);

  // Kills the task's process, or with no id every one, and waits until it is dead. A service or
  // worker is started again at once.
  void kill(const std::string& id);
  void read_output();
  std::vector<pid_t> keepers() const;

 private:
  void launch(const std::string& id);
  void on_exit(const std::string& id, const process::Status& status);
  history::Gap not_ready() const;

  const plan::Plan& plan_;
  const plan::Task& task_;
  Waiter& waiter_;
  AgentProxy& proxy_;
  tasks::Tracker& tracker_;
  Hooks hooks_;
  std::map<std::string, std::unique_ptr<RunningProcess>>
      processes_;  // a service's or worker's id is ""
  std::map<std::string, std::shared_ptr<Conversation>> conversations_;
  std::map<std::string, std::string> printed_;  // on standard output, where values are carried
  int restarts_ = 0;
  bool killed_ = false;
  bool restarting_ = false;  // squall has killed it, and has not seen it ready since
  bool serving_ = false;
  bool given_up_ = false;
  OverlappingCopies copies_{waiter_.loop(), tracker_};
};

}  // namespace squall::runner
