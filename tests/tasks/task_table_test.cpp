#include "tasks/task_table.h"

#include <gmock/gmock.h>

#include <thread>

#include "tasks/tracker.h"

namespace squall::tasks {
namespace {

class OneTrial : public testing::Test {
 protected:
  using State = Task::State;

  history::Log log{[] { return Duration{}; }};
  plan::Experiment experiment;
  Redactor redactor;
  AgentProfile profile;
  const TrackerSetup setup{experiment, log, redactor, profile};
};

using TaskStates = OneTrial;

TEST_F(TaskStates, OfAServiceEndAtTheReplyOrAtAClaimAfterA202) {
  experiment.task.http.emplace();
  TaskTable tasks(setup);
  auto& task = tasks.add("a", {});
  EXPECT_EQ(task.state, State::running);
  task.claim = history::Signal::Kind::success;
  EXPECT_FALSE(tasks.has_ended(task));
  task.state = State::accepted;
  EXPECT_TRUE(tasks.has_ended(task));
  task.claim.reset();
  EXPECT_FALSE(tasks.has_ended(task));
  task.state = State::finished;
  EXPECT_TRUE(tasks.has_ended(task));
}

TEST_F(TaskStates, OfAWorkerEndAtAClaimOnceTheBrokerHasNoCopy) {
  experiment.task.queue.emplace();
  TaskTable tasks(setup);
  auto& task = tasks.add("a", {});
  EXPECT_EQ(task.state, State::queued);
  task.claim = history::Signal::Kind::success;
  EXPECT_FALSE(tasks.has_ended(task));
  task.message.apply({history::QueueStep::Kind::delivery, true});
  EXPECT_FALSE(tasks.has_ended(task));
  task.message.apply({history::QueueStep::Kind::ack});
  EXPECT_TRUE(tasks.has_ended(task));
}

TEST_F(TaskStates, EndAStrandedTaskOnceTheNewWorkerAsksForOtherWork) {
  experiment.task.queue.emplace();
  TaskTable tasks(setup);
  auto& task = tasks.add("a", {});
  task.state = State::stranded;
  EXPECT_FALSE(tasks.has_ended(task));
  tasks.last_receive.emplace();
  EXPECT_TRUE(tasks.has_ended(task));
}

using TrackerLock = OneTrial;

TEST_F(TrackerLock, LetsAHookCallTheTracker) {
  experiment.faults = {{.how = plan::Restart{}, .target = plan::CallPattern::parse("calendar")}};
  Tracker tracker(setup);
  tracker.on_restart = [&](const std::string& id) { tracker.exited(id, {.injected = true}); };
  tracker.start("a", {.group = history::Group::treatment});
  tracker.answered(tracker.begin({"calendar"}, {.verb = "POST", .write = true}).value().call, {});
  EXPECT_THAT(tracker.take_resends(), testing::ElementsAre("a"));
}

TEST_F(TrackerLock, KeepsACountExactAcrossThreads) {
  experiment.faults = {{.target = plan::CallPattern::parse("calendar")}};
  experiment.faults[0].count = 150;
  Tracker tracker(setup);
  tracker.start("a", {.group = history::Group::treatment});
  std::atomic<int> faulted = 0;
  const auto make_calls = [&] {
    for (int i = 0; i < 100; ++i) {
      const auto begun = tracker.begin({"calendar"}, {.key = "a"}).value();
      faulted += begun.action.forwards() ? 0 : 1;
      tracker.ended({.call = begun.call});
      tracker.forget(begun.call);
    }
  };
  std::thread other(make_calls);
  make_calls();
  other.join();
  EXPECT_EQ(faulted, 150);
}

}  // namespace
}  // namespace squall::tasks
