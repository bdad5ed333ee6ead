#include "plan/warnings.h"

#include <gmock/gmock.h>

#include "loader/load.h"

namespace squall::loader {
namespace {

using namespace plan;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<std::string> warnings_in(const std::string& keys) {
  return warnings_about(
      parse("dependencies:\n"
            "  crm: {protocol: http, upstream: 'http://127.0.0.1:1/v1/', env: CRM}\n"
            "  mail: {protocol: http, upstream: 'http://127.0.0.1:2', env: MAIL}\n" +
                keys,
            "f.yaml", Use::check, [](const std::string&) { return std::nullopt; }));
}

TEST(Warnings, NameAPatternThatRepeatsTheUpstreamsPath) {
  for (const auto* keys :
       {"task: {effects: crm POST /v1/tickets}", "task: {fallback: crm POST /v1/tickets}",
        "task: {failure: {call: crm POST /v1/tickets}, effects: crm POST /v1/tickets}",
        "experiments: [{name: e, question: q, fault: {kind: outage, target: crm POST "
        "/v1/tickets}}]"})
    EXPECT_THAT(warnings_in(keys), ElementsAre(HasSubstr("mean \"crm POST /tickets\"?"))) << keys;
  EXPECT_THAT(
      warnings_in("task: {effects: [crm POST /v10/x, crm POST /x/v1, crm, mail POST /v1/x]}"),
      IsEmpty());
}

TEST(Warnings, NameANearMissOfTheTasksId) {
  for (const std::string slip : {"{{ task }}", "{{task_id}}", "{{ taskId }}", "{{TASK}}"}) {
    EXPECT_THAT(warnings_in("task: {payload: '{{task}} " + slip + "'}"),
                ElementsAre(HasSubstr(slip + " in the payload")));
    EXPECT_THAT(warnings_in("agent: {command: 'agent " + slip + "'}"),
                ElementsAre(HasSubstr(slip + " in the agent's command")));
  }
  EXPECT_THAT(warnings_in("task: {payload: '{{task}} {{ name }} {{tasks}} ${SQUALL_TASK}'}"),
              IsEmpty());
}

}  // namespace
}  // namespace squall::loader
