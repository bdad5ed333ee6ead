#include "runner/experiment.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "report/reasons.h"

namespace squall::runner {
namespace {

using testing::ElementsAre;

// Runs a real shell agent, whose payload is corrupted in two ways.
class RunExperiment : public testing::Test {
 protected:
  static constexpr auto checks_payload =
      R"sh([ "$(cat)" = '{"text": "hello"}' ] && echo sent || { echo rejected; exit 1; })sh";

  judge::ExperimentResult run(const std::string& agent, std::optional<int> enough_to_fail = {}) {
    const plan::Plan plan{.folder = std::filesystem::temp_directory_path(),
                          .agent = plan::Agent{{{"/bin/sh", "-c", agent}, agent}}};
    Redactor redactor;
    const auto setup = history::setup_of(plan, experiment, redactor);
    history::Log log(monotonic_now);
    log.add("", history::ExperimentStart{setup.name});
    RunContext context(plan, redactor, log);
    tasks::AgentProfile profile;
    return report::in_words(run_experiment(
        context, {.experiment = experiment,
                  .setup = setup,
                  .profile = profile,
                  .enough_to_fail = enough_to_fail,
                  .on_trial = [&](const std::string& trial) { trials.push_back(trial); }}));
  }

  plan::Experiment experiment{
      .name = "bad-payload",
      .faults = {{.how = plan::Corrupt{{plan::Mutation::empty, plan::Mutation::truncated_json}},
                  .target = {"task"}}},
      .task = {.payload = R"({"text": "hello"})",
               .settle = 1ms,
               .success = {.output = Regex("^sent")},
               .failure = {.output = Regex("^rejected")}}};
  std::vector<std::string> trials;
};

TEST_F(RunExperiment, RunsAControlAndThenEachVariant) {
  const auto result = run(checks_payload);
  EXPECT_EQ(result.status, judge::Status::passed) << result.reason;
  EXPECT_THAT(trials, ElementsAre("control", "treatment 1 of 2 (empty)",
                                  "treatment 2 of 2 (truncated-json)"));
}

TEST_F(RunExperiment, TreatsNothingAfterAFailedControl) {
  EXPECT_EQ(run("echo rejected; exit 1").status, judge::Status::inconclusive);
  EXPECT_THAT(trials, ElementsAre("control"));
}

TEST_F(RunExperiment, RunsOnlyAControlWithNoFault) {
  experiment.faults.clear();
  run(checks_payload);
  EXPECT_THAT(trials, ElementsAre("control"));
}

TEST_F(RunExperiment, SkipsLaterRoundsOnlyOnceItHasFailed) {
  experiment.trials = 2;
  EXPECT_EQ(run(checks_payload, 1).trials, 2);
  trials.clear();
  const auto result = run("grep -q 'hello\"}' && echo sent || kill -SEGV $$", 1);
  EXPECT_EQ(result.status, judge::Status::open) << result.reason;
  EXPECT_EQ(result.trials, 1);
  EXPECT_THAT(trials, testing::Contains("treatment 2 of 4 (truncated-json)"));
  EXPECT_THAT(trials, testing::Not(testing::Contains("treatment 3 of 4 (empty)")));
}

}  // namespace
}  // namespace squall::runner
