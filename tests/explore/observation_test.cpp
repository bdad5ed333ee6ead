#include "explore/observation.h"

#include <gmock/gmock.h>

#include "explore/probes.h"
#include "explore/support.h"
#include "protocols/http/imitation.h"

namespace squall::explore {
namespace {

// The probes that imitate the upstream, at each call of a control that books and then reads.
std::vector<std::string> imitations_for(const std::string& id_read, const std::string& reply) {
  history::CallStart write{{.name = book.name, .access = history::Access::write}};
  write.call = 1;
  write.normalized_digest = "write";
  history::CallStart read{{.name = {"calendar", "GET", "/events/*"}, .ids = {id_read}}};
  read.call = 2;
  history::Log log([] { return 0us; });
  log.add("", history::TrialStart{});
  for (const auto& body : std::vector<history::Body>{
           history::TaskStart{}, write, history::Answered{.call = 1, .ids = {"made"}},
           history::CallEnd{.call = 1}, read, history::CallEnd{.call = 2}})
    log.add("t", body);
  auto seen = observe({}, log.events(), {});
  add_reply_forms(seen,
                  {{.normalized_digest = "write", .reply = protocols::reply_with(200, reply)}});

  const auto plan = plan_of(scheduler_file);
  std::vector<std::string> tried;
  for (const auto& point : points_of(plan, seen.steps))
    for (const auto& probe : call_probes())
      if (const auto fault = fault_at(probe, point, plan);
          fault && fault->kind() >= plan::FaultKind::reply)
        tried.push_back((point.call.verb + " ").append(probe.name));
  return tried;
}

TEST(Probes, TellOnlyTheLiesThatTheAgentCouldCatch) {
  using testing::ElementsAre;
  EXPECT_THAT(imitations_for("made", R"({"ok":true,"id":"a"})"),
              ElementsAre("POST error-in-200", "POST dropped-write", "GET stale-read"));
  EXPECT_THAT(imitations_for("another", R"({"id":"a"})"), ElementsAre("GET stale-read"));
}

}  // namespace
}  // namespace squall::explore
