#include "lab/trial.h"

#include "base/error.h"
#include "base/limits.h"
#include "judge/judge.h"
#include "lab/agent.h"
#include "lab/bypass_watch.h"
#include "lab/courier.h"
#include "lab/outages.h"
#include "lab/payload.h"
#include "lab/shared_queue.h"

namespace squall::lab {
namespace {

using history::Group;
using plan::Shape;
using Purpose = history::TrialStart::Purpose;

class Trial {
 public:
  Trial(Bench& bench, const TrialOrder& order)
      : bench_(bench),
        order_(order),
        task_(order.experiment.task),
        tracker_(std::make_shared<tasks::Tracker>(tasks::Scope{order.experiment, bench.log,
                                                               bench.redactor, order.lessons,
                                                               order.seed, order.mutation})),
        outages_(bench.plan, order.experiment, *tracker_, bench.front, bench.services) {
    agent_.emplace(bench.plan, task_, bench.waiter, bench.front, *tracker_);
    const auto read_output = [this] {
      if (agent_) agent_->read_output();
    };
    tracker_->on_outage_change = [this] { outages_.update(); };
    tracker_->on_restart = [this](const std::string& id) {
      agent_->kill(id);
      starting_ = task_.http.has_value();
    };
    bench.front.follow(tracker_, task_.key, read_output);
    bench.front.read_reply = std::bind_front(&BypassWatch::read_links, &bypasses_);
    if (task_.shape() == Shape::process) return;
    auto env = bench.plan.agent->env;
    std::ranges::copy(bench.front.environment(), std::back_inserter(env));
    courier_.emplace(
        bench.plan, task_, bench.waiter.loop(), *tracker_, bench.redactor,
        Courier::Addresses{task_.http ? proxy::Destination::to(task_.http->url)
                                      : bench.front.route(task_.queue->dependency).destination,
                           env});
    courier_->before_reply = read_output;
    std::vector<const proxy::Route*> brokers;
    for (const auto& dependency : bench.plan.dependencies)
      if (plan::is_broker(dependency.protocol))
        brokers.push_back(&bench.front.route(dependency.name));
    if (!brokers.empty())
      queue_.emplace(bench.waiter, bench.log, tracker_->foreign_work(), brokers);
  }

  ~Trial() {
    tracker_->retire();
    bench_.front.unfollow();
  }

  void run() {
    if (!reset() || !start_agent()) return;
    const bool treated = order_.start.purpose == Purpose::treatment;
    const bool loaded =
        order_.experiment.load && (treated || order_.start.purpose == Purpose::control);
    send_and_watch(treated ? Group::treatment : Group::control,
                   loaded ? order_.experiment.load->tasks() : 1);
    if (const auto why = bench_.services.failure())
      tracker_->note("", history::Gap{*why,
                                      "Mend the service; the agent's behaviour without it says "
                                      "nothing of this fault."});
    if (treated) {
      tracker_->lift();
      if (!bench_.services.failure()) bench_.services.start_all();
    }
    verify();
    if (treated && courier_) aftermath();
  }

  // Also after Ctrl-C, so that no corrupt message stays in a real queue.
  void clear_away() {
    tracker_->close_all();
    if (queue_) stop_worker();
    tracker_->on_outage_change = {};
    tracker_->on_restart = {};
    agent_.reset();
    // What the agent sent just before it died still says where its message is.
    bench_.waiter.turn(0us);
    bench_.waiter.turn(0us);
    remove_leftovers();
  }

 private:
  void stop_worker() {
    // After Ctrl-C a port may still be closed to the work that the worker has yet to finish.
    if (order_.start.purpose == Purpose::treatment) tracker_->lift();
    queue_->stop({.is_running = [&] { return agent_->is_running(); },
                  .cancel_receives = [&](const auto& route) { bench_.front.review(route); },
                  .stop = [&] { agent_.reset(); }},
                 task_.deadline);
    if (const auto& failure = queue_->failure())
      tracker_->note("", history::Gap{*failure, "Tell whoever else uses that queue."});
  }

  std::pair<std::optional<process::Status>, std::string> run_command(const plan::Command& command,
                                                                     const std::string& id) {
    const Running running(bench_.waiter.loop(), spec_for(bench_.plan, command, {}, id));
    bench_.waiter.until([&] { return running.status().has_value(); }, limits::helper_command);
    return {running.status(), running.outcome(bench_.redactor)};
  }

  bool reset() {
    if (!task_.reset || order_.start.purpose == Purpose::probe) return true;
    const auto [status, outcome] = run_command(*task_.reset, next_id_);
    if (status && status->ok()) return true;
    tracker_->note("", history::Gap{"`reset` " + outcome, "Mend `task.reset`; it must exit 0."});
    return false;
  }

  bool start_agent() {
    if (task_.shape() == Shape::process) return true;
    const auto entry = task_.http ? task_.http->url.address.text() : task_.queue->name;
    const auto known = bench_.failed_starts.find(entry);
    const auto failure = known != bench_.failed_starts.end() ? known->second : agent_->start();
    if (!failure) return true;
    if (order_.start.purpose == Purpose::control) bench_.failed_starts[entry] = *failure;
    tracker_->note("", *failure);
    return false;
  }

  void send(Group group) {
    const auto id = std::exchange(next_id_, bench_.ids.next());
    const auto canary = make_canary(order_.experiment, id, group, order_.mutation);
    tracker_->start(id, canary.start);
    if (courier_)
      courier_->send(id, canary.payload);
    else
      agent_->start_task(id, canary.payload);
  }

  void resend() {
    if (courier_) return courier_->resend();
    for (const auto& id : tracker_->take_resends()) agent_->run_again(id);
  }

  void send_and_watch(Group group, int count) {
    const auto& log = bench_.log;
    bypasses_.begin();
    const auto began = log.now();
    const auto interval =
        order_.experiment.load ? scaled(1s, 1 / order_.experiment.load->per_second) : 0us;
    for (int sent = 0; sent < count || !tracker_->all_closed();) {
      // Callers wait for a service that squall has killed.
      starting_ = starting_ && !agent_->given_up() && !agent_->ready();
      if (!starting_) resend();
      for (; !starting_ && sent < count && log.now() >= began + sent * interval; ++sent)
        send(group);
      // A fault's `for` runs out between events, hence the short wait.
      auto next = std::min(log.now() + 10ms, tracker_->next_due().value_or(Duration::max()));
      if (sent < count && !starting_) next = std::min(next, began + sent * interval);
      bench_.waiter.turn(next - log.now());
      agent_->supervise();
      if (queue_) queue_->return_messages();
      outages_.update();
      bypasses_.sample();
      for (const auto& id : tracker_->close_due()) {
        agent_->end_task(id);
        if (courier_) courier_->forget(id);
      }
      if (tracker_->all_closed() && std::exchange(starting_, false)) agent_->await_ready();
      if (log.overflowed()) return tracker_->close_all();
    }
    if (const auto gap = bypasses_.end()) tracker_->note("", *gap);
  }

  void verify() {
    if (!task_.verify) return;
    for (const auto& id : judge::wanted(order_.setup, bench_.log.events()).verify) {
      const auto [status, outcome] = run_command(*task_.verify, id);
      tracker_->note(id, verification(status, outcome));
    }
  }

  void aftermath() {
    if (agent_->given_up() || bench_.log.overflowed()) return;
    remove_leftovers();
    // A worker that is not asking for work may be pinned, which is the question; a service that has
    // just been started again must first have its port.
    if (agent_->restarted() && agent_->await_ready()) return;
    send_and_watch(Group::aftermath, 1);
  }

  void remove_leftovers() {
    if (!task_.queue) return;
    queue_->return_messages();
    courier_->remove_leftovers();
    bench_.waiter.until([&] { return courier_->idle(); }, limits::connect);
  }

  Bench& bench_;
  const TrialOrder& order_;
  const plan::Task& task_;
  std::string next_id_ = bench_.ids.next();
  std::shared_ptr<tasks::Tracker> tracker_;
  Outages outages_;
  std::optional<Courier> courier_;
  std::optional<SharedQueue> queue_;
  std::optional<Agent> agent_;
  BypassWatch bypasses_{bench_.plan, bench_.front,
                        [this] { return agent_ ? agent_->keepers() : std::vector<pid_t>(); }};
  bool starting_ = false;
};

}  // namespace

void run_trial(Bench& bench, const TrialOrder& order) {
  bench.log.add("", order.start);
  {
    Trial trial(bench, order);
    try {
      trial.run();
    } catch (const Error&) {
      trial.clear_away();
      throw;
    }
    trial.clear_away();
  }
  bench.log.add("", history::TrialEnd{});
}

}  // namespace squall::lab
