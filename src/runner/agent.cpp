#include "runner/agent.h"

#include <fmt/core.h>

#include <csignal>
#include <utility>

#include "base/limits.h"
#include "base/text.h"
#include "runner/task_sender.h"

namespace squall::runner {
namespace {

std::string advice_on(const plan::Command& command, const process::Status& status) {
  if (!status.not_started.empty() && contains(command.arguments.front(), " "))
    return "In a list, `agent.command` needs a comma after each word; or write it without "
           "brackets.";
  return "Check `agent.command` by running it in the file's folder.";
}

}  // namespace

Agent::Agent(const plan::Plan& plan, const plan::Task& task, Waiter& waiter, AgentProxy& proxy,
             tasks::Tracker& tracker, Hooks hooks)
    : plan_(plan),
      task_(task),
      waiter_(waiter),
      proxy_(proxy),
      tracker_(tracker),
      hooks_(std::move(hooks)) {}

Agent::~Agent() {
  if (const auto shared = processes_.find(""); shared != processes_.end())
    shared->second->stop(250ms);
}

void Agent::launch(const std::string& id) {
  auto command = plan_.agent->command;
  auto env = plan_.agent->env;
  std::string input;
  if (!id.empty()) {
    auto& conversation = *conversations_.at(id);
    conversation.go_to(tracker_.turn_of(id));
    command = conversation.command(command);
    env = conversation.environment(env);
    input = conversation.payload();
    printed_.erase(id);
  }
  // squall's own URLs come last, so that `agent.env` cannot make a call bypass the proxy.
  std::ranges::copy(proxy_.environment(), std::back_inserter(env));
  auto spec = spec_for(plan_, command, env, id);
  spec.input = input;
  spec.separate_errors = !id.empty();
  hooks_.prepare(spec);
  if (copies_.stands_in_for(id)) return;
  processes_.erase(id);
  processes_[id] = std::make_unique<RunningProcess>(
      waiter_.loop(), spec,
      [this, id](bool errors, std::string_view lines) {
        if (!id.empty() && !errors && !task_.carry.empty() &&
            printed_[id].size() < limits::answer_bytes)
          printed_[id] += lines;
        tracker_.output(id,
                        id.empty() ? infer::OutputStream::merged
                        : errors   ? infer::OutputStream::err
                                   : infer::OutputStream::out,
                        lines);
      },
      [this, id](const process::Status& status) { on_exit(id, status); });
  copies_.run(id, spec);
}

std::vector<pid_t> Agent::keepers() const {
  auto pids = copies_.keepers();
  for (const auto& [id, running] : processes_) pids.push_back(running->keeper());
  return pids;
}

void Agent::on_exit(const std::string& id, const process::Status& status) {
  tracker_.foreign_work().worker_ended(status.ok());
  if (id.empty() && !serving_) return;
  // To exit when a dependency is down at start-up is sound: a supervisor tries until it is back.
  if (id.empty() && std::exchange(restarting_, false) && !tracker_.receiving() &&
      hooks_.lift_other_fault())
    return tracker_.note("", history::Exit{.code = status.code,
                                           .signal = status.signal,
                                           .restarted = true,
                                           .injected = true,
                                           .failed_start = true});
  if (!id.empty() && !status.not_started.empty())
    tracker_.note(
        id, history::Gap{"the agent " + status.text(), advice_on(plan_.agent->command, status)});
  if (!id.empty()) carry_over(*conversations_.at(id), tracker_, {}, printed_[id]);
  given_up_ = id.empty() && restarts_ == limits::restarts;
  tracker_.exited(id, {.code = status.code,
                       .signal = status.signal,
                       .restarted = id.empty() && !given_up_,
                       .uncaught = copies_.keepers().empty() ? hooks_.uncaught() : std::nullopt});
}

void Agent::start_task(const std::shared_ptr<Conversation>& conversation) {
  conversations_[conversation->id()] = conversation;
  launch(conversation->id());
}

void Agent::end_task(const std::string& id) {
  copies_.forget(id);
  processes_.erase(id);
  conversations_.erase(id);
  printed_.erase(id);
}

void Agent::kill(const std::string& id) {
  std::vector<std::string> targets;
  for (const auto& [task, process] : processes_)
    if ((id.empty() || task == id) && !process->status()) targets.push_back(task);
  for (const auto& task : targets) {
    processes_.at(task)->read_output();
    processes_.erase(task);
    killed_ = true;
    tracker_.foreign_work().worker_ended(false);
    tracker_.exited(task, {.signal = SIGKILL, .restarted = true, .injected = true});
    restarting_ = task.empty();
    if (task.empty()) launch("");
  }
}

std::optional<history::Gap> Agent::start() {
  if (task_.http && accepts(task_.http->url.address))
    return history::Gap{
        fmt::format("the agent's port, {}, is already in use", task_.http->url.address.text()),
        "Stop the program that has it, or give the agent another port."};
  launch("");
  auto failure = await_ready();
  serving_ = !failure;
  return failure;
}

bool Agent::is_running() const { return processes_.contains("") && !processes_.at("")->status(); }

bool Agent::ready() {
  if (processes_.at("")->status()) return false;
  if (!task_.http) return tracker_.receiving().has_value();
  if (tracker_.foreign_work().in_hand() || !accepts(task_.http->url.address)) return false;
  restarting_ = false;
  return true;
}

Duration Agent::max_wait() const {
  return std::max<Duration>(limits::agent_ready, task_.real_time_limit());
}

std::optional<history::Gap> Agent::await_ready() {
  const auto settled = [&] {
    supervise();
    return ready() || processes_.at("")->status() ||
           (task_.queue && proxy_.unreachable().contains(task_.queue->dependency));
  };
  waiter_.until(settled, max_wait());
  if (ready()) return std::nullopt;
  return not_ready();
}

history::Gap Agent::not_ready() const {
  if (!proxy_.unreachable().empty()) return proxy_.unreachable().begin()->second;
  const auto lines = tracker_.last_lines();
  const auto said = lines.empty() ? "" : fmt::format("; it said \"{}\"", join(lines, " | "));
  if (const auto& status = processes_.at("")->status())
    return {fmt::format("the agent {}{}{}", status->text(),
                        status->not_started.empty() ? " before it was ready" : "", said),
            advice_on(plan_.agent->command, *status)};
  if (tracker_.foreign_work().any_seen())
    return {fmt::format("the agent was busy for {} with messages that squall did not send",
                        show(max_wait())),
            "Give the experiment a queue, or a broker, that nobody else sends to."};
  if (task_.http)
    return {fmt::format("the agent never accepted connections on {} in {}{}",
                        task_.http->url.address.text(), show(max_wait()), said),
            "Check that `task.http.url` has the port that the agent listens on."};
  const auto& broker = *plan_.dependency(task_.queue->dependency);
  return {fmt::format("the worker never asked for work from {} through squall{}", task_.queue->name,
                      said),
          fmt::format(
              "Check `task.queue.name`. The worker must take the broker's URL from {}; a URL set "
              "in code goes past squall.",
              broker.env.empty() ? "a variable named in `env`" : join(broker.env, " or "))};
}

void Agent::supervise() {
  if (!serving_ || given_up_ || !processes_.at("")->status()) return;
  ++restarts_;
  launch("");
}

void Agent::read_output() {
  if (processes_.size() == 1) processes_.begin()->second->read_output();
}

}  // namespace squall::runner
