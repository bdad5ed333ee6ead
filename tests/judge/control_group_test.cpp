#include "judge/control_group.h"

#include <gmock/gmock.h>

#include "report/reasons.h"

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
  const auto why = [](std::string_view tasks) {
    const auto reason = control_group(tasks).surely_failing();
    return reason ? report::wording({}, *reason).reason : "";
  };
  EXPECT_THAT(why("fff"), HasSubstr("3 of 3 control tasks"));
  EXPECT_THAT(why("C.C..C"), HasSubstr("corrupted"));
  EXPECT_THAT(why("....................fffff"),
              HasSubstr("5 of the last 5 control tasks failed, against 0 of the 20"));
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
