#include "history/signals.h"

#include <gtest/gtest.h>

namespace squall::history {
namespace {

TEST(Claim, IsFoundThroughColours) {
  const plan::Task task{.success = {.output = Regex("^sent")}};
  EXPECT_EQ(SignalFinder(task).claim_in("\x1b[32msent\x1b[0m"), SignalFinder::Kind::success);
  EXPECT_EQ(SignalFinder(task).claim_in("\x1b[31mnot\x1b[0m sent"), std::nullopt);
}

}  // namespace
}  // namespace squall::history
