#include "init/watch.h"
#include "process/sockets.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <ranges>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "infer/crash_report.h"
#include "init/machine_watch.h"
#include "runner/shared_queue.h"
#include "runner/task_sender.h"
#include "runner/waiter.h"
#include "tasks/canary.h"

namespace squall::init {
namespace {

constexpr Duration sampling = 50ms;
// A worker may open a port for its health checks before it asks for work.
constexpr Duration idle_at_start = 1s;
// With no file to declare a signal, only silence shows that a background task has ended.
constexpr Duration idle_after_reply = 500ms;
constexpr Duration idle_after_report = 2s;
constexpr Duration idle_after_call = 5s;
constexpr Duration idle_with_no_call = 10s;
constexpr std::size_t shown_lines = 5;

// Its port is 0 where only a path is given.
std::optional<Url> given_url(const std::string& text) {
  if (text.empty()) return std::nullopt;
  auto url = parse_url((text.starts_with('/') ? "http://host" : "") +
                       replace_all(text, plan::task_placeholder, "%7B%7Btask%7D%7D"));
  if (!url || !url->scheme.starts_with("http") || url->address.port == 0)
    throw UsageError("--url needs a path such as /chat, or a whole http:// URL");
  if (text.starts_with('/')) url->address = {};
  return url;
}

class AgentWatch {
 public:
  AgentWatch(const InitOptions& options, Redactor& redactor,
             const std::function<void(const std::string&)>& progress)
      : options_(options),
        redactor_(redactor),
        progress_(progress),
        url_(given_url(options.url)),
        seen_{.urls = find_urls(options.settings, options.choices),
              .task_id = tasks::CanaryIds().next()},
        observer_(waiter_.loop(), seen_, options, redactor) {}

  Observation run() {
    if (url_ && url_->address.port != 0 && runner::accepts(url_->address))
      throw RunError("the agent's port, {}, is already in use; stop what has it",
                     url_->address.text());
    progress_("running the agent once, with no fault; its calls and writes are real");
    start();
    try {
      if (!wait([&] { return agent_->status() || awaits_task(); }))
        timed_out();
      else if (agent_->status())
        run_other_turns();
      else
        give_task();
    } catch (const Error&) {
      stop_agent();
      throw;
    }
    conclude();
    return seen_;
  }

 private:
  std::string payload() const {
    const auto text = options_.turns.empty() ? options_.payload.value_or("")
                                             : replace_all(options_.turns[turn_ - 1], "{{turn}}",
                                                           std::to_string(turn_));
    return replace_all(text, plan::task_placeholder, seen_.task_id);
  }

  bool has_more_turns() const { return seen_.problem.empty() && turn_ < options_.turns.size(); }

  void start() {
    plan::Command command{options_.command};
    if (options_.is_shell_line()) command.arguments = {"/bin/sh", "-c", options_.command.front()};
    auto spec = runner::spec_for(plan_, command, observer_.environment(), seen_.task_id);
    spec.input = payload();
    spec.separate_errors = true;
    machine_.apply_to_agent(spec);
    if (turn_ == 1) began_ = monotonic_now();
    agent_.emplace(waiter_.loop(), spec, [this](bool errors, std::string_view lines) {
      for (const auto line : split(lines, '\n'))
        output_.add(++lines_, errors ? infer::OutputStream::err : infer::OutputStream::out, line);
    });
  }

  void stop_agent() {
    if (!agent_) return;
    agent_->read_output();
    if (!observer_.receive()) return agent_.reset();
    // What it does while it finishes other people's messages is no part of the task.
    const auto calls = std::ssize(seen_.calls);
    runner::SharedQueue queue(waiter_, observer_.clock(), observer_.foreign_work(),
                              {&observer_.route(observer_.receive_url_index())});
    const auto is_running = [&] {
      if (agent_->status()) observer_.foreign_work().worker_ended(agent_->status()->ok());
      return !agent_->status();
    };
    waiter_.finish([&] {
      queue.stop({is_running, [&](const auto& route) { observer_.ports().review(route); },
                  [&] { agent_.reset(); },
                  [&] { return observer_.ports().proxy().has_open_poll(); }, progress_},
                 std::max<Duration>(options_.timeout, limits::early_ack_quiet));
    });
    for (auto& call : seen_.calls | std::views::drop(calls)) call.in_task = false;
    if (queue.failure()) seen_.problem = redactor_.redact(*queue.failure());
  }

  bool wait(const std::function<bool()>& condition) {
    return waiter_.until(
        [&] {
          observer_.update();
          if (monotonic_now() >= next_sample_) {
            sockets_.sample();
            next_sample_ = monotonic_now() + sampling;
          }
          return condition();
        },
        options_.timeout);
  }

  std::optional<Address> port() const {
    if (url_ && url_->address.port != 0)
      return runner::accepts(url_->address) ? std::optional(url_->address) : std::nullopt;
    // An agent that has already called a model is doing its task, so its port is not for taking
    // one.
    if (sockets_.listening().empty() ||
        (!url_ && std::ranges::any_of(seen_.calls, &protocols::Protocol::model_api,
                                      &ObservedCall::protocol)))
      return std::nullopt;
    return sockets_.listening().front();
  }

  bool awaits_task() {
    const auto has_entry = [&] { return (observer_.receive() && !url_) || port(); };
    if (!waiting_since_ && has_entry()) waiting_since_ = monotonic_now();
    return waiting_since_ &&
           std::min(monotonic_now() - *waiting_since_, observer_.silence()) >= idle_at_start &&
           has_entry();
  }

  void timed_out() {
    seen_.problem = fmt::format(
        "the agent was still running after {}, and {}. If it needs longer, raise --timeout",
        show(options_.timeout),
        observer_.receive() ? "busy with the messages in its queue"
        : url_              ? "not listening as --url says"
        : sockets_.listening().empty()
            ? "had neither opened a port nor asked a queue for work"
            : "at work with a port open; if it is a service, give --url PATH");
  }

  void exited() {
    seen_.took = monotonic_now() - began_;
    const auto& status = *agent_->status();
    if (!status.not_started.empty())
      throw UsageError("the agent " + redactor_.redact(status.text()));
    if (!seen_.problem.empty()) return;
    if (!status.ok())
      seen_.problem = fmt::format(
          "the agent fails with no fault: it {}{}", status.text(),
          options_.payload ? ""
                           : ". If it reads a task from standard input, give one with --payload");
    else if (url_ || !options_.enqueue.empty())
      seen_.problem = "the agent exited before it could be given a task";
    // Calls that the agent sent just before it exited may still be arriving.
    waiter_.until([&] { return observer_.update(), observer_.silence() >= sampling; },
                  idle_at_start);
  }

  // The command runs once for each turn.
  void run_other_turns() {
    for (exited(); has_more_turns(); exited()) {
      ++turn_;
      start();
      if (!wait([&] { return agent_->status().has_value(); })) return timed_out();
    }
  }

  // The tracker begins a turn once the one before has settled.
  void send_other_turns(tasks::Tracker& tracker, runner::TaskSender& sender, history::Log& log) {
    while (has_more_turns()) {
      wait([&] {
        return !tracker.close_due().empty() ||
               std::cmp_greater(tracker.turn_of(seen_.task_id), turn_);
      });
      if (std::cmp_equal(tracker.turn_of(seen_.task_id), turn_++)) return;
      reply_.reset();
      sender.resend();
      await_end(log);
    }
  }

  // Returns where a task must be sent.
  std::shared_ptr<const net::Destination> find_entry(plan::Task& task) {
    if (const auto& receive = observer_.receive(); receive && !url_) {
      const auto& route = observer_.route(observer_.receive_url_index());
      const bool acks = receive->acks || !receive->group.empty() || !receive->moves_to.empty() ||
                        (receive->library != nullptr && receive->library->emulates_acks);
      seen_.work_queue = {observer_.receive_url_index(), receive->queues.front(), receive->stream,
                          acks};
      plan_.dependencies = {route.dependency};
      plan_.dependencies.front().protocol = observer_.receive_protocol();
      task.queue = {route.dependency.name, seen_.work_queue->name,
                    receive->stream ? plan::Queue::Type::stream : plan::Queue::Type::list};
      if (!options_.enqueue.empty()) task.queue->enqueue = {{"/bin/sh", "-c", options_.enqueue}};
      return route.destination;
    }
    seen_.service = url_.value_or(Url{.scheme = "http", .path = "/"});
    if (seen_.service->address.port == 0) seen_.service->address = sockets_.listening().front();
    task.http = {*seen_.service};
    return net::Destination::to(*seen_.service);
  }

  void give_task() {
    plan::Experiment experiment{.task = {.payload = options_.payload.value_or("")}};
    const auto destination = find_entry(experiment.task);
    if (seen_.work_queue && !options_.turns.empty())
      throw UsageError(
          "the agent is a worker, which cannot have turns; give it one task with --payload");
    history::TaskStart start;
    if (!options_.turns.empty()) {
      experiment.task.turns = options_.turns;
      start.turns = static_cast<int>(options_.turns.size());
      experiment.task.deadline = options_.timeout * *start.turns;
    }
    observer_.begin_task(seen_.work_queue && !options_.enqueue.empty(), payload());
    seen_.had_task = options_.payload.has_value();
    if (!seen_.had_task) return;
    progress_(seen_.work_queue ? fmt::format("it waits on the queue {}; giving it the task",
                                             redactor_.evidence(seen_.work_queue->name))
                               : "it listens on a port; giving it the task");
    history::Log log(monotonic_now);
    tasks::AgentProfile profile;
    tasks::Tracker tracker({experiment, log, redactor_, profile});
    runner::TaskSender sender(
        plan_, experiment.task, waiter_.loop(), tracker, redactor_,
        {destination, observer_.environment(), observer_.receive(), false,
         seen_.work_queue ? observer_.route(seen_.work_queue->watched_url).keyring : nullptr});
    sender.prepare = std::bind_front(&MachineWatch::apply_to_helper, &machine_);
    tracker.start(seen_.task_id, start);
    agent_->read_output();
    task_from_line_ = lines_;
    began_ = monotonic_now();
    sender.send(seen_.task_id, payload());
    const auto clean_up = [&] {
      stop_agent();
      if (seen_.work_queue) note_leases(tracker, *seen_.work_queue);
      tracker.close_all();
      if (seen_.work_queue) sender.remove_leftovers();
      waiter_.until([&] { return sender.idle(); }, limits::connect);
    };
    try {
      await_end(log);
      send_other_turns(tracker, sender, log);
    } catch (const Error&) {
      clean_up();
      throw;
    }
    clean_up();
  }

  // The tracker sees no deliveries here, and needs the task's own to remove the message by its id.
  void note_leases(tasks::Tracker& tracker, WorkQueue& queue) {
    const auto& delivery = observer_.task_delivery();
    if (!delivery || !delivery->carrier->leases) return;
    tracker.enqueued(seen_.task_id, *delivery);
    const auto rules = tracker.lease_rules().value_or(protocols::LeaseRules{});
    queue.dead_letter = rules.dead_letter;
    queue.redelivery = delivery->lease.value_or(rules.length) * rules.max_deliveries.value_or(1);
  }

  void read_events(history::Log& log) {
    for (const auto& event : log.take()) {
      if (const auto* answer = std::get_if<history::Answer>(&event.body)) {
        seen_.reply_status = answer->status.value_or(0);
        seen_.took = monotonic_now() - began_;
        reply_ = answer->excerpt;
        calls_at_reply_ = seen_.calls.size();
        replied_first_ = std::ranges::none_of(seen_.calls, [](const ObservedCall& call) {
          return call.in_task && call.result != ObservedCall::Result::unknown;
        });
      } else if (const auto* gap = std::get_if<history::Gap>(&event.body);
                 gap != nullptr && seen_.reply_status != 202) {
        seen_.problem = gap->reason;
        if (gap->kind == history::Gap::Kind::needs_enqueue)
          seen_.problem += ". Add --enqueue COMMAND, which gets the payload on standard input";
      }
    }
  }

  // A reply that comes before every call's answer, or before the model is asked, is no result.
  bool works_after_reply() const {
    if (seen_.reply_status / 100 != 2) return false;
    const auto model = std::ranges::find_if(seen_.calls, [](const ObservedCall& call) {
      return call.in_task && call.protocol->model_api;
    });
    return seen_.reply_status == 202 || replied_first_ ||
           (model != seen_.calls.end() &&
            static_cast<std::size_t>(model - seen_.calls.begin()) >= calls_at_reply_);
  }

  Duration silence_that_ends() const {
    const auto last =
        std::ranges::find(seen_.calls.rbegin(), seen_.calls.rend(), true, &ObservedCall::in_task);
    if (last == seen_.calls.rend()) return idle_with_no_call;
    return last->pushes || last->settles ? idle_after_report : idle_after_call;
  }

  void await_end(history::Log& log) {
    const bool ended = wait([&] {
      read_events(log);
      if (agent_->status() || !seen_.problem.empty()) return true;
      if (seen_.service && !reply_) return false;
      seen_.works_after_reply = seen_.service && works_after_reply();
      if (seen_.service && !seen_.works_after_reply)
        return std::min(observer_.silence(), monotonic_now() - began_ - seen_.took) >=
               idle_after_reply;
      return std::min(observer_.silence(), monotonic_now() - began_) >= silence_that_ends();
    });
    seen_.took = std::max(seen_.took, observer_.last_call() - began_);
    if (!seen_.problem.empty()) return;
    const auto status = seen_.reply_status;
    if (agent_->status())
      seen_.problem = "the agent fails with no fault: given a task, it " + agent_->status()->text();
    else if (!ended)
      seen_.problem =
          fmt::format("the task had not ended after {}. If it needs longer, raise --timeout",
                      show(options_.timeout));
    else if (seen_.service && status / 100 != 2)
      seen_.problem = fmt::format(
          "the agent fails with no fault: it gave {} to a POST at {}{}",
          status == 0 ? "no reply" : std::to_string(status), seen_.service->origin(),
          status == 404 || status == 405 ? ". Name the path that takes a task with --url" : "");
  }

  void conclude() {
    stop_agent();
    observer_.conclude();
    machine_.conclude();
    for (const auto& peer : sockets_.peers())
      if (!observer_.is_own(peer)) seen_.bypassed.push_back(peer);
    // A service that calls itself is not its own dependency.
    std::erase_if(seen_.calls, [&](const ObservedCall& call) {
      return !call.watched_url && seen_.service &&
             call.url.address.port == seen_.service->address.port;
    });
    const bool answered = reply_ && !seen_.works_after_reply;
    const bool all_output = !seen_.problem.empty() || seen_.work_queue || seen_.service;
    for (const auto& line : output_.lines())
      if (line.number > task_from_line_ && (all_output || line.stream == infer::OutputStream::out))
        seen_.said.push_back(redactor_.evidence(line.text));
    if (answered && seen_.problem.empty()) seen_.said.clear();
    if (answered && !reply_->empty()) seen_.said.push_back(*reply_);
    if (const auto crash = infer::crash_report(output_, 1); crash && !seen_.problem.empty())
      seen_.said = {redactor_.evidence(crash->headline)};
    if (seen_.said.size() > shown_lines)
      seen_.said.erase(seen_.said.begin(), seen_.said.end() - shown_lines);
  }

  const InitOptions& options_;
  Redactor& redactor_;
  const std::function<void(const std::string&)>& progress_;
  std::optional<Url> url_;
  plan::Plan plan_{.folder = std::filesystem::current_path()};
  Observation seen_;
  runner::Waiter waiter_;
  ObservingProxy observer_;
  MachineWatch machine_{plan_, waiter_.loop(), observer_, seen_, options_, redactor_};
  process::SocketWatch sockets_;
  infer::OutputTail output_{limits::crash_report_lines};
  std::size_t turn_ = 1;
  std::uint64_t lines_ = 0;
  std::uint64_t task_from_line_ = 0;
  std::optional<std::string> reply_;
  std::size_t calls_at_reply_ = 0;
  bool replied_first_ = false;  // before any of the task's calls had ended
  std::optional<Duration> waiting_since_;
  Duration began_{};
  Duration next_sample_{};
  std::optional<runner::RunningProcess> agent_;
};

}  // namespace

Observation watch(const InitOptions& options, Redactor& redactor,
                  const std::function<void(const std::string&)>& progress) {
  return AgentWatch(options, redactor, progress).run();
}

}  // namespace squall::init
