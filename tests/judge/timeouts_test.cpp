#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "judge/story.h"

namespace squall::judge {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TimeoutMap map_of(std::initializer_list<Story> stories) {
  RunResult run;
  for (const auto& story : stories) run.experiments.push_back(story.judged());
  // The map of a stored run is drawn from its JSON.
  return timeout_map(result_from_json(to_json(run))).value_or(TimeoutMap{});
}

Story three_errors(const Ask& ask) {
  return process()
      .call(0ms, ask, error(503))
      .call(510ms, ask, error(503))
      .call(1520ms, ask, error(503))
      .exits(1600ms, 1, "gave up");
}

TEST(TimeoutMap, MeasuresAnAgentThatGivesUpInTime) {
  const auto map = map_of({process()
                               .call(100ms, book, timed_out(2s))
                               .call(2200ms, book, timed_out(2s))
                               .call(4400ms, book, timed_out(2s))
                               .exits(6500ms, 1, "gave up")});
  const auto& row = map.dependencies.at(0);
  EXPECT_EQ(row.dependency, "calendar");
  EXPECT_EQ(row.timeout, 2s);
  EXPECT_EQ(row.attempts, 3);
  EXPECT_THAT(row.backoff, ElementsAre(100ms, 200ms));
  EXPECT_EQ(row.worst_case, 6300ms);
  EXPECT_FALSE(row.timeout_at_least || row.attempts_at_least || row.worst_case_at_least);
  EXPECT_THAT(map.contradictions, IsEmpty());
}

TEST(TimeoutMap, MultipliesTheTimeoutByTheAttemptsThatErrorsShowed) {
  const auto held = process().call(0ms, think, timed_out(6s)).call(6500ms, think, hangs());
  const auto map = map_of({held, three_errors(think)});
  EXPECT_EQ(map.dependencies.at(0).worst_case, 19500ms);
  EXPECT_FALSE(map.dependencies.at(0).worst_case_at_least);
  EXPECT_THAT(map.contradictions,
              ElementsAre("3 attempts × 6 s at model cannot fit in the task's 10 s."));
  EXPECT_THAT(map_of({held}).contradictions,
              ElementsAre("At least 2 attempts × 6 s at model cannot fit in the task's 10 s."));
}

TEST(TimeoutMap, DoesNotMultiplyATimeoutThatIsNotRetried) {
  const auto map = map_of(
      {process().call(0ms, think, timed_out(6s)).exits(6100ms, 1, "gave up"), three_errors(think)});
  EXPECT_EQ(map.dependencies.at(0).worst_case, 6s);
  EXPECT_THAT(map.contradictions, IsEmpty());
}

TEST(TimeoutMap, SaysAtLeastOfAWaitThatOutlastedTheWatch) {
  const auto map = map_of({process().call(3s, book, hangs())});
  const auto& row = map.dependencies.at(0);
  EXPECT_EQ(row.timeout, 7s);
  EXPECT_TRUE(row.timeout_at_least && row.worst_case_at_least);
  EXPECT_THAT(map.contradictions,
              ElementsAre("A wait of at least 7 s at calendar, begun 3 s into the task, cannot fit "
                          "in the task's 10 s."));
}

TEST(TimeoutMap, ALateReplyIsALowerBoundAndNoContradiction) {
  const auto map = map_of({process().call(0ms, book, slow(9500ms)).exits(9600ms, 0, "Booked.")});
  EXPECT_TRUE(map.dependencies.at(0).timeout_at_least);
  EXPECT_THAT(map.contradictions, IsEmpty());
}

TEST(TimeoutMap, TakesAnSdksWordOnlyWhereNothingWasMeasured) {
  Ask ask(think);
  ask.start.sdk_timeout = 30s;
  const auto declared = map_of({process().call(0ms, ask, hangs()), three_errors(ask)});
  EXPECT_TRUE(declared.dependencies.at(0).timeout_declared);
  EXPECT_THAT(declared.contradictions,
              ElementsAre("3 attempts × 30 s at model cannot fit in the task's 10 s."));
  const auto measured = map_of({process().call(0ms, ask, timed_out(2s)).exits(2100ms, 1, "no")});
  EXPECT_EQ(measured.dependencies.at(0).timeout, 2s);
  EXPECT_THAT(measured.contradictions, IsEmpty());
}

TEST(TimeoutMap, NamesEndlessRetries) {
  const auto map = map_of({process().calls(50, 0ms, 200ms, book, reset())});
  EXPECT_FALSE(map.dependencies.at(0).timeout);
  EXPECT_THAT(map.contradictions,
              ElementsAre("At least 50 attempts at calendar, with the waits between, cannot fit in "
                          "the task's 10 s."));
  EXPECT_THAT(map_of({three_errors(book)}).contradictions, IsEmpty());
}

TEST(TimeoutMap, KeepsTheTimeoutOfACallWhoseErrorsAreRetriedForEver) {
  const auto endless = process().calls(50, 0ms, 200ms, book, reset());
  const auto bounded = map_of({endless, process().call(0ms, book, timed_out(1s)).exits(1100ms, 1)});
  EXPECT_EQ(bounded.dependencies.at(0).timeout, 1s);
  EXPECT_EQ(bounded.dependencies.at(0).attempts, 50);
  EXPECT_EQ(map_of({endless, process().call(1s, look, hangs())}).dependencies.at(0).timeout, 9s);
}

TEST(TimeoutMap, FindsTheAgentsOwnLimit) {
  const auto map = map_of({service().call(0ms, think, slow(4s)).replies(2500ms, 504, "late")});
  EXPECT_EQ(map.own_limit, 2500ms);
  EXPECT_THAT(map.contradictions,
              ElementsAre("A wait of at least 4 s at model cannot fit in the agent's own limit of "
                          "2.5 s."));
  EXPECT_FALSE(map_of({service().call(0ms, think, timed_out(2500ms)).replies(2510ms, 504, "late")})
                   .own_limit);
}

TEST(TimeoutMap, SetsAWaitAgainstTheQueuesVisibilityTime) {
  auto waiting = worker().delivered(0ms).call(10ms, book, slow(4s));
  const auto patient = map_of({Story(waiting).acks(4100ms)});
  EXPECT_EQ(patient.visibility, 4100ms);
  EXPECT_TRUE(patient.visibility_at_least);
  EXPECT_THAT(patient.contradictions, IsEmpty());

  const auto hasty = map_of({waiting.delivered(3s).acks(4100ms)});
  EXPECT_THAT(
      hasty.contradictions,
      ElementsAre("A wait of at least 4 s at calendar cannot fit in the queue's visibility "
                  "time of 3 s.",
                  "The queue delivers a task again after 3 s, though a task may take 10 s."));
}

TEST(TimeoutMap, IsAbsentWhereNothingWasMeasured) {
  const auto story = process().call(0ms, book, expired()).exits(100ms, 1, "gave up");
  EXPECT_FALSE(timeout_map(story.judged().timings));
}

}  // namespace
}  // namespace squall::judge
