#include "report/remarks.h"

#include <gmock/gmock.h>

namespace squall::report {
namespace {

std::string remarked(judge::TaskResult control, const judge::TaskResult& treated) {
  control.group = judge::Group::control;
  std::string text;
  for (const auto& remark : remarks({.tasks = {control, treated}}))
    text += remark.label + ": " + remark.text;
  return text;
}

TEST(Remarks, SetTokensAgainstTheControls) {
  EXPECT_EQ(remarked({.tokens = 100}, {.tokens = 450}),
            "Tokens: 450 a treated task, against 100 in the control (4.5 ×)");
  EXPECT_EQ(remarked({.tokens = 100}, {.tokens = 40, .uncounted = 1}),
            "Tokens: at least 40 a treated task, against 100 in the control");
  EXPECT_EQ(remarked({.uncounted = 1}, {.uncounted = 1}), "");
}

TEST(Remarks, CountCallsThatWereNotUnderstood) {
  EXPECT_THAT(remarked({.not_understood = 1}, {.not_understood = 2}),
              testing::StartsWith("Unread: 3 calls"));
}

}  // namespace
}  // namespace squall::report
