#include "ledger/status.h"

#include <algorithm>

#include "ledger/detail.h"
#include "ledger/order.h"
#include "ledger/support.h"

namespace squall::ledger {
namespace {

using judge::ExperimentResult;
using judge::Group;
using judge::TaskResult;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using enum Verdict;

TaskResult task(Verdict verdict, const std::vector<std::string>& errors = {},
                std::optional<std::string> variant = {}) {
  TaskResult result{.variant = std::move(variant), .verdict = verdict};
  for (const auto& id : errors) result.findings.push_back({.id = id});
  return result;
}

// What the judge would say of these tasks, each in a trial of its own.
ExperimentResult judged(std::vector<TaskResult> tasks) {
  ExperimentResult result{.name = "down", .verdict = recovered, .status = Status::passed};
  result.expect = {recovered, degraded};
  result.trials =
      static_cast<int>(std::ranges::count(tasks, tasks[0].variant, &TaskResult::variant));
  for (int trial = 0; auto& one : tasks) {
    one.trial = trial++;
    result.verdict = std::max(result.verdict, one.verdict);
    result.findings.insert(result.findings.end(), one.findings.begin(), one.findings.end());
    if (one.verdict == inconclusive && !one.live)
      result.status = std::max(result.status, Status::inconclusive);
    if (result.fails(one)) result.status = Status::open;
  }
  result.tasks = std::move(tasks);
  return result;
}

ExperimentResult hangs() { return judged({task(hung, {"retry-unbounded"})}); }
ExperimentResult passes(std::size_t trials = 1) {
  return judged(std::vector(trials, task(recovered)));
}
ExperimentResult unclear() { return judged({task(inconclusive)}); }

// One experiment's life. Change a member, and the next run sees the change.
struct Statuses : testing::Test {
  ExperimentResult run(ExperimentResult result) {
    result.fingerprint = fingerprint;
    result.seed = seed;
    result.committed = committed;
    result.variables = variables;
    result.settled_us = std::ssize(outcomes);
    settle(result, outcomes, acceptances, today, commit);
    outcomes.push_back(outcomes_of({.run = "r" + std::to_string(outcomes.size() + 1),
                                    .started = date_text(today) + "T12:00:00Z",
                                    .commit = commit,
                                    .experiments = {result}})[0]);
    return result;
  }

  ExperimentStatus standing() const {
    const plan::Plan plan{.experiments = {{.name = "down", .fingerprint = fingerprint}}};
    return statuses(plan, outcomes, acceptances, today).experiments.at(0);
  }

  void accept() {
    const auto now = standing();
    acceptances = {{.experiment = "down",
                    .fingerprint = fingerprint,
                    .by = "platform-team",
                    .reason = "known",
                    .until = day("2027-03-31"),
                    .accepts = now.failures,
                    .rerun = now.rerun}};
  }

  void retire(const std::string& version, const std::string& run) {
    acceptances.push_back({.experiment = "down",
                           .fingerprint = version,
                           .by = "platform-team",
                           .reason = "gone",
                           .until = today,
                           .retired = Retirement{date_text(today) + "T12:00:00Z", {run}}});
  }

  ExperimentStatuses without_it() const {
    return statuses({.file = "squall.yaml"}, outcomes, acceptances, today);
  }

  std::string fingerprint = "strict";
  bool committed = false;
  std::vector<std::string> variables;
  std::uint64_t seed = 7;
  std::string commit;
  Date today = day("2027-01-01");
  std::vector<Outcome> outcomes;
  std::vector<Acceptance> acceptances;
};

auto says(const char* text) { return Contains(HasSubstr(text)); }

TEST_F(Statuses, AnExperimentThatNeverRanHasNone) {
  EXPECT_EQ(standing().status, std::nullopt);
  EXPECT_EQ(standing().rerun, std::nullopt);
}

TEST_F(Statuses, OpenThenFixedThenPassedThenOpenAgain) {
  commit = "aaa";
  EXPECT_EQ(run(hangs()).status, Status::open);
  EXPECT_EQ(standing().rerun, (Rerun{7, 1}));
  commit = "bbb";
  const auto fix = run(passes());
  EXPECT_EQ(fix.status, Status::fixed);
  EXPECT_EQ(fix.fixes.value().run, "r1");
  EXPECT_EQ(fix.fixes.value().commit, "aaa");
  EXPECT_EQ(standing().status, Status::fixed);
  EXPECT_EQ(standing().rerun, std::nullopt);
  EXPECT_EQ(run(passes()).status, Status::passed);
  EXPECT_EQ(run(hangs()).status, Status::open);
}

TEST_F(Statuses, AgeCountsFromTheFirstFailure) {
  run(hangs());
  today = day("2027-02-01");
  run(hangs());
  EXPECT_EQ(standing().since, "2027-01-01T12:00:00Z");
  EXPECT_EQ(standing().failing.value().run, "r2");
}

TEST_F(Statuses, AnInconclusiveRunNeitherClearsAFailureNorBlocksItsFix) {
  run(hangs());
  const auto between = run(unclear());
  EXPECT_EQ(between.status, Status::inconclusive);
  EXPECT_THAT(between.notes, says("r1 (hung) still stands"));
  EXPECT_EQ(standing().status, Status::open);
  EXPECT_EQ(run(passes()).fixes.value().run, "r1");
}

TEST_F(Statuses, APassAfterOnlyInconclusiveRunsFixesNothing) {
  run(unclear());
  EXPECT_EQ(standing().status, Status::inconclusive);
  EXPECT_THAT(standing().failures, IsEmpty());
  EXPECT_EQ(run(passes()).status, Status::passed);
}

TEST_F(Statuses, APassOnAnotherSeedIsNoFixAndForgetsNothing) {
  run(hangs());
  accept();
  seed = 8;
  const auto lucky = run(passes());
  EXPECT_EQ(lucky.status, Status::passed);
  EXPECT_THAT(lucky.notes, ElementsAre(HasSubstr("only a pass with seed 7")));
  EXPECT_EQ(standing().status, Status::accepted);
  acceptances.clear();
  EXPECT_EQ(standing().status, Status::open);
  EXPECT_EQ(standing().rerun, (Rerun{7, 1}));
  seed = 7;
  EXPECT_EQ(run(passes()).status, Status::fixed);
}

TEST_F(Statuses, AnIntermittentFailureNeedsExtraTrials) {
  run(judged({task(recovered), task(hung), task(recovered), task(recovered), task(recovered)}));
  EXPECT_EQ(standing().rerun, (Rerun{7, 14}));  // 0.8^14 < 0.05 < 0.8^13
  EXPECT_THAT(run(passes(5)).notes, says("seed 7 and 14 trials"));
  EXPECT_EQ(standing().status, Status::open);
  EXPECT_EQ(run(passes(14)).status, Status::fixed);
}

ExperimentResult on_gateway(std::size_t good, const std::vector<Verdict>& others = {}) {
  std::vector tasks(good, task(recovered));
  for (const auto verdict : others) tasks.push_back(task(verdict));
  for (auto& one : tasks) one.live = true;
  auto result = judged(tasks);
  for (auto& one : result.tasks) one.trial = 0;
  result.trials = 1;
  result.stopped_by = "halted by on-call";
  return result;
}

TEST_F(Statuses, OnTheGatewayEachJudgedTaskIsATrial) {
  run(on_gateway(4, {hung}));
  EXPECT_EQ(standing().rerun, (Rerun{7, 14}));
  EXPECT_THAT(run(on_gateway(2)).notes, says("14 treated tasks judged clears that; this had 2"));
  EXPECT_EQ(run(on_gateway(13, {inconclusive})).status, Status::open);
  EXPECT_EQ(standing().status, Status::open);
  EXPECT_EQ(run(on_gateway(14)).status, Status::fixed);
}

TEST_F(Statuses, OnTheGatewayOneTaskClearsAFailureOfEveryTask) {
  run(on_gateway(0, {hung, hung, hung}));
  EXPECT_EQ(run(on_gateway(1)).status, Status::fixed);
}

TEST_F(Statuses, ExtraTrialsDoNotCompound) {
  run(judged({task(recovered), task(hung)}));
  for (int again = 0; again < 4; ++again) {
    std::vector tasks(static_cast<std::size_t>(standing().rerun.value().trials), task(recovered));
    tasks[0] = task(hung);
    run(judged(tasks));
  }
  EXPECT_EQ(standing().rerun.value().trials, limits::rerun_trials);
}

TEST_F(Statuses, OneVariantThatAlwaysFailsIsNotIntermittent) {
  run(judged({task(lost, {}, "empty"), task(recovered, {}, "bom")}));
  EXPECT_EQ(standing().rerun, (Rerun{7, 1}));
}

TEST_F(Statuses, PassingAndFailingOnOneCleanCommitIsIntermittent) {
  commit = "aaa-dirty";
  run(passes());
  run(hangs());
  EXPECT_EQ(standing().rerun.value().trials, 1);
  commit = "aaa";
  EXPECT_EQ(run(passes()).status, Status::fixed);
  run(hangs());
  EXPECT_EQ(standing().rerun.value().trials, 5);
}

TEST_F(Statuses, APassOnTheFailingCommitIsLuckUntilFiveTrialsHavePassed) {
  commit = "aaa";
  run(hangs());
  const auto lucky = run(passes());
  EXPECT_EQ(lucky.status, Status::open);
  EXPECT_THAT(lucky.notes, says("may be luck"));
  EXPECT_EQ(standing().rerun, (Rerun{7, 5}));
  EXPECT_EQ(run(passes(3)).status, Status::open);
  EXPECT_EQ(run(passes()).fixes.value().run, "r1");
  EXPECT_THAT(standing().notes, says("same commit"));
}

TEST_F(Statuses, AFailureAmongThoseTrialsStartsTheCountAgain) {
  commit = "aaa";
  run(hangs());
  run(passes(4));
  run(hangs());
  EXPECT_EQ(run(passes(4)).status, Status::open);
}

TEST_F(Statuses, APassOnAnotherSeedIsHeldOpenAndIsNoNewFailure) {
  run(hangs());
  seed = 8;
  const auto elsewhere = run(passes());
  EXPECT_EQ(elsewhere.status, Status::open);
  EXPECT_EQ(elsewhere.held_open.value().by.run, "r1");
  EXPECT_EQ(standing().failing.value().run, "r1");
  EXPECT_EQ(standing().rerun, (Rerun{7, 1}));
}

TEST_F(Statuses, ACommittedFailureOutlastsAnyRunOfAnotherVersion) {
  committed = true;
  run(hangs());
  fingerprint = "weak";
  EXPECT_EQ(standing().status, Status::open);
  EXPECT_EQ(run(unclear()).status, Status::open);
  run(hangs());
  const auto fix = run(passes());
  EXPECT_EQ(fix.held_open.value().status, Status::fixed);
  EXPECT_THAT(fix.notes, says("squall retire down"));
  EXPECT_EQ(standing().changed_while_open.value().run, "r1");
  retire("strict", "r1");
  EXPECT_EQ(standing().status, Status::fixed);
  EXPECT_EQ(run(passes()).status, Status::passed);
}

TEST_F(Statuses, OtherValuesOfVariablesAreAnotherVersion) {
  committed = true;
  variables = {"fault.count=5", "task.deadline=3s"};
  run(hangs());
  variables[0] = "fault.count=1";
  EXPECT_THAT(run(passes()).notes, says("with fault.count=5, and a run with fault.count=1"));
  EXPECT_EQ(standing().status, Status::open);
  variables[0] = "fault.count=5";
  EXPECT_EQ(run(passes()).status, Status::fixed);
  EXPECT_EQ(standing().status, Status::fixed);
}

TEST_F(Statuses, ARemovedFailureIsAcceptedOnlyUntilItsAcceptanceLapses) {
  committed = true;
  run(hangs());
  EXPECT_EQ(without_it().experiments.at(0).status, Status::open);
  accept();
  EXPECT_EQ(without_it().experiments.at(0).status, Status::accepted);
  today = day("2027-04-01");
  EXPECT_EQ(without_it().experiments.at(0).status, Status::open);
}

TEST_F(Statuses, ARetirementCoversEarlierFailuresOfWhatHasGoneAndNoOthers) {
  committed = true;
  run(hangs());
  today = day("2027-01-02");
  retire("strict", "a run of another ledger");
  EXPECT_EQ(standing().status, Status::open);
  EXPECT_EQ(without_it().experiments.at(0).status, std::nullopt);
  EXPECT_EQ(run(hangs()).status, Status::open);
  EXPECT_EQ(without_it().experiments.at(0).status, Status::open);
}

TEST_F(Statuses, AnyOrderOfStoringGivesTheSameOrderOfRuns) {
  run(hangs());
  run(passes());
  seed = 8;
  run(hangs());
  run(unclear());
  const auto happened = outcomes;
  while (std::ranges::next_permutation(outcomes, {}, &Outcome::run).found) {
    auto sorted = outcomes;
    put_in_order(sorted);
    ASSERT_TRUE(std::ranges::equal(sorted, happened, {}, &Outcome::run, &Outcome::run));
  }
}

TEST_F(Statuses, AWrongClockPutsNeitherAFixNorANewRunTooEarly) {
  today = day("2200-01-01");
  run(hangs());
  today = day("2027-01-01");
  run(passes());
  put_in_order(outcomes);
  EXPECT_EQ(standing().status, Status::fixed);
  const auto now = utc_now();
  EXPECT_GT(settled_at(now, next_settled_us(now, outcomes)), settled_at(outcomes.back()));
}

TEST(Details, AnAcceptanceKeepsTheTextWhoseDigestNamesIt) {
  constexpr std::string_view released =
      R"({"experiment":"down","fingerprint":"f1","by":"ops","reason":"known","until":"2027-03-31",)"
      R"("accepts":[{"variant":null,"verdict":"hung","findings":[]}],"rerun":null})";
  EXPECT_EQ(to_detail(acceptance_from_detail(released)), released);
}

TEST_F(Statuses, AFixDoesNotClearAFailureThatWasStoredWhileItRan) {
  run(hangs());
  run(passes());
  const auto fix = outcomes.back();
  outcomes.pop_back();
  seed = 8;
  run(hangs());
  outcomes.push_back(fix);
  EXPECT_EQ(standing().status, Status::open);
  EXPECT_EQ(standing().rerun.value().seed, 8);
}

TEST_F(Statuses, WeakeningADraftIsNoFixAndStaysOnRecord) {
  run(hangs());
  fingerprint = "weak";
  EXPECT_EQ(standing().status, std::nullopt);
  const auto weakened = run(passes());
  EXPECT_EQ(weakened.status, Status::passed);
  EXPECT_THAT(weakened.notes, says("changed while open"));
  EXPECT_THAT(run(passes()).notes, IsEmpty());
  EXPECT_EQ(standing().changed_while_open.value().run, "r1");
}

TEST_F(Statuses, ChangingBackRestoresTheFailureAndItsAcceptance) {
  run(hangs());
  accept();
  fingerprint = "weak";
  const auto changed = run(hangs());
  EXPECT_EQ(changed.status, Status::open);
  EXPECT_THAT(changed.notes, says("does not apply"));
  fingerprint = "strict";
  EXPECT_EQ(standing().status, Status::accepted);
  EXPECT_EQ(run(passes()).fixes.value().run, "r1");
  EXPECT_FALSE(standing().changed_while_open);
}

TEST_F(Statuses, ChangingAFixedExperimentIsNotRemarkedOn) {
  run(hangs());
  run(passes());
  fingerprint = "other";
  EXPECT_THAT(run(passes()).notes, IsEmpty());
}

TEST_F(Statuses, RemovingAnOpenDraftStaysOnRecord) {
  run(hangs());
  accept();
  EXPECT_THAT(without_it().notes,
              ElementsAre(HasSubstr("never fixed"), HasSubstr("no longer needed")));
}

TEST_F(Statuses, AnAcceptanceHoldsThroughItsLastDay) {
  run(hangs());
  accept();
  EXPECT_EQ(standing().status, Status::accepted);
  EXPECT_THAT(standing().notes, IsEmpty());
  today = day("2027-03-17");
  EXPECT_THAT(standing().notes, says("in 14 days"));
  today = day("2027-03-31");
  const auto last = run(hangs());
  EXPECT_EQ(last.status, Status::accepted);
  EXPECT_EQ(last.acceptance.value().until, "2027-03-31");
  EXPECT_THAT(last.notes, says("(today)"));
  today = day("2027-04-01");
  EXPECT_EQ(standing().status, Status::open);
  EXPECT_TRUE(standing().lapsed);
  const auto late = run(hangs());
  EXPECT_EQ(late.status, Status::open);
  EXPECT_FALSE(late.acceptance);
  EXPECT_THAT(late.notes, says("lapsed"));
}

TEST_F(Statuses, AnAcceptanceCoversBetterButNotWorseOrNew) {
  run(judged({task(hung, {"timeout-missing", "worker-pinned"}, "empty")}));
  accept();
  EXPECT_EQ(run(judged({task(lost, {"worker-pinned"}, "empty")})).status, Status::accepted);
  EXPECT_EQ(run(judged({task(corrupted, {}, "empty")})).status, Status::open);
  EXPECT_EQ(run(judged({task(hung, {}, "bom")})).status, Status::open);
  const auto crashed = run(judged({task(lost, {"crashed"}, "empty")}));
  EXPECT_EQ(crashed.status, Status::open);
  EXPECT_THAT(crashed.notes, says("empty: lost with crashed"));
}

TEST_F(Statuses, ANewWarningDoesNotReopen) {
  run(hangs());
  accept();
  auto warned = task(hung, {"retry-unbounded", "no-backoff"});
  warned.findings[1].severity = judge::Severity::warning;
  EXPECT_EQ(run(judged({warned})).status, Status::accepted);
}

TEST_F(Statuses, FindingsOfTheAftermathOrTheWholeExperimentNeedAcceptingToo) {
  run(hangs());
  accept();
  auto backlog = hangs();
  backlog.findings.push_back({.id = "backlog-growth"});
  EXPECT_EQ(run(backlog).status, Status::open);

  auto pinned = judged({task(recovered, {}, "bom"), task(recovered, {}, "empty")});
  pinned.status = Status::open;
  pinned.findings = {{.id = "worker-pinned"}};
  pinned.tasks.push_back(
      {.group = Group::aftermath, .verdict = hung, .trial = 1, .findings = pinned.findings});
  run(pinned);
  EXPECT_THAT(standing().failures, ElementsAre(Failure{"empty", recovered, {"worker-pinned"}}));
}

TEST_F(Statuses, AnAcceptanceNeverCoversInconclusive) {
  run(hangs());
  accept();
  EXPECT_EQ(run(unclear()).status, Status::inconclusive);
  EXPECT_EQ(standing().status, Status::inconclusive);
  EXPECT_EQ(run(judged({task(hung), task(inconclusive)})).status, Status::inconclusive);
  EXPECT_EQ(standing().status, Status::inconclusive);
  today = day("2027-04-01");
  EXPECT_EQ(standing().status, Status::open);
}

TEST_F(Statuses, AcceptingARunWithAnUnjudgedTaskLeavesItInconclusive) {
  run(judged({task(hung, {}, "empty"), task(inconclusive, {}, "bom")}));
  accept();
  EXPECT_EQ(standing().status, Status::inconclusive);
}

TEST_F(Statuses, AnAcceptanceDoesNotHideAGapInTheHistory) {
  auto result = judged({task(degraded, {"retry-over-budget"})});
  run(result);
  accept();
  result.verdict = inconclusive;
  EXPECT_EQ(run(result).status, Status::inconclusive);
}

TEST_F(Statuses, AnUnjudgedLiveTaskDoesNotSpoilAnAcceptance) {
  run(hangs());
  accept();
  auto live = task(inconclusive);
  live.live = true;
  EXPECT_EQ(run(judged({task(hung), live})).status, Status::accepted);
}

TEST_F(Statuses, AFixMakesTheAcceptanceUnneeded) {
  run(hangs());
  accept();
  run(hangs());
  const auto fix = run(passes());
  EXPECT_EQ(fix.status, Status::fixed);
  EXPECT_THAT(fix.notes, says("is no longer needed"));
  EXPECT_THAT(standing().notes, says("is no longer needed"));
  EXPECT_EQ(standing().rerun, std::nullopt);
}

TEST_F(Statuses, TheAcceptanceFileAloneServesACheckoutWithNoLedger) {
  run(hangs());
  accept();
  outcomes.clear();
  EXPECT_EQ(standing().status, Status::accepted);
  EXPECT_EQ(standing().rerun, (Rerun{7, 1}));
  EXPECT_EQ(run(hangs()).status, Status::accepted);

  outcomes.clear();
  seed = 8;
  EXPECT_THAT(run(passes()).notes, Not(says("is no longer needed")));
  seed = 7;
  const auto replayed = run(passes());
  EXPECT_EQ(replayed.status, Status::passed);
  EXPECT_THAT(replayed.notes, says("is no longer needed"));
  EXPECT_EQ(standing().rerun, std::nullopt);
}

TEST(Dates, OnlyRealDaysInOneSpellingAreRead) {
  EXPECT_EQ(date_text(day("2028-02-29")), "2028-02-29");
  for (const auto* text : {"2027-02-29", "01/02/2027", "01-02-2027", "2027-1-2", "2027-13-01",
                           "2027-01-00", "-027-01-02", "2027-01-02T00:00:00Z", "tomorrow", ""})
    EXPECT_FALSE(parse_date(text)) << text;
  EXPECT_EQ(parse_time("2027-01-02T03:04:05Z"), day("2027-01-02") + 3h + 4min + 5s);
}

}  // namespace
}  // namespace squall::ledger
