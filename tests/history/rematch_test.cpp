#include "history/rematch.h"

#include <gmock/gmock.h>

#include <set>

#include "base/random.h"
#include "base/redact.h"
#include "base/words.h"

namespace squall::history {
namespace {

using plan::CallPattern;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Kind = Signal::Kind;

// One task, recorded under the patterns of `original` and matched again under those of `edited`.
class Rematch : public testing::Test {
 protected:
  void add(Duration at, Body body) {
    events.push_back({events.size() + 1, at, "t", std::move(body)});
  }
  static CallStart call(const std::string& name, int depth = -1) {
    const auto parsed = CallPattern::parse(name);
    const auto& [dependency, verb, path] = std::tie(parsed.dependency, parsed.verb, parsed.path);
    CallStart start{{.name = {dependency, verb, path}, .access = access_of(verb, verb != "GET")}};
    start.depth = depth >= 0 ? depth : static_cast<int>(std::ranges::count(path, '/'));
    start.call = 1;
    return start;
  }
  static std::vector<plan::Effect> effect(const std::string& pattern) {
    return {{CallPattern::parse(pattern)}};
  }
  // The reason why the history cannot answer, or "".
  std::string doubt() {
    set_patterns(setup, original, redactor);
    return rematch(edited, redactor, setup, events).value_or(Gap{}).reason;
  }
  std::string as_effect(const std::string& pattern, const CallStart& start) {
    events.clear();
    add(0s, start);
    edited.effects = effect(pattern);
    return !doubt().empty() ? "unknown" : first_call().effects.empty() ? "no" : "yes";
  }
  const CallStart& first_call() const { return std::get<CallStart>(events.front().body); }
  std::vector<std::string> signals() const {
    std::vector<std::string> found;
    for (const auto& event : events)
      if (const auto* signal = std::get_if<Signal>(&event.body))
        found.push_back(std::string(word(signal->kind)) + " " + signal->text);
    return found;
  }

  plan::Task original, edited;
  history::Setup setup;
  Events events;
  Redactor redactor;
};

TEST_F(Rematch, AnswersAPatternOnlyWhereTheTemplateSettlesIt) {
  for (const auto& [pattern, stored, answer] : std::vector<std::array<std::string, 3>>{
           {"api POST /events", "api POST /events", "yes"},
           {"api", "api POST /*", "yes"},
           {"api * /users/*/lock", "api POST /users/*/lock", "yes"},
           {"api POST /users/*", "api POST /users/*/lock", "yes"},
           {"api PUT /users/7", "api POST /users/*", "no"},
           {"api POST /users/*/unlock", "api POST /users/*/lock", "no"},
           {"api POST /users/*/lock", "api POST /users/*", "no"},
           {"api POST /users/7", "api POST /users/*", "unknown"},
           {"api POST /users/a*", "api POST /users/*", "unknown"},
           {"api CALL send_mail", "api CALL send_[redacted]", "unknown"}})
    EXPECT_EQ(as_effect(pattern, call(stored)), answer) << pattern << " on " << stored;
  EXPECT_EQ(as_effect("api POST /users/*/lock", call("api POST /users/*", 3)), "unknown");
}

TEST_F(Rematch, AnswersAnOperationButNotABody) {
  auto start = call("api POST /rpc");
  start.name.operation = "pay";
  EXPECT_EQ(as_effect("api POST /rpc pay", start), "yes");
  EXPECT_EQ(as_effect("api POST /rpc quote", start), "no");
  EXPECT_EQ(as_effect("api POST /rpc body~rent", start), "unknown");
  EXPECT_EQ(as_effect("api PUT /rpc body~rent", start), "no");
}

TEST_F(Rematch, NeverContradictsTheRealName) {
  Random random(7);
  const auto pick = [&](const std::vector<std::string>& parts) {
    std::string path;
    for (auto count = random.next() % 4 + 1; count > 0; --count)
      path += parts[random.next() % parts.size()];
    return path;
  };
  std::set<std::string> answers;
  for (int i = 0; i < 1000; ++i) {
    const auto path = pick({"/users", "/lock", "/17", "/a7", ":17", "/"});
    const auto pattern = "api POST " + pick({"/users", "/lock", "/17", "/*", "*", "/a*", ":*"});
    const auto answer = as_effect(pattern, call("api POST " + redactor.template_of(path),
                                                static_cast<int>(std::ranges::count(path, '/'))));
    const bool truth = CallPattern::parse(pattern).matches({"api", "POST", path});
    EXPECT_NE(answer, truth ? "no" : "yes") << pattern << " on " << path;
    answers.insert(answer);
  }
  EXPECT_THAT(answers, ElementsAre("no", "unknown", "yes"));
}

TEST_F(Rematch, KeepsWhatTheRunsOwnPatternMatchedInTheRealName) {
  original.effects = effect("api POST /users/7");
  edited.effects = {{CallPattern::parse("api GET")}, original.effects->front()};
  auto start = call("api POST /users/*");
  start.effects = {0};
  add(0s, start);
  EXPECT_EQ(doubt(), "");
  EXPECT_THAT(first_call().effects, ElementsAre(1));
}

TEST_F(Rematch, DoesNotTakeTwoRedactedPatternsForOne) {
  original.effects = effect("api POST /users/9f86d081884c7d65");
  auto start = call("api POST /users/*");
  start.effects = {0};
  EXPECT_EQ(as_effect("api POST /users/2c26b46b68ffc68f", start), "unknown");
}

TEST_F(Rematch, CountsNoRefusedConnectionAsAnEffect) {
  auto start = call("api connect");
  start.access = Access::none;
  EXPECT_EQ(as_effect("api", start), "no");
}

TEST_F(Rematch, PutsSignalsWhereTheirLinesCameAndHidesNoMissingEvent) {
  original.success.output = Regex("old");
  edited.success.output = Regex("booked");
  edited.failure.output = Regex("not booked");
  add(1s, Signal{.text = "old", .by_pattern = true});
  add(3s, Lifted{});
  add(5s, Transcript{{{1s, 1, "old"}, {2s, 2, "not booked"}, {4s, 3, "booked"}}});
  ++events.back().seq;
  EXPECT_EQ(doubt(), "");
  EXPECT_THAT(signals(), ElementsAre("failure not booked", "success booked"));
  ASSERT_EQ(events.size(), 4);
  EXPECT_TRUE(std::holds_alternative<Lifted>(events[1].body));
  EXPECT_EQ(events[1].seq, events[0].seq + 1);
  EXPECT_EQ(events[3].seq, events[1].seq + 3);
}

TEST_F(Rematch, FindsAClaimThatSpansTheLinesOfAnAnswer) {
  edited.success.output = Regex(R"(a\nb)");
  add(2s, Answer{});
  add(3s, Transcript{{{1s, 1, "a"}, {1s, 2, "b"}}, "a\nb\n"});
  EXPECT_EQ(doubt(), "");
  EXPECT_EQ(signals().size(), 1);
}

TEST_F(Rematch, LeavesSignalsThatNoPatternMadeAndTurnsAWarningBackIntoTrouble) {
  original.warning.output = Regex("slow");
  add(1s, Signal{.kind = Kind::failure, .source = Signal::Source::reply, .text = "reply 500"});
  add(1s,
      Signal{.kind = Kind::warning, .text = "slow", .normalized_digest = "d", .by_pattern = true});
  EXPECT_EQ(doubt(), "");
  EXPECT_THAT(signals(), ElementsAre("failure reply 500", "trouble slow"));
}

TEST_F(Rematch, MovesASignalFromOneCallToAnother) {
  original.success.calls = {CallPattern::parse("api POST /old")};
  edited.failure.calls = {CallPattern::parse("api POST /new")};
  auto old = call("api POST /old");
  old.usual_role = std::exchange(old.role, Role::report);
  old.call = 2;
  add(0s, old);
  add(0s, Signal{.source = Signal::Source::call, .by_pattern = true});
  for (const auto result : {Answered::Result::refused, Answered::Result::done}) {
    add(1s, call("api POST /new"));
    add(1s, Answered{.call = 1, .result = result});
  }
  add(2s, TaskClose{});
  EXPECT_EQ(doubt(), "");
  EXPECT_EQ(first_call().role, Role::tool);
  EXPECT_THAT(signals(), ElementsAre("failure api POST /new"));
}

TEST_F(Rematch, CannotAnswerABodyPattern) {
  edited.success = {.calls = {CallPattern::parse("api POST")}, .body = Regex("done")};
  add(0s, call("api POST /hooks"));
  EXPECT_THAT(doubt(), HasSubstr("`body`"));
}

TEST_F(Rematch, NeedsAllOfTheOutputOnlyForANewOutputPattern) {
  for (const auto loss : {Transcript::Loss::redacted, Transcript::Loss::over_limit}) {
    events.clear();
    add(0s, Transcript{.loss = loss});
    edited.success.output = original.success.output = Regex("booked");
    EXPECT_THAT(doubt(), IsEmpty());
    edited.success.output = Regex("sent");
    EXPECT_THAT(doubt(), HasSubstr("output"));
  }
}

TEST_F(Rematch, TakesOnlyNewCountsForAGatewaysHistory) {
  setup.gateway = true;
  edited.effects = original.effects = effect("api POST");
  edited.effects->front().max = 2;
  EXPECT_EQ(doubt(), "");
  edited.effects = effect("api PUT");
  EXPECT_THAT(doubt(), HasSubstr("gateway"));
}

TEST_F(Rematch, CannotCountHeartbeats) {
  add(0s, Heartbeat{call("api POST /ping")});
  edited.effects = effect("api POST /events");
  EXPECT_EQ(doubt(), "");
  edited.effects = effect("api POST");
  EXPECT_THAT(doubt(), HasSubstr("heartbeat"));
}

TEST_F(Rematch, DoubtsAWorkersTaskThatWasNotWatchedPastItsNewClaim) {
  setup.shape = plan::Shape::worker;
  original.success.output = Regex("saved");
  for (const auto& [pattern, settled, answered] :
       {std::tuple("first", true, true), std::tuple("last", true, false),
        std::tuple("never", true, false), std::tuple("never", false, true)}) {
    events.clear();
    add(2s, Signal{.text = "saved", .by_pattern = true});
    add(2500ms, Transcript{{{1s, 1, "first"}, {2s, 2, "saved"}, {2400ms, 3, "last"}}});
    add(2500ms, TaskClose{.settled = settled});
    edited.success.output = Regex(pattern);
    EXPECT_EQ(doubt().empty(), answered) << pattern << settled;
  }
}

TEST_F(Rematch, DoubtsANewEffectWhoseRetryWasNotAwaited) {
  setup.shape = plan::Shape::service;
  edited.effects = effect("api GET");
  add(1s, Answer{.status = 200});
  add(2s, call("api GET /send"));
  add(2s, CallEnd{.call = 1, .outcome = CallEnd::Outcome::reset});
  EXPECT_THAT(doubt(), HasSubstr("retried"));
}

TEST_F(Rematch, DoubtsANewEffectThatMayCarryAnUnfinishedAnswer) {
  edited.effects = effect("api POST");
  add(1s, FaultFired{.mode = plan::Model::Mode::length});
  add(2s, call("api POST /events"));
  EXPECT_THAT(doubt(), HasSubstr("unfinished"));
}

}  // namespace
}  // namespace squall::history
