#include <gmock/gmock.h>

#include "explore/causes.h"
#include "explore/shrink.h"
#include "explore/support.h"

namespace squall::explore {
namespace {

plan::Fault errors_at(const char* call) {
  return {plan::Outage{plan::Outage::Mode::error}, plan::CallPattern::parse(call)};
}

std::vector<std::string> causes_with(std::vector<judge::Finding> findings,
                                     plan::FaultKind kind = plan::FaultKind::outage) {
  return causes_of(
      {.setup = {.faults = {{kind, "calendar"}}},
       .result = {.verdict = plan::Verdict::corrupted, .findings = std::move(findings)}});
}

judge::Finding at(const char* id, const char* dependency, const char* effect = "") {
  return {.id = id, .dependency = dependency, .effect = effect};
}

TEST(Causes, TakeATaskDroppedAfterAWriteForALostOne) {
  const auto causes = [](plan::Verdict verdict, judge::Why why) {
    return causes_of({.result = {.verdict = verdict}, .reason = {why}});
  };
  const auto lost = causes(plan::Verdict::lost, judge::Why::no_claim);
  EXPECT_EQ(causes(plan::Verdict::corrupted, judge::Why::no_claim_after_effect), lost);
  EXPECT_NE(causes(plan::Verdict::corrupted, judge::Why::effect_after_failure), lost);
}

TEST(Shrink, FindsTheFewestFailedCalls) {
  for (int needed = 1; needed <= 8; ++needed) {
    const auto smallest =
        shrink({errors_at("calendar")}, failing("false-success", {8}), [&](const Faults& faults) {
          return *faults[0].count >= needed ? failing("false-success") : passing({});
        });
    EXPECT_EQ(smallest.at(0).count, needed);
  }
}

TEST(Shrink, DropsTheHalfOfAPairThatIsNotNeeded) {
  const Faults pair{errors_at("calendar"), errors_at("auth")};
  const auto smallest = shrink(pair, failing("lost", {1, 1}), [](const Faults& faults) {
    return faults[0].target.dependency == "calendar" ? failing("lost") : passing({});
  });
  ASSERT_EQ(smallest.size(), 1U);
  EXPECT_EQ(smallest[0].target.dependency, "calendar");
}

TEST(Shrink, DoesNotSlipToAnotherFailure) {
  const Faults pair{errors_at("calendar"), errors_at("auth")};
  const auto smallest =
      shrink(pair, failing("lost", {3, 1}), [](const Faults&) { return failing("crashed"); });
  ASSERT_EQ(smallest.size(), 2U);
  EXPECT_EQ(smallest[0].count, 3);
}

TEST(Shrink, LeavesTheFaultBehindAnEndlessLoopEndless) {
  auto loop = failing("retry-unbounded calendar", {47}, plan::Verdict::hung);
  EXPECT_FALSE(shrink({errors_at("calendar")}, loop, [&](const Faults&) { return loop; })[0].count);
}

TEST(Shrink, ShortensADelayToWhatPassesTheTimeout) {
  auto seen = failing("timeout-too-tight model");
  seen.timings.calls = {{.timeout = 200ms}};
  const plan::Fault slow{plan::Latency{.delay = 2s}, plan::CallPattern::parse("model")};
  const auto smallest = shrink({slow}, seen, [&](const Faults&) { return seen; });
  EXPECT_EQ(std::get<plan::Latency>(smallest[0].how).delay, 300ms);
}

TEST(Causes, OneLoopIsOneCauseWhateverFollowsFromIt) {
  Causes causes;
  causes.add(causes_with({at("worker-pinned", ""), at("retry-unbounded", "calendar")}), "first");
  EXPECT_EQ(causes.reported_as(causes_with({at("retry-over-budget", "calendar")})), "first");
  EXPECT_FALSE(causes.reported_as(causes_with({at("retry-unbounded", "model")})));
  EXPECT_FALSE(
      causes.reported_as(causes_with({at("retry-unbounded", "calendar"), at("crashed", "")})));
}

TEST(Causes, EachWriteLacksItsOwnKey) {
  const auto twice = at("duplicate-effect", "calendar", "calendar POST /events");
  Causes causes;
  causes.add(causes_with({twice}), "first");
  EXPECT_EQ(causes.reported_as(causes_with({twice}, plan::FaultKind::restart)), "first");
  EXPECT_FALSE(causes.reported_as(
      causes_with({at("duplicate-effect", "calendar", "calendar POST /invites")})));
}

TEST(Causes, AFalseClaimAboutABadPayloadIsTheLackOfACheck) {
  EXPECT_EQ(causes_with({at("false-success", ""), at("invalid-accepted", "")}),
            causes_with({at("invalid-accepted", "")}));
}

TEST(Causes, AWarningIsNone) {
  auto warning = at("no-backoff", "calendar");
  warning.severity = judge::Severity::warning;
  EXPECT_EQ(causes_with({warning, at("crashed", "")}), causes_with({at("crashed", "")}));
}

}  // namespace
}  // namespace squall::explore
