#include "tasks/admission.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <set>
#include <thread>

#include "infer/digests.h"
#include "tasks/canary.h"

namespace squall::tasks {
namespace {

using history::Group;
using testing::ElementsAre;
using testing::HasSubstr;

const std::string canary = "sq-0123abcd-00001";
const plan::BlastRadius everyone{
    .max_tasks = 10, .duration = 1min, .max_concurrent = 10, .percent = 100};

int from(int low, int high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

std::shared_ptr<const plan::Plan> plan_with(const plan::BlastRadius& radius, const plan::Key& key) {
  return std::make_shared<const plan::Plan>(
      plan::Plan{.experiments = {{.name = "calendar-down",
                                  .faults = {{.target = plan::CallPattern::parse("calendar")}},
                                  .task = {.deadline = 10s, .key = key},
                                  .blast_radius = radius}}});
}

// A admission on a simulated clock, whose fault resets every call to calendar.
struct Armed {
  explicit Armed(const plan::BlastRadius& radius, std::uint64_t seed = 1, const plan::Key& key = {})
      : plan(plan_with(radius, key)),
        admission(plan, plan->experiments.front(), redactor, seed, [this] { return now; }) {}

  std::optional<CallHandle> call(const std::string& key, const protocols::Head& head = {}) {
    protocols::Request request{.verb = "GET", .path = "/events"};
    if (!admission.claims(key, false, head)) return std::nullopt;
    return admission.begin({.name = "calendar"}, key, head, request);
  }
  bool faults(const std::string& key, const protocols::Head& head = {}) {
    const auto handle = call(key, head);
    return handle && !handle->action.forwards();
  }
  bool faults_command(const std::string& body) {
    protocols::Request request{.verb = "SET", .path = "state", .body = body};
    const auto handle = admission.begin_command(
        {.name = "calendar", .protocol = protocols::Protocol::named("redis")}, request);
    return handle && !handle->action.forwards();
  }
  // Gives up the places of the tasks that have closed, as the gateway does once it has judged them.
  std::vector<std::string> judge() {
    std::vector<std::string> closed;
    for (const auto& event : admission.advance().events)
      if (std::holds_alternative<history::TaskClose>(event.body)) closed.push_back(event.task);
    for (const auto& id : closed) admission.release(id, 0s);
    return closed;
  }

  Duration now{};
  Redactor redactor;
  std::shared_ptr<const plan::Plan> plan;
  Admission admission;
};

TEST(Admission, NeverFaultsPastACapOrAStop) {
  int faults_seen = 0;
  EXPECT_TRUE(rc::check([&](std::uint64_t seed) {
    const plan::BlastRadius radius{.max_tasks = from(1, 8),
                                   .duration = 1s * from(5, 90),
                                   .max_concurrent = from(1, 3),
                                   .percent = from(10, 100)};
    Armed armed(radius, seed);
    std::set<std::string> treated;
    std::set<std::string> open;
    std::map<std::string, Duration> last_spared;
    bool stopped = false;
    std::string first_reason;
    for (int step = 0; step < 200; ++step) {
      const auto key = "request-" + std::to_string(step / 4 + from(0, 6));
      if (const int move = from(0, 199); move < 150) {
        if (!armed.faults(key)) {
          RC_ASSERT(!open.contains(live_task_id(key)) || stopped || armed.now >= radius.duration);
          last_spared[key] = armed.now;
          continue;
        }
        ++faults_seen;
        RC_ASSERT(!stopped && armed.now < radius.duration);
        // A key that was left out is new again only after a deadline of silence.
        if (treated.insert(key).second) {
          RC_ASSERT(!last_spared.contains(key) || armed.now - last_spared[key] >= 10s);
          open.insert(live_task_id(key));
        }
        RC_ASSERT(open.contains(live_task_id(key)));
        RC_ASSERT(std::ssize(treated) <= radius.max_tasks);
        RC_ASSERT(std::ssize(open) <= radius.max_concurrent);
      } else if (move < 180) {
        armed.now += 500ms * from(0, 10);
      } else if (move < 198) {
        for (const auto& id : armed.judge()) open.erase(id);
        const auto progress = armed.admission.advance();
        RC_ASSERT(progress.treated == std::ssize(treated));
        RC_ASSERT(progress.controls <= radius.max_tasks);
        if (progress.stop && first_reason.empty()) first_reason = progress.stop->reason;
        RC_ASSERT(progress.stop.value_or(blast::Stop{}).reason == first_reason);
      } else {
        if (move == 198)
          armed.admission.stop({"halted at step " + std::to_string(step)});
        else
          armed.admission.count_bad("step " + std::to_string(step));
        for (const auto& id : armed.judge()) open.erase(id);
        stopped = true;
      }
    }
  }));
  EXPECT_GT(faults_seen, 100);
}

TEST(Admission, HoldsItsCapAcrossThreads) {
  Armed armed({.max_tasks = 25, .duration = 1min, .max_concurrent = 100, .percent = 100});
  std::array<std::set<int>, 4> faulted;
  {
    std::vector<std::jthread> threads;
    threads.reserve(faulted.size());
    for (auto& seen : faulted)
      threads.emplace_back([&] {
        for (int i = 0; i < 500; ++i)
          if (armed.faults("request-" + std::to_string(i))) seen.insert(i);
      });
  }
  EXPECT_EQ(faulted.front().size(), 25);
  EXPECT_THAT(faulted, testing::Each(faulted.front()));
}

TEST(Admission, FollowsAControlOfTheSameSizeWithoutFaultingIt) {
  Armed armed({.max_tasks = 5000, .duration = 1min, .max_concurrent = 5000, .percent = 10});
  int faulted = 0;
  for (int i = 0; i < 3000; ++i) faulted += armed.faults("request-" + std::to_string(i)) ? 1 : 0;
  const auto progress = armed.admission.advance();
  EXPECT_EQ(progress.treated, faulted);
  EXPECT_NEAR(progress.treated, 300, 60);
  EXPECT_NEAR(progress.controls, 300, 60);
}

TEST(Admission, KeepsOutATaskThatFoundTheBudgetFull) {
  Armed armed({.max_tasks = 10, .duration = 1min, .percent = 100});
  EXPECT_TRUE(armed.faults("first"));
  armed.now = 9s;
  EXPECT_FALSE(armed.faults("second"));
  armed.now = 10s;
  EXPECT_THAT(armed.judge(), ElementsAre(live_task_id("first")));
  EXPECT_FALSE(armed.faults("first"));
  EXPECT_FALSE(armed.faults("second"));
  EXPECT_TRUE(armed.faults("third"));
}

TEST(Admission, TreatsOnlyRegisteredCanariesWithoutPercent) {
  Armed armed({.max_tasks = 1, .duration = 1min});
  const std::string control = "sq-0123abcd-00002";
  EXPECT_FALSE(armed.faults(canary));
  ASSERT_TRUE(armed.admission.start_canary(canary, {.group = Group::treatment}, {}));
  ASSERT_TRUE(armed.admission.start_canary(control, {.group = Group::control}, {}));
  EXPECT_FALSE(armed.admission.start_canary("sq-0123abcd-00003", {.group = Group::treatment}, {}));
  EXPECT_TRUE(armed.faults(canary));
  EXPECT_TRUE(armed.faults(trace_id_of(canary)));
  EXPECT_TRUE(armed.faults_command("state " + canary));
  EXPECT_FALSE(armed.faults_command("state " + canary + "0"));
  EXPECT_FALSE(armed.faults(control));
  EXPECT_FALSE(armed.faults("request-1"));
}

TEST(Admission, SparesCallsWithNoUsableKey) {
  Armed armed(everyone);
  EXPECT_FALSE(armed.faults(""));
  EXPECT_FALSE(armed.faults(std::string(limits::key_bytes + 1, 'k')));
  EXPECT_TRUE(armed.faults(std::string(limits::key_bytes, 'k')));
}

TEST(Admission, MatchesAtATasksFirstRequestOnly) {
  auto radius = everyone;
  radius.match_headers = {{"x-tenant", "internal"}};
  Armed armed(radius);
  const protocols::Head internal{.fields = {{"X-Tenant", "internal"}}};
  EXPECT_TRUE(armed.faults("ours", internal));
  EXPECT_TRUE(armed.faults("ours"));
  EXPECT_FALSE(armed.faults("theirs", {.fields = {{"X-Tenant", "internal-eu"}}}));
  EXPECT_FALSE(armed.faults("theirs", internal));
}

TEST(Admission, DoesNotJoinATaskThatMayHaveBegunBeforeArming) {
  Armed armed(everyone);
  armed.admission.older_tasks_open = true;
  EXPECT_FALSE(armed.faults("older"));
  EXPECT_TRUE(armed.admission.claims("newer", true, {}));
  EXPECT_TRUE(armed.faults("newer"));
  armed.admission.older_tasks_open = false;
  EXPECT_FALSE(armed.faults("older"));
}

TEST(Admission, DoesNotJoinATaskWhoseKeyWasSeenBeforeArming) {
  blast::RecentKeys seen(10s);
  for (const auto* key : {"older", "asked-again"}) seen.add(blast::RecentKeys::hash_of(key), 0s);
  Armed armed(everyone);
  armed.admission.exclude(seen, 5s);
  EXPECT_FALSE(armed.faults("older"));
  EXPECT_TRUE(armed.faults("newer"));
  EXPECT_TRUE(armed.admission.claims("asked-again", true, {})) << "its start is in plain sight";
}

TEST(Admission, TakesNoPlaceholderForAKey) {
  Armed armed(everyone);
  for (const auto* key : {"undefined", "None", "null", "[object Object]", "0", "0000-00"})
    EXPECT_FALSE(armed.faults(key)) << key;
  for (const auto* key : {"nonesuch", "0001"}) EXPECT_TRUE(armed.faults(key)) << key;
}

TEST(Admission, StopsFaultingAKeyThatASecondRequestCarries) {
  Armed armed(everyone);
  ASSERT_TRUE(armed.admission.claims("shared", true, {.method = "POST"}));
  EXPECT_FALSE(armed.admission.claims("shared", true, {.method = "OPTIONS"}));
  EXPECT_TRUE(armed.faults("shared"));
  EXPECT_FALSE(armed.admission.claims("shared", true, {.method = "POST"}));
  EXPECT_FALSE(armed.faults("shared"));
}

TEST(Admission, BoundsTheFaultsOfAKeyOnlyWhereItsRequestsAreUnseen) {
  Armed armed(everyone);
  ASSERT_TRUE(armed.admission.claims("fronted", true, {}));
  std::map<std::string, int> faulted;
  for (int i = 0; i < 100; ++i)
    for (const auto* key : {"fronted", "unseen"}) faulted[key] += armed.faults(key) ? 1 : 0;
  EXPECT_EQ(faulted["fronted"], 100);
  EXPECT_EQ(faulted["unseen"], 2 * armed.admission.experiment().task.max_attempts);
}

TEST(Admission, DoesNotFaultACommandThatMerelyMentionsALiveKey) {
  Armed armed(everyone, 1, {.json = "/id"});
  ASSERT_TRUE(armed.faults("request-1234"));
  EXPECT_TRUE(armed.faults_command(R"(state {"id": "request-1234"})"));
  EXPECT_FALSE(armed.faults_command(R"(state {"id": "other", "after": "request-1234"})"));
}

TEST(Admission, FreesAHeldCallAtAHaltOrByTheClockAlone) {
  for (const bool halts : {true, false}) {
    Armed armed(everyone);
    armed.now = 55s;
    const auto handle = armed.call("held").value();
    EXPECT_EQ(handle.release(), Release::not_yet);
    if (halts)
      armed.admission.stop({"halted"});
    else
      armed.now = 1min;
    EXPECT_EQ(handle.release(), Release::let_through);
  }
}

TEST(Admission, LeavesATicketHarmlessOnceItIsGone) {
  auto armed = std::make_unique<Armed>(everyone);
  auto handle = armed->call("held").value();
  armed.reset();
  handle.answered({});
  handle.ended({});
  EXPECT_EQ(handle.release(), Release::let_through);
}

TEST(Admission, EndsATaskAtItsOwnRootSpan) {
  Armed armed(everyone);
  const std::string trace(32, 'a');
  const auto parent = "00-" + trace + "-0123456789abcdef-01";
  ASSERT_TRUE(armed.faults("traced", {.fields = {{"traceparent", parent}}}));
  armed.admission.span_ended(std::string(32, 'b'), false, 0s);
  armed.now = 1s;
  EXPECT_THAT(armed.judge(), ElementsAre());
  armed.admission.span_ended(trace, false, 1s);
  armed.now = 2s;
  EXPECT_THAT(armed.judge(), ElementsAre(live_task_id("traced")));
}

TEST(Admission, KeepsOnlyASaltedDigestOfAKey) {
  Armed armed(everyone);
  ASSERT_TRUE(armed.faults("ann"));
  armed.now = 10s;
  EXPECT_THAT(armed.judge(), ElementsAre(live_task_id("ann")));
  EXPECT_THAT(live_task_id("ann"), testing::MatchesRegex("key-[0-9a-f]{12}"));
  EXPECT_NE(live_task_id("ann"), "key-" + digest("ann", 12));
}

TEST(Admission, AbortsWhenItsEventsAreNotCollected) {
  Armed armed(everyone);
  for (std::size_t i = 0; i <= limits::waiting_events; ++i)
    armed.admission.tracker().note("", history::Lifted{});
  EXPECT_THAT(armed.admission.advance().stop.value().reason, HasSubstr("overflowed"));
  EXPECT_FALSE(armed.faults("late"));
}

}  // namespace
}  // namespace squall::tasks
