#include "tasks/message_state.h"

#include <gmock/gmock.h>

namespace squall::tasks {
namespace {

class Copies : public testing::Test {
 protected:
  using Step = history::QueueStep::Kind;

  protocols::Message message(const std::string& id = "") const {
    return {"q", id, "bytes", &carrier};
  }
  void deliver(const std::string& id, const protocols::QueueCommand& receive = {.acks = true}) {
    state.take(message(id), receive);
    state.apply({Step::delivery, awaits_ack(receive, message(id))});
  }
  void settle(const std::string& id) {
    auto* copy = state.delivery(message(id));
    ASSERT_NE(copy, nullptr);
    state.settle(*copy, "");
  }
  std::vector<std::string> leftovers() {
    std::vector<std::string> found;
    for (const auto& copy : state.take_leftovers())
      found.push_back(copy.message.queue + "|" + copy.message.id + "|" + copy.group);
    return found;
  }

  protocols::Carrier carrier;
  MessageState state;
};

TEST_F(Copies, AreCountedWhereDeliveriesHaveNames) {
  carrier.names_deliveries = true;
  state.put({message()});
  state.put({message()});
  deliver("1");
  EXPECT_TRUE(state.queued());
  deliver("2");
  EXPECT_FALSE(state.queued());
  settle("2");
  EXPECT_TRUE(state.unacked());
  settle("1");
  EXPECT_FALSE(state.unacked());
  EXPECT_THAT(leftovers(), testing::IsEmpty());
}

// A worker that crashed may drop its list of unfinished work without acknowledging any of it.
TEST_F(Copies, GiveWayToTheLatestStepWhereDeliveriesHaveNoNames) {
  state.put({message()});
  deliver("", {.moves_to = "working"});
  state.put({message()});
  state.apply({Step::requeue});
  EXPECT_TRUE(state.queued());
  deliver("", {.moves_to = "working"});
  EXPECT_FALSE(state.queued());
  EXPECT_TRUE(state.unacked());
  state.apply({Step::ack});
  EXPECT_FALSE(state.unacked());
  EXPECT_THAT(leftovers(), testing::ElementsAre("working||", "working||"));
}

TEST_F(Copies, LeaveAListAtAPopButAreStillRecognised) {
  state.put({message()});
  deliver("", {});
  EXPECT_FALSE(state.unacked());
  EXPECT_FALSE(state.has_copy(message()));
  EXPECT_TRUE(state.was_taken("bytes"));
}

TEST_F(Copies, StayInAStreamUnderTheirIdAndGroup) {
  state.put({message(), true});
  state.put({message("1-0"), true});
  deliver("1-0", {.stream = true, .group = "g"});
  deliver("1-0", {.stream = true});
  settle("1-0");
  state.put({message(), true});
  EXPECT_THAT(leftovers(), testing::ElementsAre("q|1-0|g", "q||"));
}

TEST_F(Copies, OfAKeptJobOutliveItsEndAndBlockTheSameId) {
  carrier = {.names_deliveries = true, .keeps_jobs = true};
  state.put({message()});
  EXPECT_TRUE(state.name_waiting("7"));
  deliver("7");
  settle("7");
  state.put({message()});
  EXPECT_FALSE(state.name_waiting("7"));
  EXPECT_FALSE(state.queued());
  EXPECT_THAT(leftovers(), testing::ElementsAre("q|7|"));
}

TEST_F(Copies, ThatWerePushedToAWorkerCannotBeClearedAway) {
  for (const bool pushes : {true, false}) {
    state = {};
    carrier = {.names_deliveries = true, .pushes = pushes};
    deliver("1");
    EXPECT_EQ(leftovers().size(), 1);
    EXPECT_EQ(leftovers().size(), pushes ? 1 : 0);
  }
}

}  // namespace
}  // namespace squall::tasks
