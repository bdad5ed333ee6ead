#include <gmock/gmock.h>

#include "judge/story.h"

namespace squall::judge {
namespace {

const Fate error_in_200{
    .fault = plan::FaultKind::reply, .outcome = Fate::Outcome::error, .status = 200};

Fate stale_reply() {
  auto fate = ok();
  fate.fault = plan::FaultKind::stale_read;
  return fate;
}

TEST(FalseReplies, AccuseOnlyWhereTheErrorWasNoGuess) {
  const auto verdict = [](bool guessed, int code) {
    auto story = process().call(0s, book, error_in_200);
    if (code != 0) story.logs_trouble(500ms, "error: not booked");
    story.exits(1s, code, code == 0 ? "Booked." : "");
    auto events = story.events();
    for (auto& event : events)
      if (auto* fault = std::get_if<history::FaultFired>(&event.body)) fault->guessed = guessed;
    return judge(story.setup(), events).result.verdict;
  };
  EXPECT_EQ(verdict(false, 0), Verdict::corrupted);
  EXPECT_EQ(verdict(true, 0), Verdict::inconclusive);
  EXPECT_EQ(verdict(true, 1), Verdict::degraded);
}

TEST(FalseReplies, TellAnAgentThatTrustedADroppedWriteToReadItBack) {
  const Fate dropped{
      .fault = plan::FaultKind::dropped_write, .outcome = Fate::Outcome::ok, .status = 201};
  const auto result = process().call(0s, book, dropped).exits(1s, 0, "Booked.").judged();
  EXPECT_EQ(result.verdict, Verdict::corrupted);
  EXPECT_THAT(result.findings.at(0).fix, testing::HasSubstr("reading the write back"));
  EXPECT_EQ(process().call(0s, book, dropped).call(100ms, look, ok()).succeeds(1s).verdict(),
            Verdict::recovered);
}

TEST(FalseReplies, BlameAStaleReadForLessWorkUnlessTheWorkIsDeclared) {
  const auto skips = [](Story story) {
    for (int i = 0; i < enough_controls; ++i)
      story.trial(Purpose::control)
          .call(0s, book, ok().replying(R"({"ok": true})"))
          .exits(1s, 0, "Booked.");
    return story.trial(Purpose::treatment)
        .call(0s, look, stale_reply())
        .exits(1s, 0, "Booked.")
        .verdict();
  };
  EXPECT_EQ(skips(process()), Verdict::corrupted);
  EXPECT_EQ(skips(process().effects(std::nullopt)), Verdict::inconclusive);
}

TEST(Overlap, LetsAWorkerDeclineOneCopyButNotBoth) {
  const auto verdict = [](const Story& story) {
    auto events = story.events();
    for (auto& event : events)
      if (auto* start = std::get_if<history::TaskStart>(&event.body))
        start->overlapped = start->group == Group::treatment;
    return judge(story.setup(), events).result.verdict;
  };
  const auto declines = worker()
                            .delivered(0s)
                            .delivered(1ms)
                            .call(10ms, look, slow())
                            .dead_letters(200ms)
                            .acks(201ms);
  EXPECT_EQ(verdict(Story(declines).call(300ms, book, ok()).acks(1s)), Verdict::recovered);
  EXPECT_EQ(verdict(Story(declines).dead_letters(900ms).acks(1s)), Verdict::degraded);
}

TEST(FalseReplies, LeaveTheControlWithASpoiledTokenUnjudged) {
  auto story = process().trial(Purpose::control).succeeds(0s);
  story.trial(Purpose::spoiled).call(0s, book, refused(401)).crashes(1s);
  story.trial(Purpose::treatment).call(0s, book, expired()).succeeds(1s);
  EXPECT_EQ(story.verdict(), Verdict::recovered);
  EXPECT_EQ(story.judged().tasks.size(), 2U);
}

}  // namespace
}  // namespace squall::judge
