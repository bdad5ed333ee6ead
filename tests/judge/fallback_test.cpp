#include <gmock/gmock.h>

#include "judge/story.h"

namespace squall::judge {
namespace {

using testing::Contains;
using testing::Not;

constexpr const char* ask_backup = "model-2 POST /chat";

Story with_backup() { return process().depending_on("model-2", "openai"); }

Story gives_up_on(const Fate& fate) {
  return with_backup().call(0s, think, fate).exits(4s, 1, "gave up");
}

Story& turns_to_backup(Story& story) {
  return story.call(0s, think, error(503))
      .call(1s, ask_backup, ok())
      .call(2s, book, ok())
      .exits(3s, 0, "Booked.");
}

TEST(FallbackUnused, AccusesAnAgentWhoseBackupNeverGotItsTurn) {
  auto story = gives_up_on(timed_out(3s));
  EXPECT_EQ(story.wanted().fallback_for, "model");
  EXPECT_THAT(story.findings(), Not(Contains("fallback-unused")));
  turns_to_backup(story.trial(Purpose::fallback));
  EXPECT_THAT(story.findings(), Contains("fallback-unused"));
  EXPECT_EQ(story.verdict(), Verdict::degraded);
  EXPECT_EQ(story.judged().tasks.size(), 2U);
}

TEST(FallbackUnused, SparesAnAgentThatHasNoFallback) {
  auto story = gives_up_on(timed_out(3s));
  story.trial(Purpose::fallback).call(0s, think, error(503)).exits(1s, 1, "gave up");
  EXPECT_THAT(story.findings(), Not(Contains("fallback-unused")));
  EXPECT_EQ(process().call(0s, think, reset()).exits(1s, 1).wanted().fallback_for, "");
}

TEST(FallbackUnused, SparesAnAgentThatTriedItOrHadNoReasonTo) {
  auto tried = with_backup().call(0s, think, reset()).call(1s, ask_backup, refused(500));
  for (auto story : {tried.exits(2s, 1, "gave up"), gives_up_on(expired())}) {
    EXPECT_EQ(story.wanted().fallback_for, "");
    EXPECT_THAT(turns_to_backup(story.trial(Purpose::fallback)).findings(),
                Not(Contains("fallback-unused")));
  }
}

TEST(FallbackUnused, DoesNotAskForAnUnansweredWriteToBeSentElsewhere) {
  const auto story =
      process().depending_on("spare", "http").call(0s, book, timed_out(3s)).exits(4s, 1, "no");
  EXPECT_EQ(story.wanted().fallback_for, "");
}

TEST(Backup, ThatAnswersInPlaceOfTheModelIsARecovery) {
  auto story = with_backup().effects(std::vector<history::EffectSetup>{});
  story.call(0s, think, timed_out(3s)).call(3s, ask_backup, ok()).exits(4s, 0, "A summary.");
  EXPECT_EQ(story.verdict(), Verdict::recovered) << story;
}

}  // namespace
}  // namespace squall::judge
