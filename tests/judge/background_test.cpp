#include <gmock/gmock.h>

#include "judge/story.h"

namespace squall::judge {
namespace {

using history::Background;
using Says = infer::Reading::Says;

Story acknowledged() { return service().replies(0s, 200); }

TEST(BackgroundWork, EndsAsItsCallsAndItsLogSay) {
  const auto ended = [](const Fate& fate, std::optional<Says> says) {
    return acknowledged().call(1s, book, fate).event(2s, Background{true, says, "so"}).verdict();
  };
  EXPECT_EQ(ended(slow(), Says::success), Verdict::recovered);
  EXPECT_EQ(ended(reset(), Says::failure), Verdict::degraded);
  EXPECT_EQ(ended(reset(), Says::unclear), Verdict::inconclusive);
  EXPECT_EQ(ended(reset(), std::nullopt), Verdict::lost);
}

TEST(BackgroundWork, IsNotLostIfOnlyACallThatIsNoEffectFailed) {
  auto story = acknowledged().call(1s, book, ok()).call(2s, invite, reset());
  EXPECT_EQ(story.event(3s, Background{true}).verdict(), Verdict::recovered) << story;
}

TEST(BackgroundWork, IsHungWhileItGoesOn) {
  auto story = acknowledged().call(1s, book, hangs()).event(10s, Background{});
  EXPECT_EQ(story.verdict(), Verdict::hung);
}

TEST(BackgroundWork, IsLostInACrashWhateverTheReportSays) {
  auto story = acknowledged().call(1s, book, reset()).crashes(2s);
  EXPECT_EQ(story.event(3s, Background{true, Says::failure}).verdict(), Verdict::lost);
}

TEST(Hung, SaysWhenTheTaskEndedIfItWasWatchedForLonger) {
  auto story = process().calls(4, 0s, 3s, book, reset());
  auto events = story.events();
  for (auto& event : events)
    if (auto* close = std::get_if<history::TaskClose>(&event.body); close && !close->settled)
      close->ended_late = 14s;
  const auto result = report::in_words(judge(story.setup(), events));
  EXPECT_EQ(result.verdict, Verdict::hung);
  EXPECT_THAT(result.reason, testing::HasSubstr("ended after 14 s when watched for longer"));
}

}  // namespace
}  // namespace squall::judge
