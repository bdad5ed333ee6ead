#include "report/status.h"

#include <gmock/gmock.h>

namespace squall::report {
namespace {

std::string status_at_width(int width) {
  const ledger::ExperimentStatus status{.name = "tool-down",
                                        .question = "Does the agent give up in time?"};
  return status_table({.experiments = {status}}, {.width = width}, {});
}

TEST(StatusTable, PutsTheQuestionBesideItsRowWhereThereIsRoom) {
  EXPECT_THAT(status_at_width(100),
              testing::StartsWith(
                  "experiment  verdict  status   age  owner  expires  question\n"
                  "tool-down   -        not run  -    -      -        Does the agent give up in "
                  "time?\n\n"));
}

TEST(StatusTable, PutsTheQuestionBeneathItsRowOnANarrowTerminal) {
  EXPECT_THAT(status_at_width(60),
              testing::StartsWith("experiment  verdict  status   age  owner  expires\n"
                                  "tool-down   -        not run  -    -      -\n"
                                  "  Does the agent give up in time?\n\n"));
}

}  // namespace
}  // namespace squall::report
