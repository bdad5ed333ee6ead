#include <gmock/gmock.h>

#include <set>

#include "faults/kind.h"

// What the table asks of every kind.
namespace squall::faults {
namespace {

TEST(Kinds, HaveOneWordEach) { EXPECT_EQ(all_kinds().size(), all_words<plan::FaultKind>().size()); }

TEST(Kinds, SayWhatTheyDoAndWhyTheGatewayRefusesThem) {
  for (auto& fault : all_kinds()) {
    SCOPED_TRACE(word(fault.kind()));
    const auto kind = kind_of(fault);
    const bool on_calls = kind.targets != Definition::Targets::task;
    const bool on_task = kind.targets != Definition::Targets::calls;
    EXPECT_NE(kind.description, "");
    EXPECT_EQ(!kind.effect.empty(), on_calls);
    EXPECT_EQ(!kind.effect_on_task.empty(), on_task);
    EXPECT_EQ(!kind.risk.on_live_tasks.empty(), on_task);
    EXPECT_EQ(!kind.risk.on_shared_queues.empty(), on_task);
  }
}

TEST(Kinds, GiveEachProbeAColumnOfItsOwnAndOnlyFollowProbesThatExist) {
  std::set<int> columns;
  std::set<std::string_view> names{""};
  std::set<std::string_view> followed;
  for (auto& fault : all_kinds()) {
    for (const auto& probe : kind_of(fault).probes) {
      EXPECT_TRUE(columns.insert(probe.column).second) << probe.name;
      EXPECT_EQ(probe.how.index(), fault.how.index()) << probe.name;
      names.insert(probe.name);
      followed.insert(probe.follows);
    }
  }
  EXPECT_THAT(followed, testing::IsSubsetOf(names));
}

}  // namespace
}  // namespace squall::faults
