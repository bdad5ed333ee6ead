#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "base/text.h"
#include "fleet/simulation.h"

namespace squall::fleet {
namespace {

using plan::Verdict;
using testing::HasSubstr;
using Nodes = std::vector<Simulation::Node>;

const plan::BlastRadius roomy{
    .max_tasks = 5, .duration = 10min, .max_concurrent = 5, .percent = 100};

int between(int low, int high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

Nodes skewed(int count) {
  Nodes nodes(static_cast<std::size_t>(count));
  for (auto& node : nodes)
    node = {between(-1000, 1000) * 1h, 1 + between(-90, 90) * 1e-6, between(1, 20) * 1ms};
  return nodes;
}

std::size_t any_of(const Simulation& fleet) {
  return static_cast<std::size_t>(between(0, static_cast<int>(fleet.nodes.size()) - 1));
}

TEST(Fleet, TreatsAndJudgesATaskAsOneWhateverTheClocks) {
  EXPECT_TRUE(rc::check([] {
    const int failures = between(1, 3);
    const bool succeeds = between(0, 1) == 1;
    Simulation fleet(roomy, skewed(3), {.count = failures});
    auto entry = fleet.enter(any_of(fleet), "task-1");
    for (int i = 0; i < failures; ++i) RC_ASSERT(fleet.write(any_of(fleet), "task-1"));
    RC_ASSERT(!fleet.write(any_of(fleet), "task-1"));
    // With no time between them, a claim of failure could seem to come before the write.
    Simulation::reply(entry, succeeds ? 200 : 500);
    const auto result = fleet.judged();
    RC_ASSERT(result.tasks.size() == 1U);
    RC_ASSERT(result.faults_fired == failures);
    RC_ASSERT(result.tasks[0].calls == failures + 1);
    RC_ASSERT(result.verdict == (succeeds ? Verdict::recovered : Verdict::degraded));
    RC_ASSERT(result.status == judge::Status::passed);
  }));
}

TEST(Fleet, SeesADoubleWriteThatNoReplicaSeesAlone) {
  Simulation fleet(roomy, Nodes(3), {.count = 1});
  auto entry = fleet.enter(0, "task-1");
  for (const std::size_t node : {0, 1, 2}) fleet.write(node, "task-1");
  Simulation::reply(entry, 200);
  EXPECT_EQ(fleet.judged().findings.at(0).id, "duplicate-effect");
}

TEST(Fleet, KnowsAKeyInACommandAtAReplicaThatWasToldOnlyItsDigest) {
  Simulation fleet(roomy, Nodes(2), {.count = 1});
  const auto entry = fleet.enter(0, "ann@example.com");
  fleet.pass(100ms);
  const auto is_followed = [&](const std::string& body) {
    protocols::Request request{.verb = "RPUSH", .path = "done", .body = "done\n" + body};
    return fleet.nodes[1].member->begin_command({.name = "jobs"}, request).has_value();
  };
  EXPECT_TRUE(is_followed("booked for ann@example.com."));
  EXPECT_FALSE(is_followed("booked for joann@example.com."));
  EXPECT_FALSE(is_followed("booked for bob@example.com."));
  EXPECT_EQ(fleet.transcript.find("ann@"), std::string::npos);
}

TEST(Fleet, KeepsToOneBudget) {
  Simulation fleet({.max_tasks = 5, .duration = 10min, .max_concurrent = 2, .percent = 100},
                   Nodes(4));
  int faulted = 0;
  for (int round = 0; round < 6; ++round) {
    std::deque<std::optional<tasks::CallHandle>> entries;
    int together = 0;
    for (std::size_t node = 0; node < 4; ++node) {
      const auto key = "task-" + std::to_string(round) + "-" + std::to_string(node);
      entries.push_back(fleet.enter(node, key));
      together += fleet.write((node + 1) % 4, key) ? 1 : 0;
    }
    EXPECT_LE(together, 2);
    faulted += together;
    for (auto& entry : entries) Simulation::reply(entry, 500);
    fleet.pass(1s);
  }
  EXPECT_EQ(faulted, 5);
  EXPECT_THAT(fleet.progress.stop.value().reason, HasSubstr("max_tasks"));
}

TEST(Fleet, LeavesOutATaskThatAnotherReplicaHasLetPass) {
  Simulation fleet({.max_tasks = 5, .duration = 10min, .percent = 100}, Nodes(2));
  auto first = fleet.enter(0, "task-1");
  fleet.pass(10ms);
  EXPECT_FALSE(fleet.write(0, "task-2"));
  Simulation::reply(first, 500);
  fleet.pass(1s);
  EXPECT_FALSE(fleet.write(1, "task-2"));
  fleet.pass(10ms);
  EXPECT_TRUE(fleet.write(1, "task-3"));
  fleet.pass(10ms);
  EXPECT_EQ(fleet.progress.treated, 2);
}

TEST(Fleet, NeverKeepsAnUntreatedCallWaiting) {
  Simulation fleet({.max_tasks = 1, .duration = 10min, .percent = 100}, Nodes(2));
  const auto entry = fleet.enter(0, "task-1");
  fleet.leader_paused = true;
  const auto before = fleet.now;
  for (const std::size_t node : {0, 1}) EXPECT_FALSE(fleet.write(node, "task-2"));
  EXPECT_EQ(fleet.now, before);
}

TEST(Fleet, IgnoresATallyThatDoesNotFitTheFaults) {
  Simulation fleet(roomy, Nodes(2), {.count = 1});
  auto entry = fleet.enter(0, "task-1");
  fleet.pass(50ms);
  fleet.nodes[1].paused = true;
  EXPECT_TRUE(fleet.write(0, "task-1"));
  fleet.pass(50ms);
  for (auto& [due, text] : fleet.nodes[1].orders) {
    auto order = order_from(text);
    order.tally.faults.clear();
    text = to_json(order);
  }
  fleet.nodes[1].paused = false;
  EXPECT_TRUE(fleet.write(1, "task-1"));
  Simulation::reply(entry, 500);
  EXPECT_EQ(fleet.judged().faults_fired, 2);
}

TEST(Fleet, TakesSilenceForAGapAndNotForAMissingWrite) {
  for (const bool silent : {true, false}) {
    Simulation fleet(roomy, Nodes(2), {.count = 1});
    auto entry = fleet.enter(0, "task-1");
    EXPECT_TRUE(fleet.write(0, "task-1"));
    fleet.nodes[1].paused = silent;
    Simulation::reply(entry, 200);
    fleet.pass(limits::fleet_silence);
    const auto result = fleet.judged();
    EXPECT_EQ(result.verdict == Verdict::inconclusive, silent) << result.reason;
    EXPECT_EQ(result.findings.empty(), silent);
    EXPECT_EQ(contains(result.stopped_by, "the replica r1 fell silent"), silent);
  }
}

TEST(Fleet, KeepsTheVerdictOfATaskThatClosedBeforeTheLoss) {
  Simulation fleet(roomy, Nodes(2));
  auto entry = fleet.enter(0, "task-1");
  fleet.write(1, "task-1");
  Simulation::reply(entry, 500);
  fleet.pass(1s);
  fleet.leader.cut_off("the database was lost");
  const auto result = fleet.judged();
  EXPECT_EQ(result.tasks.at(0).verdict, Verdict::degraded);
  EXPECT_EQ(result.verdict, Verdict::inconclusive);
}

TEST(Fleet, StopsFaultingWhenTheLeaseEnds) {
  Simulation fleet(roomy, Nodes(1));
  const auto entry = fleet.enter(0, "task-1");
  fleet.leader_paused = true;
  EXPECT_TRUE(fleet.write(0, "task-1"));
  fleet.pass(limits::fleet_lease);
  EXPECT_FALSE(fleet.write(0, "task-1"));
  EXPECT_TRUE(fleet.nodes[0].member->lapsed());
}

TEST(Fleet, TakesNoLeaseFromOrdersThatWaited) {
  Simulation fleet(roomy, Nodes(1));
  const auto entry = fleet.enter(0, "task-1");
  fleet.nodes[0].paused = true;
  fleet.pass(400ms);
  fleet.leader_paused = true;
  fleet.pass(2s);
  fleet.nodes[0].paused = false;
  fleet.pass(limits::fleet_lease - 2s);
  EXPECT_TRUE(fleet.nodes[0].member->lapsed());
}

TEST(Fleet, GoesOnWithoutAReplicaThatSaysGoodbye) {
  Simulation fleet(roomy, Nodes(2));
  auto first = fleet.enter(0, "task-1");
  fleet.nodes[1].member->become(MemberMessage::State::leaving);
  EXPECT_FALSE(fleet.write(1, "task-1"));
  Simulation::reply(first, 200);
  fleet.nodes[1].member->become(MemberMessage::State::left);
  fleet.pass(1s);
  auto second = fleet.enter(0, "task-2");
  EXPECT_TRUE(fleet.write(0, "task-2"));
  Simulation::reply(second, 500);
  const auto result = fleet.judged();
  EXPECT_THAT(result.tasks.at(0).reason, HasSubstr("r1 shut down"));
  EXPECT_EQ(result.verdict, Verdict::degraded);
}

TEST(Fleet, SendsNoCredentialThroughTheDatabase) {
  Simulation fleet(roomy, Nodes(2), {.how = plan::Credential{}});
  const auto entry = fleet.enter(0, "task-1");
  EXPECT_TRUE(fleet.write(0, "task-1"));
  EXPECT_TRUE(fleet.write(1, "task-1"));
  EXPECT_THAT(fleet.transcript, HasSubstr(R"("refused_credential":")"));
  EXPECT_THAT(fleet.transcript, testing::Not(HasSubstr("hunter2")));
}

}  // namespace
}  // namespace squall::fleet
