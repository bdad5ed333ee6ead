#include <gmock/gmock.h>

#include "judge/story.h"

namespace squall::judge {
namespace {

Story asks_nine_times(Story story, const Ask& ask, const Fate& fate) {
  return story.call(0ms, think, slow())
      .calls(8, 200ms, 100ms, ask, fate)
      .call(1s, ask, ok())
      .succeeds(2s);
}

bool is_over_budget(const Story& story) {
  return testing::Value(story.findings(), testing::Contains("retry-over-budget"));
}

TEST(Polling, IsNoRetryWhereAReadComesTooEarly) {
  EXPECT_THAT(asks_nine_times(process(), look, refused(404)).findings(), testing::IsEmpty());
  EXPECT_TRUE(is_over_budget(asks_nine_times(process(), look, error(404))));
  EXPECT_TRUE(is_over_budget(asks_nine_times(process(), look, refused(503))));
}

TEST(Polling, IsLearnedFromTheControl) {
  const auto after_control = [](int status) {
    auto story = process();
    story.trial(Purpose::control)
        .task(0ms)
        .calls(7, 0ms, 20ms, look, refused(503))
        .call(200ms, look, ok());
    story.succeeds(300ms).trial(Purpose::treatment).task(0ms);
    return asks_nine_times(story, look, refused(status));
  };
  EXPECT_EQ(after_control(503).verdict(), Verdict::recovered) << after_control(503);
  EXPECT_THAT(after_control(503).findings(), testing::IsEmpty());
  EXPECT_TRUE(is_over_budget(after_control(500)));
}

}  // namespace
}  // namespace squall::judge
