#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "judge/story.h"

namespace squall::judge {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// The control does its task twice, and the treated task then gives up.
Story after_two_good_tasks(Story story) {
  story.trial(Purpose::control).succeeds(0s).aftermath(1s).succeeds(1s);
  story.trial(Purpose::treatment).call(0s, think, ok()).call(1s, book, reset());
  const bool is_service = story.setup().shape == plan::Shape::service;
  return is_service ? story.replies(2s, 503, "gave up") : story.exits(2s, 1, "gave up");
}

Story refused_by_model() {
  return after_two_good_tasks(service())
      .aftermath(3s)
      .call(3s, think, refused(400))
      .replies(4s, 502);
}

TEST(LastingDamage, FiresWhereARestartDoesNotHelp) {
  auto story = refused_by_model();
  EXPECT_TRUE(story.wanted().probe);
  EXPECT_THAT(Story(story).trial(Purpose::probe).succeeds(0s).findings(),
              ElementsAre("worker-pinned"));
  story.trial(Purpose::probe).call(0s, think, refused(400)).replies(1s, 502);
  EXPECT_THAT(story.findings(), ElementsAre("lasting-damage"));
  EXPECT_THAT(story.summary_of("lasting-damage"), HasSubstr("model POST /chat now fails with 400"));
  EXPECT_EQ(story.judged().status, Status::open);
}

TEST(LastingDamage, NeedsNoProbeForAProcess) {
  const auto story = after_two_good_tasks(process()).aftermath(3s).exits(4s, 1, "locked");
  EXPECT_FALSE(story.wanted().probe);
  EXPECT_THAT(story.findings(), testing::Contains("lasting-damage"));
}

TEST(LastingDamage, FiresOnAnAgentThatNowOnlySaysThatItWorks) {
  EXPECT_THAT(after_two_good_tasks(process())
                  .aftermath(3s)
                  .exits(4s, 0, "Booked.")
                  .summary_of("lasting-damage"),
              HasSubstr("claimed success without calendar POST /events"));
}

TEST(LastingDamage, FiresWhereAnUnreadableAnswerFollowsARefusedCall) {
  auto story = after_two_good_tasks(process().effects(std::vector<history::EffectSetup>{}));
  story.aftermath(3s).call(3s, think, refused(400)).exits(4s, 0, "Leider nicht.");
  EXPECT_THAT(story.findings(), testing::Contains("lasting-damage"));
}

TEST(LastingDamage, SparesABreakerThatClosesAgain) {
  auto story = refused_by_model();
  EXPECT_TRUE(story.wanted().aftermath);
  story.aftermath(6s).succeeds(6s);
  EXPECT_FALSE(story.wanted().aftermath);
  EXPECT_THAT(story.findings(), IsEmpty());
}

TEST(LastingDamage, SparesAnAgentThatCannotDoItsTaskTwice) {
  auto story = service().trial(Purpose::control).succeeds(0s).aftermath(1s).replies(1s, 409);
  story.trial(Purpose::treatment).call(0s, book, error(503)).call(1s, book, ok()).replies(2s, 200);
  const auto turned_down = Story(story).aftermath(3s).replies(3s, 409);
  EXPECT_FALSE(turned_down.wanted().aftermath);
  EXPECT_EQ(turned_down.judged().status, Status::passed);
  EXPECT_THAT(turned_down.judged().notes, ElementsAre(HasSubstr("not looked for")));
  EXPECT_THAT(story.aftermath(3s).findings(), ElementsAre("worker-pinned"));
}

TEST(LastingDamage, SparesAnAgentWhoseUpstreamIsDownOrHasRunOut) {
  for (const int status : {409, 429, 503}) {
    auto story = after_two_good_tasks(process()).aftermath(3s);
    story.call(3s, book, refused(status)).exits(4s, 1, "gave up");
    EXPECT_THAT(story.findings(), testing::Not(testing::Contains("lasting-damage"))) << status;
  }
}

TEST(LastingDamage, FiresWhereTheTreatedTaskLeftSomethingAtTheUpstream) {
  auto story = process().trial(Purpose::control).succeeds(0s).aftermath(1s).succeeds(1s);
  story.trial(Purpose::treatment).call(0s, "calendar POST /holds", ok()).call(1s, book, reset());
  story.exits(2s, 1, "gave up").aftermath(3s).call(3s, book, refused(409)).exits(4s, 1, "gave up");
  EXPECT_THAT(story.findings(), testing::Contains("lasting-damage"));
}

TEST(AftermathTask, FollowsOnlyTheFirstControlThatWorks) {
  auto story = process().trial(Purpose::control).succeeds(0s);
  EXPECT_TRUE(story.wanted().aftermath);
  EXPECT_FALSE(story.aftermath(1s).succeeds(1s).wanted().aftermath);
  EXPECT_FALSE(story.trial(Purpose::control).succeeds(0s).wanted().aftermath);
  EXPECT_FALSE(process().trial(Purpose::control).exits(1s, 1).wanted().aftermath);
}

}  // namespace
}  // namespace squall::judge
