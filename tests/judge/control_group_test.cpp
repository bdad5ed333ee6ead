#include "judge/control_group.h"

#include <gmock/gmock.h>

namespace squall::judge {
namespace {

// A letter for each task, in order: `.` recovered, `f` failed honestly, `C` corrupted.
ControlGroup control_group(std::string_view tasks) {
  ControlGroup group;
  for (const char task : tasks)
    group.add(task == '.'   ? plan::Verdict::recovered
              : task == 'f' ? plan::Verdict::degraded
                            : plan::Verdict::corrupted);
  return group;
}

TEST(ControlGroup, IsSurelyFailingWhenMostFailManyGoBadOrItTurns) {
  using testing::HasSubstr;
  using testing::Optional;
  EXPECT_THAT(control_group("fff").surely_failing(), Optional(HasSubstr("3 of 3 control tasks")));
  EXPECT_THAT(control_group("C.C..C").surely_failing(), Optional(HasSubstr("corrupted")));
  EXPECT_THAT(control_group("....................fffff").surely_failing(),
              Optional(HasSubstr("5 of the last 5 control tasks failed, against 0 of the 20")));
}

TEST(ControlGroup, MayHaveTheFailuresThatRealTrafficHas) {
  for (const auto* tasks : {"", "f.", "f..f..f.f...f..f..ff..f", "C..................C...."})
    EXPECT_FALSE(control_group(tasks).failing()) << tasks;
}

TEST(ControlGroup, KeepsARunFromPassingOnLessThanItTakesToAbort) {
  for (const auto* tasks : {"f", "ff", "f.f.f"}) {
    EXPECT_FALSE(control_group(tasks).surely_failing()) << tasks;
    EXPECT_TRUE(control_group(tasks).failing()) << tasks;
  }
}

}  // namespace
}  // namespace squall::judge
