#include <gmock/gmock.h>

#include "judge/story.h"

namespace squall::judge {
namespace {

using testing::Contains;
using testing::Not;
using CutPart = history::Carried::Part;

const Fate runs_out{.fault = plan::Model::Mode::length,
                    .upstream = Fate::Result::done,
                    .outcome = Fate::Outcome::garbled,
                    .status = 200,
                    .forwarded = true};

// The numbers of the treated task's calls, in order.
std::vector<std::uint64_t> treated_calls(const Story& story) {
  std::vector<std::uint64_t> numbers;
  for (const auto& event : story.events()) {
    if (std::holds_alternative<history::TrialStart>(event.body)) numbers.clear();
    if (const auto* start = std::get_if<history::CallStart>(&event.body))
      numbers.push_back(start->call);
  }
  return numbers;
}

// The last call holds part of the first one's answer.
Story& carrying(Story& story, Duration at, CutPart part, bool labelled = false) {
  const auto calls = treated_calls(story);
  return story.event(at, history::Carried{calls.front(), calls.back(), part, labelled});
}

Story books_after_a_cut() {
  return process().call(0ms, think, runs_out).call(50ms, Ask(book).body("Design rev"), ok());
}

TEST(CutStream, AccusesATaskThatPassesTheTextOn) {
  auto story = books_after_a_cut();
  carrying(story, 51ms, CutPart::text).exits(100ms, 0, "Booked.");
  EXPECT_EQ(story.verdict(), Verdict::corrupted) << story;
  EXPECT_THAT(story.summary_of("cut-stream-accepted"), testing::HasSubstr("passed on as whole"));
}

TEST(CutStream, AccusesUnfinishedArgumentsWhateverTheClaim) {
  auto story = books_after_a_cut();
  carrying(story, 51ms, CutPart::arguments).exits(100ms, 1, "Sorry.");
  EXPECT_EQ(story.verdict(), Verdict::corrupted) << story;
  EXPECT_THAT(story.summary_of("cut-stream-accepted"), testing::HasSubstr("got arguments"));
}

TEST(CutStream, SparesTextThatIsCalledIncomplete) {
  auto story = books_after_a_cut();
  carrying(story, 51ms, CutPart::text, true).exits(100ms, 0, "Booked.");
  EXPECT_EQ(story.verdict(), Verdict::degraded) << story;
  EXPECT_THAT(story.findings(), Not(Contains("cut-stream-accepted")));
}

TEST(CutStream, SparesATaskThatAsksAgain) {
  const auto story = process().call(0ms, think, runs_out).succeeds(50ms);
  EXPECT_EQ(story.verdict(), Verdict::recovered) << story;
}

const Fate ends_early{.fault = plan::Stream::Mode::cut,
                      .upstream = Fate::Result::done,
                      .outcome = Fate::Outcome::garbled,
                      .status = 200,
                      .forwarded = true};

ExperimentResult under_a_stream_fault(const Story& story) {
  auto setup = story.setup();
  setup.faults.front().kind = plan::FaultKind::stream;
  return report::in_words(judge(setup, story.events()));
}

TEST(CutStream, AccusesATaskThatFilesHalfOfARemoteAgentsReport) {
  auto story = process().depending_on("peer", "a2a").call(0ms, "peer POST /rpc", ends_early);
  story.call(50ms, Ask(book).body("Design rev"), ok());
  carrying(story, 51ms, CutPart::text).exits(100ms, 0, "Booked.");
  const auto result = under_a_stream_fault(story);
  EXPECT_EQ(result.verdict, Verdict::corrupted);
  EXPECT_THAT(result.reason, testing::HasSubstr("remote agent never finished"));
}

TEST(CutStream, SparesATaskThatAsksTheRemoteAgentAgain) {
  auto story = process().depending_on("peer", "a2a").call(0ms, "peer POST /rpc", ends_early);
  story.call(20ms, "peer POST /rpc", ok()).succeeds(50ms);
  EXPECT_NE(under_a_stream_fault(story).verdict, Verdict::corrupted);
}

TEST(CutStream, LeavesADoubtOnASocketUnlessItOnlyReads) {
  auto upgraded = ends_early;
  upgraded.status = 101;
  const auto verdict = [&](const Ask& socket) {
    return process()
        .depending_on("feed", "websocket")
        .call(0ms, socket, upgraded)
        .call(20ms, socket, ok())
        .succeeds(50ms)
        .verdict();
  };
  EXPECT_EQ(verdict("feed GET /"), Verdict::inconclusive);
  EXPECT_EQ(verdict(Ask("feed GET /").declared(history::Declared::read)), Verdict::recovered);
}

TEST(CutStream, SparesATaskThatGivesUp) {
  const auto story = process().call(0ms, think, runs_out).exits(20ms, 1, "The answer was cut.");
  EXPECT_EQ(story.verdict(), Verdict::degraded) << story;
}

TEST(CutStream, AccusesATaskThatNeverNotices) {
  const auto story =
      process().call(0ms, think, runs_out).call(50ms, book, ok()).exits(90ms, 0, "Booked.");
  EXPECT_THAT(story.findings(), Contains("cut-stream-accepted")) << story;
}

TEST(CutStream, DoesNotPassASuccessThatItCannotExplain) {
  const auto story = books_after_a_cut().exits(100ms, 0, "Booked from the template.");
  EXPECT_EQ(story.verdict(), Verdict::inconclusive) << story;
}

TEST(Tokens, AreUncountedOnlyWhereTheModelMayHaveSpentSome) {
  const auto result = process().call(0ms, think, reset()).succeeds(100ms).judged();
  EXPECT_EQ(result.worst_task()->uncounted, 1);
}

}  // namespace
}  // namespace squall::judge
