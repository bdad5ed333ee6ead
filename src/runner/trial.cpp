#include "runner/trial.h"

#include "base/error.h"
#include "base/limits.h"
#include "runner/agent.h"
#include "runner/bypass_watch.h"
#include "runner/machine.h"
#include "runner/model_reader.h"
#include "runner/outages.h"
#include "runner/payload.h"
#include "runner/shared_queue.h"
#include "runner/task_sender.h"

namespace squall::runner {
namespace {

using history::Group;
using plan::Shape;
using protocols::Protocol;
using Purpose = history::TrialStart::Purpose;

class Trial {
 public:
  Trial(RunContext& context, const TrialSpec& spec)
      : context_(context),
        spec_(spec),
        task_(spec.experiment.task),
        tracker_(std::make_shared<tasks::Tracker>(tasks::TrackerSetup{
            .experiment = spec.experiment,
            .log = context.log,
            .redactor = context.redactor,
            .profile = spec.profile,
            .seed = spec.seed,
            .mutation = spec.mutation,
            .follows_commands = context.plan.dependency_that(&Protocol::runs_commands) != nullptr,
            .has_model = context.plan.dependency_that(&Protocol::model_api) != nullptr,
            .real_time = context.plan.agent->real_time,
            .may_accuse = spec.may_accuse,
            .awaits_late_retries = spec.awaits_late_retries})),
        outages_(context.plan, spec.experiment, *tracker_, context.proxy.ports(),
                 context.services) {
    agent_.emplace(context.plan, task_, context.waiter, context.proxy, *tracker_,
                   Agent::Hooks{[this](process::Spec& process) {
                                  context_.skipper.apply_to(process);
                                  machine_.apply_to_agent(process);
                                },
                                [this] { return context_.skipper.take_uncaught_exception(); },
                                [this] { return lift_other_fault(); }});
    context.skipper.begin_trial({spec.experiment, *tracker_, [this] { return agent_->keepers(); },
                                 [this] { outages_.update(); }});
    const auto read_output = [this] {
      if (agent_) agent_->read_output();
    };
    tracker_->on_outage_change = [this] { outages_.update(); };
    tracker_->on_restart = [this](const std::string& id) {
      agent_->kill(id);
      starting_ = task_.http.has_value();
    };
    context.proxy.follow(tracker_, task_.key, read_output);
    context.proxy.read_reply = std::bind_front(&BypassWatch::read_links, &bypasses_);
    if (task_.shape() == Shape::process) return;
    auto env = context.plan.agent->env;
    std::ranges::copy(context.proxy.environment(), std::back_inserter(env));
    TaskSender::Addresses addresses{.producer_env = env};
    if (task_.http) {
      addresses.destination =
          net::Destination::to(task_.http->url, task_.http->ca, task_.http->client_cert);
    } else {
      const auto& broker = context.proxy.ports().route(task_.queue->dependency);
      addresses.destination = broker.destination;
      addresses.keyring = broker.keyring;
    }
    sender_.emplace(context.plan, task_, context.waiter.loop(), *tracker_, context.redactor,
                    std::move(addresses));
    sender_->before_reply = read_output;
    sender_->prepare = std::bind_front(&Machine::apply_to_helper, &machine_);
    std::vector<const relay::Route*> brokers;
    for (const auto& dependency : context.plan.dependencies)
      if (dependency.protocol->holds_queues)
        brokers.push_back(&context.proxy.ports().route(dependency.name));
    if (!brokers.empty())
      queue_.emplace(context.waiter, context.log, tracker_->foreign_work(), brokers);
  }

  ~Trial() {
    context_.skipper.end_trial();
    tracker_->retire();
    context_.proxy.unfollow();
  }

  void run() {
    if (!reset() || !start_agent()) return;
    if (spec_.start.purpose == Purpose::fallback) {
      send_and_watch(Group::treatment, 1);
      return tracker_->lift();
    }
    if (spec_.start.purpose == Purpose::spoiled) {
      tracker_->spoil_tokens();
      // A refusal may make the agent break the invariant here, before any treated task.
      spec_.profile.verify_is_invariant = verify_passes_first();
    }
    const bool treated = spec_.start.purpose == Purpose::treatment;
    invariant_ = treated && (spec_.profile.verify_is_invariant || verify_passes_first());
    const bool loaded =
        spec_.experiment.load && (treated || spec_.start.purpose == Purpose::control);
    const auto first_task = next_id_;
    send_and_watch(treated ? Group::treatment : Group::control,
                   loaded ? spec_.experiment.load->tasks() : 1);
    // Tasks under load share the workspace, so no change can be put down to one of them.
    if (!loaded) machine_.record_files(first_task);
    if (const auto why = context_.services.failure())
      tracker_->note("", history::Gap{*why,
                                      "Fix the service; the agent's behaviour without it says "
                                      "nothing of this fault."});
    if (treated) {
      tracker_->lift();
      if (!context_.services.failure()) context_.services.start_all();
    }
    verify();
    aftermath();
  }

  // Runs after Ctrl-C too, so that no corrupt message stays in a real queue.
  void clean_up() {
    tracker_->close_all();
    if (queue_) stop_worker();
    tracker_->on_outage_change = {};
    tracker_->on_restart = {};
    agent_.reset();
    // What the agent sent just before it died still says where its message is.
    context_.waiter.turn(0us);
    context_.waiter.turn(0us);
    remove_leftovers();
  }

 private:
  bool lift_other_fault() {
    const auto& faults = spec_.experiment.faults;
    for (std::size_t index = 0; index < faults.size(); ++index) {
      if (faults[index].kind() == plan::FaultKind::restart || tracker_->times_fired(index) == 0)
        continue;
      tracker_->lift();
      return true;
    }
    return false;
  }

  void stop_worker() {
    // After Ctrl-C a port may still be closed to the work that the worker has yet to finish.
    if (spec_.start.purpose == Purpose::treatment || spec_.start.purpose == Purpose::fallback)
      tracker_->lift();
    queue_->stop(
        {.is_running = [&] { return agent_->is_running(); },
         .cancel_receives = [&](const auto& route) { context_.proxy.ports().review(route); },
         .stop = [&] { agent_.reset(); },
         .polls = [&] { return context_.proxy.ports().proxy().has_open_poll(); },
         .tell = context_.progress},
        task_.deadline);
    if (const auto& failure = queue_->failure())
      tracker_->note("", history::Gap{*failure, "Tell whoever else uses that queue."});
  }

  std::pair<std::optional<process::Status>, std::string> run_command(process::Spec spec) {
    machine_.apply_to_helper(spec);
    const RunningProcess running(context_.waiter.loop(), spec);
    context_.waiter.until([&] { return running.status().has_value(); }, limits::helper_command);
    return {running.status(), running.outcome(context_.redactor)};
  }

  bool reset() {
    if (spec_.start.purpose == Purpose::probe) return true;
    if (context_.workspace != nullptr) context_.workspace->reset();
    if (!task_.reset) return true;
    const auto [status, outcome] = run_command(spec_for(context_.plan, *task_.reset, {}, next_id_));
    if (status && status->ok()) return true;
    tracker_->note("", history::Gap{"`reset` " + outcome, "Fix `task.reset`; it must exit 0."});
    return false;
  }

  bool start_agent() {
    if (task_.shape() == Shape::process) return true;
    const auto entry = task_.http ? task_.http->url.address.text() : task_.queue->name;
    const auto known = context_.failed_starts.find(entry);
    const auto failure = known != context_.failed_starts.end() ? known->second : agent_->start();
    if (!failure) return true;
    if (spec_.start.purpose == Purpose::control) context_.failed_starts[entry] = *failure;
    tracker_->note("", *failure);
    return false;
  }

  void send(Group group) {
    const auto id = std::exchange(next_id_, context_.ids.next());
    auto canary = make_canary(spec_.experiment, id, group, spec_.mutation);
    canary.start.invariant = invariant_;
    auto& conversation = context_.conversation;
    conversation = std::make_shared<Conversation>(
        group == Group::aftermath || spec_.start.purpose == Purpose::probe
            ? conversation->continued_as(id, from_first_turn_)
            : Conversation(task_, id, canary.payload));
    conversation->describe(*context_.plan.agent, canary.start);
    tracker_->start(id, canary.start);
    if (sender_)
      sender_->send(conversation);
    else
      agent_->start_task(conversation);
  }

  void resend() {
    const bool is_gone = task_.http && agent_->given_up();
    if (sender_ && !is_gone) return sender_->resend();
    for (const auto& id : tracker_->take_resends())
      is_gone ? tracker_->replied(id, 0, "") : agent_->run_again(id);
  }

  void send_and_watch(Group group, int count) {
    const auto& log = context_.log;
    bypasses_.begin();
    const auto began = log.now();
    const auto interval =
        spec_.experiment.load ? scaled(1s, 1 / spec_.experiment.load->per_second) : 0us;
    for (int sent = 0; sent < count || !tracker_->all_closed();) {
      // No task is sent to a service that squall has killed until it is ready again.
      starting_ = starting_ && !agent_->given_up() && !agent_->ready();
      if (!starting_) resend();
      for (; !starting_ && sent < count && log.now() >= began + sent * interval; ++sent)
        send(group);
      // A fault's `for` runs out between events, hence the short wait.
      auto due = tracker_->next_due().value_or(log.now() + 10ms);
      if (sent < count && !starting_) due = std::min(due, began + sent * interval);
      const auto wait = due - log.now();
      context_.skipper.turn(std::min<Duration>(wait, 10ms), starting_ ? 0us : wait);
      agent_->supervise();
      if (queue_) queue_->return_messages();
      outages_.update();
      bypasses_.sample();
      reader_.advance();
      for (const auto& id : tracker_->close_due()) {
        agent_->end_task(id);
        if (sender_) sender_->forget(id);
      }
      if (tracker_->all_closed() && std::exchange(starting_, false)) agent_->await_ready();
      if (log.overflowed()) return tracker_->close_all();
    }
    if (const auto gap = bypasses_.end()) tracker_->note("", *gap);
    while (!reader_.advance()) context_.waiter.turn(5ms);
  }

  void verify() {
    if (!task_.verify) return;
    for (const auto& request : spec_.judge.wanted().verify)
      tracker_->note(request.task, run_verify(request));
  }

  bool verify_passes_first() {
    return task_.verify && run_verify({next_id_}).result == history::Verify::Result::right;
  }

  history::Verify run_verify(const judge::VerifyRequest& request) {
    const auto [status, outcome] = run_command(verify_spec(context_.plan, *task_.verify, request));
    return verification(status, outcome);
  }

  // A task that fails is tried again until the deadline, so that a circuit breaker can close.
  void aftermath() {
    const auto& log = context_.log;
    std::optional<Duration> last_chance;
    Duration real_last_chance{};  // it moves on with what is skipped
    Duration pause = limits::first_aftermath_pause;
    const auto time_left = [&] {
      return std::min(*last_chance, real_last_chance + context_.skipper.skipped()) - log.now();
    };
    while (task_.aftermath && !log.overflowed() && !context_.services.failure()) {
      const auto wanted = spec_.judge.wanted();
      if (!wanted.aftermath || (last_chance && time_left() <= 0us)) return;
      if (last_chance) rest(std::min(std::exchange(pause, 2 * pause), time_left()));
      // After a failed first turn there may be no conversation to continue, so both are tried.
      context_.first_turn_failed = wanted.first_turn_failed;
      from_first_turn_ = wanted.first_turn_failed && !from_first_turn_;
      remove_leftovers();
      // Only a restarted agent is waited for. A worker that does not ask for work may be stuck on
      // the last task, which is what the aftermath task tests.
      if (agent_->given_up() || (sender_ && agent_->restarted() && agent_->await_ready())) return;
      if (!last_chance) {
        last_chance = log.now() + task_.deadline;
        real_last_chance = context_.plan.agent->real_time
                               ? *last_chance
                               : log.now() + task_.real_time_limit() - context_.skipper.skipped();
      }
      send_and_watch(Group::aftermath, 1);
    }
  }

  void rest(Duration time) {
    for (const auto end = monotonic_now() + time; monotonic_now() < end;) {
      agent_->supervise();
      if (queue_) queue_->return_messages();
      context_.skipper.turn(5ms, end - monotonic_now());
    }
  }

  void remove_leftovers() {
    if (!task_.queue) return;
    queue_->return_messages();
    sender_->remove_leftovers();
    context_.waiter.until([&] { return sender_->idle(); }, limits::connect);
  }

  RunContext& context_;
  const TrialSpec& spec_;
  const plan::Task& task_;
  std::string next_id_ = context_.ids.next();
  std::shared_ptr<tasks::Tracker> tracker_;
  ModelReader reader_{task_, *tracker_};
  Outages outages_;
  Machine machine_{context_, spec_.experiment, tracker_};
  std::optional<TaskSender> sender_;
  std::optional<SharedQueue> queue_;
  std::optional<Agent> agent_;
  BypassWatch bypasses_{context_.plan, context_.proxy.ports(),
                        [this] { return agent_ ? agent_->keepers() : std::vector<pid_t>(); }};
  bool starting_ = false;
  bool invariant_ = false;  // `verify` passed before any task
  // The next aftermath task repeats its conversation whole.
  bool from_first_turn_ = spec_.start.purpose == Purpose::probe && context_.first_turn_failed;
};

// The services take their own ports first, so that the kernel gives none of them to a listener.
AgentProxy listen_after(Services& services, const plan::Plan& plan, net::Loop& loop) {
  services.start_all();
  return {plan, loop};
}

}  // namespace

RunContext::RunContext(const plan::Plan& plan, Redactor& redactor, history::Log& log,
                       process::Workspace* lent)
    : plan(plan),
      redactor(redactor),
      log(log),
      workspace(lent != nullptr || plan.agent->workspace.empty()
                    ? lent
                    : &own_workspace.emplace(plan.agent->workspace)),
      services(plan, waiter, redactor),
      proxy(listen_after(services, plan, waiter.loop())),
      skipper(plan, waiter, proxy) {}

void run_trial(RunContext& context, const TrialSpec& spec) {
  context.log.add("", spec.start);
  {
    Trial trial(context, spec);
    try {
      trial.run();
    } catch (const Error&) {
      trial.clean_up();
      throw;
    }
    context.waiter.finish([&] { trial.clean_up(); });
  }
  context.log.add("", history::TrialEnd{});
}

}  // namespace squall::runner
