#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/limits.h"
#include "base/random.h"
#include "commons/authorized_request.h"
#include "commons/connection.h"
#include "commons/intake.h"
#include "commons/publish.h"
#include "commons/rate_limiter.h"
#include "commons/removal.h"
#include "ledger/status.h"
#include "report/phrases.h"

namespace squall::commons {
namespace {

using judge::Status;
using testing::HasSubstr;
using testing::Not;

const Author ada{"ada", Author::Kind::person};

judge::ExperimentResult result_of(Status status, std::uint64_t seed = 1,
                                  const std::string& fingerprint = "f") {
  const auto verdict = status == Status::open     ? plan::Verdict::lost
                       : status == Status::passed ? plan::Verdict::recovered
                                                  : plan::Verdict::inconclusive;
  return {.name = "it",
          .question = "Does it hold?",
          .fingerprint = fingerprint,
          .verdict = verdict,
          .status = status,
          .expect = {plan::Verdict::recovered},
          .seed = seed,
          .tasks = {{.verdict = verdict}}};
}

judge::RunResult run_of(int number, const judge::ExperimentResult& result) {
  return {.run = "run-" + std::to_string(number),
          .started = "2027-01-01T09:00:00Z",
          .experiments = {result}};
}

ledger::Acceptance acceptance_for(const std::string& reason) {
  return {.experiment = "it",
          .fingerprint = "f",
          .by = "ops",
          .reason = reason,
          .until = *ledger::parse_date("2999-01-01"),
          .accepts = {{.verdict = plan::Verdict::lost}}};
}

TEST(StatusSummary, StandsAsTheWholeLedgerDoesAndStaysSmall) {
  const auto today = ledger::utc_today();
  const auto run_name = [](const auto& outcome) { return outcome ? outcome->run : ""; };
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Random random(seed);
    StatusSummary summary{"it"};
    std::vector<ledger::Outcome> all;
    std::string fingerprint = "a";
    for (int number = 0; number < 150; ++number) {
      if (random.next() % 12 == 0) fingerprint[0] = static_cast<char>('a' + random.next() % 3);
      const auto draw = random.next() % 20;
      auto result = result_of(draw == 0   ? Status::open
                              : draw < 10 ? Status::passed
                                          : Status::inconclusive,
                              random.next() % 6, fingerprint);
      result.committed = seed % 2 == 0;
      // The commons gets it unsettled, as from a fresh checkout.
      summary.add(ledger::outcomes_of(run_of(number, result)));
      ledger::settle(result, all, {}, today);
      all.push_back(ledger::outcomes_of(run_of(number, result)).front());

      plan::Plan plan;
      plan.experiments.push_back({.name = "it"});
      plan.experiments.back().fingerprint = fingerprint;
      const auto whole = ledger::statuses(plan, all, {}, today).experiments.front();
      const auto kept = summary.status(today);
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", run " << number);
      ASSERT_EQ(kept.status, whole.status);
      ASSERT_EQ(run_name(kept.failing), run_name(whole.failing));
      ASSERT_EQ(run_name(kept.changed_while_open), run_name(whole.changed_while_open));
      ASSERT_EQ(kept.notes, whole.notes);
      ASSERT_LE(summary.outcomes.size(), 3 * limits::summary_runs);
    }
    EXPECT_EQ(summary_text(summary_from(summary_text(summary))), summary_text(summary));
  }
}

TEST(RateLimiter, GivesAMinutesWorthAndThenTheRate) {
  RateLimiter throttle(3);
  for (int turn = 0; turn < 3; ++turn) EXPECT_FALSE(throttle.wait_for("a", 1h));
  EXPECT_EQ(throttle.wait_for("a", 1h + 5s), 15s);
  EXPECT_FALSE(throttle.wait_for("b", 1h + 5s));
  EXPECT_FALSE(throttle.wait_for("a", 1h + 20s));
  EXPECT_EQ(throttle.wait_for("a", 1h + 20s), 20s);
}

class Record : public testing::Test {
 protected:
  Receipt send(const Publication& publication) {
    Receipt receipt;
    write_to(database, "shop",
             [&](ProjectWriter& writer) { receipt = publish(writer, ada, publication); });
    return receipt;
  }
  ProjectReader reader() { return {database, *find_project(database, "shop")}; }
  AuthorizedRequest visit(const std::string& item) {
    return {database, {}, reader().project, item};
  }
  Status status() { return *reader().summary("it")->status(ledger::utc_today()).status; }

  Connection connection{":memory:", 1s};
  Database& database = connection.get();
};

TEST_F(Record, ARepeatFromAnOldCheckoutUndoesNothing) {
  const Publication first{run_of(1, result_of(Status::open)), {{acceptance_for("for now")}}};
  const Publication second{run_of(2, result_of(Status::open)), std::vector<ledger::Acceptance>{}};
  send(first);
  EXPECT_EQ(status(), Status::accepted);
  send(second);
  EXPECT_EQ(send(first).acceptances, 0);
  EXPECT_EQ(status(), Status::open);
  send({run_of(3, result_of(Status::open)), first.acceptances});
  EXPECT_EQ(send(second).acceptances, 0);
  EXPECT_EQ(status(), Status::accepted);
}

TEST_F(Record, ARevivedAcceptanceDoesNotBringBackWhatWasRemoved) {
  const std::vector leaky{acceptance_for("key hunter2")};
  send({run_of(1, result_of(Status::open)), leaky});
  remove_text(reader(), "default", ada, "hunter2", "a key");
  send({run_of(2, result_of(Status::open)), std::vector<ledger::Acceptance>{}});
  send({run_of(3, result_of(Status::open)), leaky});
  EXPECT_EQ(status(), Status::accepted);
  EXPECT_THAT(show_experiment(visit("it")).body, Not(HasSubstr("hunter2")));
}

TEST_F(Record, RemovalTakesEachLineAndSparesTheFormatsOwnWords) {
  auto result = result_of(Status::open);
  result.notes = {"first line", "open 2027"};
  for (int number = 0; number < 45; ++number) send({run_of(number, result)});
  const auto removed = remove_text(reader(), "default", ada, "first line\nopen\n2027", "why");
  EXPECT_EQ(removed.entries, 45);
  const auto last = *reader().whole(45);
  EXPECT_THAT(
      last.result->experiments[0].notes,
      testing::ElementsAre("[removed by entry 46]", "[removed by entry 46] [removed by entry 46]"));
  EXPECT_EQ(last.result->started, "2027-01-01T09:00:00Z");
  EXPECT_EQ(status(), Status::open);
}

judge::RunResult run_at(int number, Status status, std::uint64_t seed = 1) {
  auto result = result_of(status, seed);
  result.settled_us = number;
  return run_of(number, result);
}

TEST_F(Record, AnyOrderOfPublishingGivesTheSameStatus) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    Random random(seed);
    std::vector<judge::RunResult> runs;
    StatusSummary in_order{"it"};
    for (int number = 0; number < 25; ++number) {
      const auto status = random.next() % 10 == 0 ? Status::open : Status::passed;
      runs.push_back(run_at(number, status, random.next() % 8));
      in_order.add(ledger::outcomes_of(runs.back()));
    }
    for (auto left = runs.size(); left > 1; --left)
      std::swap(runs[left - 1], runs[random.next() % left]);
    write_to(database, "shop-" + std::to_string(seed), [&](ProjectWriter& writer) {
      for (const auto& run : runs) publish(writer, ada, {run});
      const auto today = ledger::utc_today();
      EXPECT_EQ(writer.summary_of("it").status(today).status, in_order.status(today).status)
          << "seed " << seed;
    });
  }
}

TEST_F(Record, AFixOutlastsLaterPassesAndIsFoundByAFailureThatComesLate) {
  send({run_at(1, Status::passed)});
  for (int number = 2; number < 20; ++number) send({run_at(number, Status::passed, 2)});
  send({run_at(0, Status::open)});
  for (int number = 20; number < 40; ++number) send({run_at(number, Status::passed)});
  EXPECT_EQ(status(), Status::passed);
  auto as_json = visit("it");
  as_json.wants_json = true;
  EXPECT_THAT(show_experiment(as_json).body, HasSubstr(R"("fixed_by":{"run":"run-1")"));
}

TEST_F(Record, AnOldRunThatIsPublishedLateWithdrawsNoAcceptance) {
  send({run_at(2, Status::open), {{acceptance_for("for now")}}});
  send({run_at(1, Status::open), std::vector<ledger::Acceptance>{}});
  EXPECT_EQ(status(), Status::accepted);
}

TEST_F(Record, AnAcceptanceComesBackFromACheckoutThatSawItWithdrawn) {
  const std::vector terms{acceptance_for("for now")};
  send({run_at(1, Status::open), terms});
  send({run_at(2, Status::open), std::vector<ledger::Acceptance>{}});
  EXPECT_THAT(send({run_at(1, Status::open), terms}).not_updated, testing::ElementsAre("it"));
  EXPECT_EQ(status(), Status::open);
  EXPECT_THAT(send({run_at(2, Status::open), terms}).not_updated, testing::IsEmpty());
  EXPECT_EQ(status(), Status::accepted);
  send({run_at(2, Status::open), {{acceptance_for("for longer")}}});
  EXPECT_THAT(send({run_at(2, Status::open), terms}).not_updated, testing::ElementsAre("it"));
  EXPECT_THAT(show_experiment(visit("it")).body,
              testing::ContainsRegex("<b>in force<.*<b>replaced<.*<b>withdrawn<"));
}

TEST_F(Record, OnlyARunThatMovesTheStatusIsAChange) {
  send({run_at(1, Status::open)});
  send({run_at(2, Status::passed, 2)});
  send({run_at(3, Status::passed)});
  send({run_at(4, Status::passed)});
  send({run_at(5, Status::open)});
  remove_text(reader(), "default", ada, "Does it hold?\nopen", "a word of the format");
  const auto told = report::texts_of(reader().summary("it")->changes, [](const auto& change) {
    return change.run + " " + describe(change);
  });
  EXPECT_THAT(told, testing::ElementsAre("run-1 it: new → open", "run-3 it: open → fixed",
                                         "run-5 it: fixed → open"));
}

TEST_F(Record, WhatAnOlderReleaseStoredGainsChangesAndSearch) {
  auto failed = run_at(1, Status::open);
  failed.experiments[0].findings = {{.id = "crashed", .fix = "Catch the error."}};
  send({failed});
  for (int number = 2; number < 30; ++number) send({run_at(number, Status::passed)});
  EXPECT_FALSE(reindex(database));
  const auto written = reader().texts_after(0);
  database.query("DELETE FROM commons_intake");
  database.query("UPDATE commons_entries SET searched = ''");
  database.query("UPDATE commons_courses SET course = json_remove(course, '$.changes')");
  send({run_at(30, Status::open)});
  EXPECT_EQ(describe(reader().summary("it")->changes.back()), "it: fixed → open");

  auto search = visit("");
  search.query["q"] = "catch";
  EXPECT_THAT(show_search(search).body, Not(HasSubstr("Catch the")));
  EXPECT_TRUE(reindex(database) && reindex(database) && !reindex(database));
  EXPECT_THAT(show_search(search).body, HasSubstr("runs/run-1.html#f-it.crashed"));
  EXPECT_EQ(reader().texts_after(0), written);
}

TEST_F(Record, AnUnfinishedRunGivesWayToItsEnd) {
  auto early = run_at(1, Status::open);
  early.unfinished = true;
  send({early});
  EXPECT_EQ(status(), Status::open);
  EXPECT_TRUE(send({run_at(1, Status::inconclusive)}).created);
  EXPECT_FALSE(send({early}).created);
  EXPECT_EQ(status(), Status::inconclusive);
  EXPECT_EQ(reader().project.runs, 1);
}

TEST_F(Record, AnOldFailureStillDecidesThePage) {
  auto failed = result_of(Status::open);
  failed.reason = "it fell over";
  send({run_of(0, failed)});
  for (int number = 1; number < 60; ++number) send({run_of(number, result_of(Status::passed, 2))});
  const auto page = show_experiment(visit("it")).body;
  EXPECT_THAT(page, HasSubstr("it fell over"));
  EXPECT_THAT(page, HasSubstr("log.html?topic=runs-of/it&amp;before=11"));
}

}  // namespace
}  // namespace squall::commons
