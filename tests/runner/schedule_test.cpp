#include "runner/schedule.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/error.h"
#include "base/words.h"
#include "runner/payload.h"

namespace squall::runner {
namespace {

using plan::Mutation;
using testing::ElementsAre;
using Purpose = history::TrialStart::Purpose;

std::vector<std::string> drained(Schedule& schedule) {
  std::vector<std::string> trials;
  for (; const auto trial = schedule.next(); schedule.pop())
    trials.emplace_back(trial->mutation ? word(*trial->mutation) : word(trial->purpose));
  return trials;
}

plan::Experiment corrupting(const std::string& target, std::vector<Mutation> mutations) {
  return {.faults = {{.how = plan::Corrupt{std::move(mutations)}, .target = {target}}},
          .task = {.payload = R"({"id": "{{task}}", "text": "hello"})"}};
}

TEST(Schedule, TakesTurnsWithTheVariants) {
  Schedule schedule;
  schedule.add_treatments({Mutation::empty, Mutation::bom}, 3);
  EXPECT_THAT(drained(schedule), ElementsAre("empty", "bom", "empty"));
}

TEST(Schedule, PutsEachControlOnceBeforeTheWaitingTreatments) {
  Schedule schedule;
  schedule.add_treatments(Variants(1), 1);
  for (const auto purpose : {Purpose::probe, Purpose::recheck, Purpose::recheck})
    schedule.add_control(purpose);
  EXPECT_THAT(drained(schedule), ElementsAre("probe", "recheck", "treatment"));
}

TEST(Schedule, KeepsAControlWhenTheTreatmentsAreCancelled) {
  Schedule schedule;
  schedule.add_treatments(Variants(1), 2);
  schedule.add_control(Purpose::recheck);
  schedule.cancel_treatments();
  EXPECT_THAT(drained(schedule), ElementsAre("recheck"));
}

TEST(Variants, OfAReplyAreThoseThatTheControlsReplyAllows) {
  const auto experiment = corrupting("calendar", {});
  EXPECT_THAT(variants_of(experiment), ElementsAre(std::nullopt));
  EXPECT_THAT(variants_of(experiment, {R"({"version": 1})"}),
              testing::Contains(Mutation::wrong_schema_version));
  EXPECT_THAT(variants_of(experiment, {R"({"text": "a"})"}),
              testing::Not(testing::Contains(Mutation::wrong_schema_version)));
}

TEST(Variants, OfThePayloadMustAllApply) {
  EXPECT_THAT(variants_of(corrupting("task", {Mutation::bom})), ElementsAre(Mutation::bom));
  EXPECT_THROW(variants_of(corrupting("task", {Mutation::wrong_schema_version})), UsageError);
}

TEST(Canary, IsCorruptOnlyWhenTreated) {
  const auto experiment = corrupting("task", {Mutation::empty});
  const auto control = make_canary(experiment, "sq-1", history::Group::control, Mutation::empty);
  EXPECT_EQ(control.payload, R"({"id": "sq-1", "text": "hello"})");
  const auto treated = make_canary(experiment, "sq-2", history::Group::treatment, Mutation::empty);
  EXPECT_EQ(treated.payload, "");
  EXPECT_TRUE(treated.start.must_reject);
}

}  // namespace
}  // namespace squall::runner
