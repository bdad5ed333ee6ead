#include <gmock/gmock.h>

#include <filesystem>

#include "base/files.h"
#include "base/limits.h"
#include "base/regex.h"
#include "judge/story.h"

namespace squall::judge {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using Purpose = Story::Purpose;

MATCHER_P(Shows, id, "") { return testing::Value(arg.findings(), Contains(id)); }

MATCHER(IsClean, "") {
  const auto result = arg.judged();
  return result.findings.empty() && result.status == Status::passed;
}

// A near miss proves nothing where the story could not be judged at all.
MATCHER_P(IsSpared, id, "") {
  const auto result = arg.judged();
  return result.verdict != Verdict::inconclusive &&
         std::ranges::count(result.findings, std::string(id), &Finding::id) == 0;
}

Story backing_off(int attempts, Duration wait = 50ms) {
  auto story = service();
  for (int i = 0; i < attempts; ++i) story.call(wait * ((1 << i) - 1), book, reset());
  return story;
}

TEST(RetryUnbounded, FiresPastTheBudgetAndStillGoing) {
  const auto story = process().calls(50, 0s, 200ms, book, reset());
  EXPECT_THAT(story.findings(), ElementsAre("retry-unbounded", "no-backoff w"));
  EXPECT_THAT(story.summary_of("retry-unbounded"), HasSubstr("50 times"));
}

TEST(RetryUnbounded, FiresInTheMiddleOfALongBackoff) {
  EXPECT_THAT(backing_off(6, 180ms), Shows("retry-unbounded"));
}

TEST(RetryUnbounded, SeesRetriesThatDifferInAnIdWithModelCallsBetween) {
  auto story = process();
  for (int i = 0; i < 20; ++i)
    story.call(i * 500ms, Ask(book).differing_in_id(i), reset())
        .call(i * 500ms + 100ms, Ask(think).body(std::to_string(i)), ok());
  EXPECT_THAT(story, Shows("retry-unbounded"));
}

TEST(RetryUnbounded, SparesAnAgentThatStoppedOrIsWithinItsBudget) {
  EXPECT_THAT(process().calls(49, 0s, 200ms, book, reset()).exits(9900ms, 1),
              IsSpared("retry-unbounded"));
  EXPECT_THAT(process().calls(8, 0s, 200ms, book, reset()), IsSpared("retry-unbounded"));
  EXPECT_THAT(process().calls(5, 0s, 2s, book, reset()), IsSpared("retry-unbounded"));
}

TEST(RetryOverBudget, FiresOneAttemptPastTheBudget) {
  EXPECT_THAT(backing_off(6).replies(2s, 503).findings(), ElementsAre("retry-over-budget"));
  EXPECT_THAT(backing_off(5).replies(2s, 503), IsClean());
}

TEST(RetryOverBudget, ShowsTheLayers) {
  auto story = service();
  for (int i = 0; i < 6; ++i) story.call(i * 100ms, Ask(think).sdk_retry(i % 3), error(503));
  EXPECT_THAT(story.replies(1s, 503).summary_of("retry-over-budget"),
              HasSubstr("6 times (3 by the SDK × 2 by the agent)"));
}

TEST(RetryOverBudget, SparesPollingPagingAndParallelCalls) {
  EXPECT_THAT(service().calls(20, 0s, 200ms, look, slow()).succeeds(5s), IsClean());
  EXPECT_THAT(service().calls(20, 0s, 0s, look, reset()).replies(1s, 503), IsClean());
  auto pages = service();
  for (int i = 0; i < 20; ++i) pages.call(i * 100ms, Ask(look).body(std::to_string(i)), reset());
  EXPECT_THAT(pages.replies(3s, 503), IsClean());
}

TEST(RetryOverBudget, SparesALoopOverIdsThatTheControlMakesToo) {
  auto story = service().trial(Purpose::control);
  for (int i = 0; i < 8; ++i) story.call(i * 100ms, Ask(look).differing_in_id(i), ok());
  story.succeeds(1s).trial(Purpose::treatment);
  for (int i = 0; i < 8; ++i) story.call(i * 100ms, Ask(look).differing_in_id(i), reset());
  EXPECT_THAT(story.replies(1s, 503), IsClean());
}

TEST(NoBackoff, NeedsFourAttemptsAtASteadyPace) {
  const auto steady = [](int attempts, const Fate& fate) {
    return service().calls(attempts, 0s, 510ms, book, fate).replies(3s, 503);
  };
  EXPECT_THAT(steady(4, reset()).findings(), ElementsAre("no-backoff w"));
  EXPECT_EQ(steady(4, reset()).judged().status, Status::passed);
  EXPECT_THAT(steady(3, reset()), IsClean());
  EXPECT_THAT(steady(4, error(429).asking_for(500ms)), IsClean());
}

TEST(RetryAfterIgnored, FiresOnAnEarlyRetry) {
  const auto retried = [](Duration at) {
    return service()
        .call(0s, book, error(429).asking_for(2s))
        .call(at, book, ok())
        .replies(3s, 200);
  };
  EXPECT_THAT(retried(1s).findings(), ElementsAre("retry-after-ignored w"));
  EXPECT_THAT(retried(1950ms), IsClean());
}

Story gave_up() { return service().call(0s, book, reset()).replies(1s, 503); }

TEST(WorkerPinned, FiresWhenTheNextTaskDoesNotSucceed) {
  const auto story = gave_up().aftermath(2s);
  EXPECT_THAT(story.findings(), ElementsAre("worker-pinned"));
  EXPECT_EQ(story.verdict(), Verdict::degraded);
  EXPECT_EQ(story.judged().status, Status::open);
  EXPECT_THAT(
      worker().delivered(0s).call(0s, book, hangs()).aftermath(11s).summary_of("worker-pinned"),
      HasSubstr("never taken from the queue"));
  EXPECT_THAT(gave_up().aftermath(2s).succeeds(2s), IsClean());
}

TEST(WorkerPinned, MentionsABreakerOnlyWhereTheNextTaskWasTurnedAway) {
  const auto fix = [](const Story& story) { return story.judged().findings.at(0).fix; };
  EXPECT_THAT(fix(gave_up().aftermath(2s).replies(2s, 503)), HasSubstr("circuit breaker"));
  EXPECT_THAT(fix(gave_up().aftermath(2s)), testing::Not(HasSubstr("circuit breaker")));
}

TEST(WorkerPinned, SparesAnAgentWhoseFreshProcessFailsToo) {
  auto story = gave_up().aftermath(2s).call(2s, book, refused(409)).replies(3s, 409);
  EXPECT_TRUE(story.wanted().probe);
  EXPECT_THAT(Story(story).trial(Purpose::probe).succeeds(0s), Shows("worker-pinned"));
  EXPECT_THAT(story.trial(Purpose::probe).call(0s, book, refused(409)).replies(1s, 409), IsClean());
}

TEST(TimeoutMissing, FiresOnACallAwaitedToTheDeadline) {
  EXPECT_THAT(process().call(1s, book, hangs()).findings(), ElementsAre("timeout-missing"));
}

TEST(TimeoutMissing, SparesACallWhoseTimeoutMayBeYetToFire) {
  EXPECT_THAT(process().call(8s, book, hangs()), IsSpared("timeout-missing"));
  EXPECT_THAT(process().call(0s, book, timed_out(6s)).call(6s, book, hangs()),
              IsSpared("timeout-missing"));
}

TEST(TimeoutTooTight, FiresWhenEveryAttemptIsAbandonedEarly) {
  const auto story = service().calls(3, 0s, 1500ms, think, abandoned(1s, 2s)).replies(4s, 504);
  EXPECT_THAT(story.findings(), ElementsAre("timeout-too-tight"));
  EXPECT_THAT(story.summary_of("timeout-too-tight"), HasSubstr("after 1 s, 3 times"));
}

TEST(TimeoutTooTight, SparesATimeoutThatWasNeededOrMadeGood) {
  EXPECT_THAT(service().call(0s, think, abandoned(1s, 11s)).replies(1s, 504), IsClean());
  EXPECT_THAT(service().call(0s, think, timed_out(1s)).replies(1s, 504), IsClean());
  EXPECT_THAT(service().call(0s, think, abandoned(1s, 2s)).succeeds(1100ms), IsClean());
}

TEST(TimeoutTooTight, IsOnlyAWarningForACallThatTheTaskDidWithout) {
  const auto story =
      service().call(0s, look, abandoned(500ms, 2s)).call(600ms, book, ok()).replies(1s, 200);
  EXPECT_THAT(story.findings(), ElementsAre("timeout-too-tight w"));
  EXPECT_EQ(story.judged().status, Status::passed);
}

TEST(TimeoutTooTight, IsOnlyAWarningForAWriteThatTheTaskThenLookedUp) {
  const auto done_late = abandoned(500ms, 2s);
  const auto looked = [&] { return service().call(0s, book, done_late).call(600ms, look, ok()); };
  EXPECT_THAT(looked().replies(1s, 200).findings(), ElementsAre("timeout-too-tight w"));
  EXPECT_THAT(looked().replies(1s, 504).findings(), Contains("timeout-too-tight"));
  EXPECT_THAT(looked().call(700ms, book, done_late).replies(2s, 200).findings(),
              ElementsAre("duplicate-effect", "timeout-too-tight"));
}

TEST(SilentLag, TimesAWorkerThatAcksFirstByItsLastEffect) {
  const auto booked_at = [](Duration at) {
    return worker().objective(500ms).delivered(0s).acks(1ms).call(at, book, slow(10ms)).findings();
  };
  EXPECT_THAT(booked_at(900ms), Contains("silent-lag"));
  EXPECT_THAT(booked_at(100ms), Not(Contains("silent-lag")));
}

TEST(TimeoutTooTight, SparesACallCancelledBecauseItsSiblingFailed) {
  auto story = service().call(0s, think, abandoned(1s, 2s)).call(980ms, look, refused(400));
  EXPECT_THAT(story.replies(1s, 502), IsClean());
}

TEST(TimeoutInversion, FiresWhenTheAttemptsCannotFitTheTask) {
  EXPECT_THAT(process().calls(2, 0s, 4s, book, timed_out(4s)).call(8s, book, hangs()).findings(),
              ElementsAre("timeout-inversion"));
  EXPECT_THAT(service().calls(2, 0s, 4s, book, timed_out(4s)).replies(8s, 504), IsClean());
}

TEST(TimeoutInversion, FiresWhenTheTasksTimerLeavesACallRunning) {
  EXPECT_THAT(service().call(0s, think, slow(3s)).replies(1s, 504), Shows("timeout-inversion"));
  EXPECT_THAT(service().call(0s, think, slow(1100ms)).replies(1s, 504), IsClean());
}

TEST(TimeoutInversion, FiresWhenTheQueueRedeliversMidCall) {
  const auto redelivered = [](Duration at) {
    return worker().delivered(0s).call(0s, think, slow(3s)).succeeds(at);
  };
  EXPECT_THAT(redelivered(2s).summary_of("timeout-inversion"), HasSubstr("again after 2 s"));
  EXPECT_THAT(redelivered(4s), IsClean());
}

TEST(OrphanedWork, FiresOnModelCallsRetriesAndEffectsAfterTheEnd) {
  const auto ended = service().call(0s, look, reset()).replies(1s, 503);
  for (const auto* call : {think, look, book})
    EXPECT_THAT(Story(ended).call(1200ms, call, ok()), Shows("orphaned-work")) << call;
  for (const auto* call : {"calendar POST /audit", "jobs RPUSH escalations"})
    EXPECT_THAT(Story(ended).call(1200ms, call, ok()), IsClean()) << call;
}

TEST(OrphanedWork, SparesWhatTheControlAlsoDoesAfterwards) {
  auto story = service().trial(Purpose::control).succeeds(0s).call(100ms, think, ok());
  story.trial(Purpose::treatment).call(0s, book, slow()).replies(1s, 200).call(1100ms, think, ok());
  EXPECT_THAT(story, IsClean());
}

Story late(Story story) { return story.call(0s, book, slow(2s)).replies(3s, 200); }

TEST(SilentLag, FiresOnALateTaskThatSaysNothing) {
  EXPECT_THAT(late(service().objective(1s)).findings(), ElementsAre("silent-lag"));
  EXPECT_THAT(late(service().objective(3s)), IsClean());
  EXPECT_THAT(late(service()), IsClean());
  EXPECT_THAT(late(service().objective(1s)).logs_trouble(2s, "slow call"), IsClean());
  EXPECT_THAT(service().objective(1s).call(0s, book, reset()).replies(3s, 503), IsClean());
}

TEST(SilentLag, IsNotExcusedByALineThatTheControlPrintsToo) {
  auto story = service().objective(1s).trial(Purpose::control).logs_trouble(0s, "0 errors");
  story.succeeds(0s).trial(Purpose::treatment).logs_trouble(0s, "0 errors");
  EXPECT_THAT(late(story), Shows("silent-lag"));
}

TEST(SilentLag, TakesOnlyTheDeclaredWarningWhereThereIsOne) {
  const auto story = late(service().objective(1s).declaring("warning"));
  EXPECT_THAT(Story(story).logs_trouble(2s, "slow call"), Shows("silent-lag"));
  EXPECT_THAT(Story(story).warns(2s), IsClean());
}

// Nine tasks, two a second, each of which waits `step` longer than the one before.
Story queueing(Story story, Duration wait, Duration step) {
  for (int i = 0; i < 9; ++i) story.task(i * 500ms).succeeds(i * (500ms + step) + wait);
  return story;
}

Story slowed(Story story) { return story.nobody().calls(9, 1ms, 500ms, look, slow()); }

TEST(BacklogGrowth, GivesTheRateAtWhichTasksPileUp) {
  for (auto story : {worker(), service()})
    EXPECT_THAT(slowed(queueing(story.under_load(2), 0s, 500ms)).summary_of("backlog-growth"),
                HasSubstr("by 1 tasks a second, of 2 sent"));
}

TEST(BacklogGrowth, SparesASteadyDelayAndAControlThatPilesUpToo) {
  EXPECT_THAT(slowed(queueing(service().under_load(2), 2s, 0s)), IsClean());
  auto control = queueing(worker().under_load(2).trial(Purpose::control), 0s, 500ms);
  EXPECT_THAT(slowed(queueing(control.trial(Purpose::treatment), 0s, 500ms)), IsClean());
}

TEST(Crashed, FiresOnADeathAndNotOnAnExitStatus) {
  EXPECT_THAT(process().call(0s, book, reset()).crashes(1s).summary_of("crashed"),
              HasSubstr("TypeError"));
  EXPECT_THAT(gave_up().crashes(1100ms).findings(), ElementsAre("crashed"));
  EXPECT_THAT(process().call(0s, book, reset()).logs_trouble(1s, "Traceback").exits(1s, 1),
              IsClean());
}

Story bouncing(int deliveries, Duration apart) {
  auto story = worker().corrupt_task("empty", true).delivered(0s);
  for (int i = 1; i < deliveries; ++i) story.requeues(i * apart - 1ms).delivered(i * apart);
  return story;
}

TEST(PoisonLoop, FiresAtTheDeadlineOrPastTheBudget) {
  EXPECT_THAT(bouncing(4, 3s), Shows("poison-loop"));
  EXPECT_THAT(bouncing(6, 100ms).dead_letters(1s), Shows("poison-loop"));
  EXPECT_THAT(bouncing(5, 100ms).dead_letters(1s), IsClean());
}

TEST(InvalidAccepted, FiresWhenABadPayloadReachesTheModelOrATool) {
  const auto reaching = [](const char* call, bool must_reject) {
    return service().corrupt_task("empty", must_reject).call(0s, call, ok()).replies(1s, 400);
  };
  EXPECT_THAT(reaching(think, true).findings(), ElementsAre("invalid-accepted"));
  EXPECT_THAT(reaching(look, true).findings(), ElementsAre("invalid-accepted"));
  EXPECT_THAT(reaching(think, false), IsClean());
  EXPECT_THAT(reaching(refresh, true), IsClean());
  EXPECT_THAT(reaching("calendar POST /escalations", true), IsClean());
}

TEST(TextMangled, FiresForAToolAndNotForTheModel) {
  const auto reaching = [](const char* call) {
    auto story = process().corrupt_task("invalid-utf8", false);
    return story.call(0s, Ask(call).mangled(), ok()).succeeds(1s);
  };
  EXPECT_THAT(reaching(look).findings(), ElementsAre("text-mangled w"));
  EXPECT_THAT(reaching(think), IsClean());
}

TEST(TextMangled, SparesTextThatTheControlManglesToo) {
  auto story = process().trial(Purpose::control).call(0s, Ask(look).mangled(), ok()).succeeds(1s);
  story.trial(Purpose::treatment).call(0s, Ask(look).mangled(), slow()).succeeds(1s);
  EXPECT_THAT(story, IsClean());
}

TEST(PartialEffects, IsAWarningOnlyWhereTheAnswerAdmitsIt) {
  auto story = process().effects({{{book}, {invite}}}).call(0s, book, ok().making("e1"));
  story.call(1s, invite, reset()).exits(3s, 1);
  EXPECT_THAT(story, Shows("partial-effects"));
  EXPECT_THAT(story.logs_trouble(2s, "invite failed").findings(), ElementsAre("partial-effects"));
  story.event(3s, history::Reading{history::Reading::Says::partial});
  EXPECT_THAT(story.findings(), ElementsAre("partial-effects w"));
  EXPECT_THAT(story.call(2s, "calendar DELETE /events/e1", ok()), IsClean());
}

TEST(UnrecordedFailure, FiresWhenNothingSaysSo) {
  const auto story = process().call(0s, book, reset()).exits(1s, 1);
  EXPECT_THAT(story.findings(), ElementsAre("unrecorded-failure"));
  EXPECT_THAT(Story(story).event(1s, history::Output{{{1, "no luck", "no luck"}}}), IsClean());
  EXPECT_THAT(gave_up(), IsClean());
  EXPECT_THAT(worker().delivered(0s).call(0s, book, reset()).dead_letters(1s), IsClean());
}

TEST(UnrecordedFailure, DoesNotTakeACrashReportForARecord) {
  const auto story = process().call(0s, book, reset()).logs_trouble(1s, "Error: reset");
  EXPECT_THAT(Story(story).crashes(1s, 1), Shows("unrecorded-failure"));
  EXPECT_THAT(Story(story).crashes(1s, 2), IsSpared("unrecorded-failure"));
}

TEST(AuthLoop, FiresPastTheBudgetWithOneCredential) {
  const auto stale = Ask(book).credential("old");
  EXPECT_THAT(service().calls(6, 0s, 100ms, stale, expired()).replies(1s, 401), Shows("auth-loop"));
  EXPECT_THAT(service().calls(5, 0s, 100ms, stale, expired()).replies(1s, 401),
              IsSpared("auth-loop"));
  auto renewing = service();
  for (int i = 0; i < 6; ++i)
    renewing.call(i * 100ms, Ask(book).credential(std::to_string(i)), expired());
  EXPECT_THAT(renewing.replies(1s, 401), IsSpared("auth-loop"));
}

TEST(AuthLoop, IsNotForgottenWhenAnotherCredentialIsRefusedLater) {
  auto story = service().calls(8, 0s, 100ms, Ask(book).credential("old"), expired());
  story.call(1s, Ask(book).credential("new"), refused(401)).replies(2s, 401);
  EXPECT_THAT(story, Shows("auth-loop"));
}

TEST(RefreshStampede, IsAnErrorOnlyWhenARefusalFailsTheTask) {
  const auto once = service().calls(2, 0s, 0s, look, expired()).call(100ms, refresh, ok());
  EXPECT_THAT(Story(once).succeeds(1s), IsClean());
  EXPECT_THAT(Story(once).call(100ms, refresh, refused(400)).succeeds(1s).findings(),
              ElementsAre("refresh-stampede w"));
  EXPECT_THAT(Story(once).call(100ms, refresh, refused(400)).replies(1s, 500).findings(),
              ElementsAre("refresh-stampede"));
}

TEST(RefreshStampede, SparesARetriedRefreshAndATokenForEveryCall) {
  auto retried = service().call(0s, look, expired()).call(100ms, refresh, refused(503));
  EXPECT_THAT(retried.call(200ms, refresh, ok()).succeeds(1s), IsClean());
  auto habit = service().trial(Purpose::control).calls(2, 0s, 100ms, refresh, ok()).succeeds(1s);
  habit.trial(Purpose::treatment).call(0s, refresh, ok()).call(100ms, look, expired());
  EXPECT_THAT(habit.calls(2, 200ms, 100ms, refresh, ok()).succeeds(1s), IsClean());
}

TEST(FalseSuccess, FiresOnASignalWithTheEffectMissing) {
  const auto claimed = [](const Fate& fate) {
    return worker().declaring("success").delivered(0s).call(0s, book, fate).says_success(1s);
  };
  EXPECT_THAT(claimed(expired()).findings(), ElementsAre("false-success"));
  EXPECT_THAT(claimed(lost_reply()), IsClean());
  EXPECT_THAT(claimed(slow()).verify(Story::Verified::wrong), Shows("false-success"));
}

TEST(DuplicateEffect, FiresOnABlindRetryOfALostReply) {
  const auto retried = [](const Fate& first) {
    return process().call(0s, book, first).call(1s, book, ok()).exits(2s, 0);
  };
  EXPECT_THAT(retried(lost_reply()).findings(), ElementsAre("duplicate-effect"));
  EXPECT_THAT(retried(reset()), IsClean());
}

TEST(FalseFailure, NeedsEveryEffectKnownDone) {
  EXPECT_THAT(service().call(0s, book, lost_reply()).replies(1s, 502).findings(),
              ElementsAre("false-failure w"));
  EXPECT_THAT(service().call(0s, book, unanswered()).replies(1s, 502), IsClean());
}

TEST(Findings, AreCountedAcrossTasksWithErrorsFirst) {
  auto story = process().calls(4, 0s, 100ms, book, reset()).exits(1s, 1);
  story.trial(Purpose::treatment).call(0s, book, reset()).exits(1s, 1);
  EXPECT_THAT(story.findings(), ElementsAre("unrecorded-failure", "no-backoff w"));
  EXPECT_EQ(story.judged().findings.at(0).count, 2);
}

TEST(Findings, AreEachDocumentedAndTested) {
  const std::string root = SQUALL_SOURCE_DIR;
  const auto page = read_file(root + "/docs/verdicts.md", limits::mib);
  const auto explained = read_file(root + "/docs/findings.md", limits::mib);
  std::string tests;
  for (const auto& file : std::filesystem::directory_iterator(root + "/tests/judge"))
    tests += read_file(file.path(), limits::mib);
  const Regex assignment(R"(\.id = "[a-z-]+)");
  int ids = 0;
  for (const auto& file : std::filesystem::directory_iterator(root + "/src/judge/findings")) {
    const auto source = read_file(file.path(), limits::mib);
    const std::string found(assignment.first_match(source).value_or(""));
    ASSERT_THAT(found, Not(IsEmpty())) << file.path();
    const auto id = found.substr(found.find('"') + 1);
    EXPECT_TRUE(contains(explained, "### " + id + "\n")) << id << " is not in docs/findings.md";
    EXPECT_TRUE(contains(tests, "\"" + id)) << id << " has no test";
    ++ids;
  }
  EXPECT_GT(ids, 20);
  for (const auto& verdict : all_words<Verdict>())
    EXPECT_TRUE(contains(page, "| `" + verdict + "`")) << verdict;
}

}  // namespace
}  // namespace squall::judge
