#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <map>

#include "blast/backlog.h"
#include "blast/budget.h"
#include "blast/health.h"
#include "blast/recent_keys.h"
#include "blast/refusals.h"
#include "loader/load.h"

namespace squall::blast {
namespace {

using testing::HasSubstr;
using testing::Optional;

int from(int low, int high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

std::string key(int number) { return "request-" + std::to_string(number); }

TEST(Budget, AdmitsExactlyWhatItsCapsAndStopsAllow) {
  EXPECT_TRUE(rc::check([] {
    const plan::BlastRadius radius{.max_tasks = from(1, 12),
                                   .duration = 1s * from(1, 60),
                                   .max_concurrent = from(1, 4),
                                   .abort_bad_tasks = from(1, 3)};
    Budget budget(radius);
    std::map<Cohort, int> admitted;
    std::map<Cohort, int> open;
    Duration now{};
    int bad = 0;
    bool halted = false;
    std::string first_reason;
    const auto is_over = [&] {
      return halted || bad >= radius.abort_bad_tasks || now >= radius.duration ||
             (admitted[Cohort::treatment] == radius.max_tasks && open[Cohort::treatment] == 0);
    };
    for (int step = 0; step < 150; ++step) {
      const auto cohort = from(0, 1) == 0 ? Cohort::treatment : Cohort::control;
      if (const int move = from(0, 99); move < 50) {
        const bool fits = !is_over() && admitted[cohort] < radius.max_tasks &&
                          open[cohort] < radius.max_concurrent;
        RC_ASSERT(budget.admit(cohort, now) == fits);
        admitted[cohort] += fits ? 1 : 0;
        open[cohort] += fits ? 1 : 0;
      } else if (move < 80 && open[cohort] > 0) {
        budget.release(cohort);
        --open[cohort];
      } else if (move < 97) {
        now += 250ms * from(0, 4);
      } else if (move < 99) {
        budget.count_bad("task " + std::to_string(++bad) + " is hung");
      } else {
        budget.stop({"halted at step " + std::to_string(step)});
        halted = true;
      }
      RC_ASSERT(budget.admitted(cohort) == admitted[cohort]);
      RC_ASSERT(budget.open(cohort) == open[cohort]);
      const auto& stop = budget.stopped(now);
      RC_ASSERT(stop.has_value() == is_over());
      if (stop && first_reason.empty()) first_reason = stop->reason;
      if (stop) RC_ASSERT(stop->reason == first_reason);
    }
  }));
}

TEST(Budget, LapsesAtItsDurationAndNotBefore) {
  const plan::BlastRadius radius{.max_tasks = 9, .duration = 10s, .max_concurrent = 9};
  Budget budget(radius);
  EXPECT_FALSE(budget.admit(Cohort::none, 0s));
  EXPECT_TRUE(budget.admit(Cohort::treatment, 10s - 1us));
  EXPECT_FALSE(budget.admit(Cohort::treatment, 10s));
  EXPECT_THAT(budget.stopped(10s).value().reason, HasSubstr("duration (10 s)"));
  EXPECT_FALSE(budget.stopped(10s).value().abort);
}

TEST(Budget, GivesBothGroupsAPlaceForATaskThatMissedTheFault) {
  const plan::BlastRadius radius{.max_tasks = 1, .duration = 10s};
  Budget budget(radius);
  for (const auto cohort : {Cohort::control, Cohort::treatment}) {
    ASSERT_TRUE(budget.admit(cohort, 0s));
    budget.release(cohort);
  }
  budget.return_place();
  EXPECT_TRUE(budget.admit(Cohort::control, 0s));
  EXPECT_TRUE(budget.admit(Cohort::treatment, 0s));
  budget.release(Cohort::treatment);
  EXPECT_THAT(budget.stopped(0s).value().reason, HasSubstr("max_tasks (1)"));
}

TEST(Budget, TakesNoTaskThatTheDurationWouldCutOff) {
  const plan::BlastRadius radius{.max_tasks = 9, .duration = 10s, .max_concurrent = 9};
  Budget budget(radius);
  budget.task_took(3s);
  budget.task_took(1s);
  EXPECT_TRUE(budget.admit(Cohort::treatment, 7s - 1us));
  EXPECT_FALSE(budget.admit(Cohort::treatment, 7s));
  EXPECT_FALSE(budget.stopped(7s));
}

TEST(Budget, WatchesTheAftermathAndAbortsIfADoubtStands) {
  const plan::BlastRadius radius{.max_tasks = 1, .duration = 1min};
  for (const bool doubt_passes : {true, false}) {
    Budget budget(radius);
    budget.observe({2s});
    budget.wind_up("its canaries were judged", 1s);
    EXPECT_FALSE(budget.stopped(3s - 1us));
    budget.observe({2s, "2 of 2 failed"});
    EXPECT_FALSE(budget.stopped(11s - 1us));
    if (doubt_passes) budget.observe({2s});
    EXPECT_EQ(budget.stopped(11s).value().reason,
              doubt_passes ? "its canaries were judged" : "aborted: 2 of 2 failed");
  }
}

TEST(Budget, AbortsAtTheLastBadTaskAndNamesIt) {
  const plan::BlastRadius radius{.max_tasks = 9, .duration = 10s, .abort_bad_tasks = 2};
  Budget budget(radius);
  budget.count_bad("a is hung");
  EXPECT_FALSE(budget.stopped(0s));
  budget.count_bad("b is lost");
  EXPECT_TRUE(budget.stopped(0s).value().abort);
  EXPECT_THAT(budget.stopped(0s).value().reason, HasSubstr("b is lost"));
}

TEST(Cohorts, TakeTheirSharesOfSequentialKeys) {
  constexpr int keys = 40'000;
  for (const double percent : {0.0, 1.0, 10.0, 50.0, 80.0, 100.0}) {
    std::map<Cohort, double> share;
    for (int i = 0; i < keys; ++i) share[cohort_of(7, key(i), percent)] += 100.0 / keys;
    const double tolerance = std::min(percent / 5, 1.0);
    EXPECT_NEAR(share[Cohort::treatment], percent, tolerance);
    EXPECT_NEAR(share[Cohort::control], std::min(percent, 100 - percent), tolerance);
  }
}

TEST(Cohorts, OfTwoSeedsAreIndependent) {
  int in_both = 0;
  for (int i = 0; i < 40'000; ++i)
    if (cohort_of(1, key(i), 10) == Cohort::treatment &&
        cohort_of(2, key(i), 10) == Cohort::treatment)
      ++in_both;
  EXPECT_NEAR(in_both, 400, 80);
}

TEST(Cohorts, KeepATreatedKeyAsPercentGrows) {
  EXPECT_TRUE(rc::check([](std::uint64_t seed, const std::string& any_key) {
    const int percent = from(1, 99);
    RC_ASSERT(cohort_of(seed, any_key, 0) == Cohort::none);
    RC_ASSERT(cohort_of(seed, any_key, percent) != Cohort::treatment ||
              cohort_of(seed, any_key, from(percent, 100)) == Cohort::treatment);
  }));
}

RecentKeys::Hash hash(int number) { return RecentKeys::hash_of(key(number)); }

TEST(RecentKeys, RememberAKeyForItsLifetimeAndNoMoreThanTwice) {
  EXPECT_TRUE(rc::check([] {
    RecentKeys keys(10s);
    std::map<int, Duration> added;
    Duration now{};
    for (int step = 0; step < 8; ++step) {
      now += 1500ms * from(0, 8);
      const int next = from(0, 5);
      keys.add(hash(next), now);
      added[next] = now;
      for (const auto& [known, at] : added)
        RC_ASSERT((keys.has(hash(known)) ? now - at < 20s : now - at >= 10s));
    }
  }));
}

TEST(RecentKeys, SeldomNameAKeyThatTheyNeverSaw) {
  RecentKeys keys(10s);
  for (int i = 0; i < 100'000; ++i) keys.add(hash(i), 0s);
  int mistaken = 0;
  for (int i = 100'000; i < 110'000; ++i) mistaken += keys.has(hash(i)) ? 1 : 0;
  EXPECT_LT(mistaken, 10);
}

TEST(RecentKeys, AreCopiedAsTheyStandAtThatTime) {
  RecentKeys keys(10s);
  keys.add(hash(1), 5s);
  const RecentKeys early(keys, 15s);
  keys.add(hash(2), 16s);
  EXPECT_TRUE(early.has(hash(1)));
  EXPECT_FALSE(early.has(hash(2)));
  EXPECT_FALSE(RecentKeys(keys, 1h).has(hash(2)));
}

Health traffic(std::uint64_t quick, std::uint64_t errors = 0, std::uint64_t slow = 0) {
  Health health;
  health[Problem::error] = errors;
  health.waits[Health::bucket_of(20ms)] = quick;
  health.waits[Health::bucket_of(3s)] = slow;
  return health;
}

std::optional<std::string> change(const Health& before, const Health& now) {
  return worsened(before, now, slow_after(before, 60s));
}

TEST(Health, NoticesErrorsAndSlowness) {
  EXPECT_THAT(change(traffic(1000, 10), traffic(100, 30)),
              Optional(HasSubstr("30 of 100 failed, against 1.0%")));
  EXPECT_THAT(change(traffic(1000), traffic(5, 5)), Optional(HasSubstr("5 of 5 failed")));
  EXPECT_THAT(change(traffic(1000), traffic(50, 0, 50)),
              Optional(HasSubstr("50 of 100 waited more than 0.26 s")));
}

Health replies(const std::map<int, std::uint64_t>& by_status) {
  Health health;
  for (const auto& [status, count] : by_status) {
    health.waits[Health::bucket_of(20ms)] += count;
    if (const auto problem = problem_of(status)) health[*problem] += count;
  }
  return health;
}

TEST(Health, NoticesAnyStatusThatBecomesCommon) {
  const auto before = replies({{200, 1000}});
  for (const int status : {302, 400, 401, 403, 404, 409, 429, 503})
    EXPECT_TRUE(change(before, replies({{200, 80}, {status, 20}}))) << status;
  for (const int status : {201, 204, 304})
    EXPECT_FALSE(change(before, replies({{status, 100}}))) << status;
}

TEST(Health, DoesNotLetACommonProblemHideANewOne) {
  const auto before = replies({{200, 600}, {404, 400}});
  EXPECT_THAT(change(before, replies({{200, 100}, {404, 80}, {401, 20}})),
              Optional(HasSubstr("20 of 200 were refused as unauthorized, against 0.0% of 1000")));
  EXPECT_FALSE(change(before, replies({{200, 100}, {404, 100}})));
}

TEST(Health, NoticesWhenMostFailuresBecomeAll) {
  EXPECT_TRUE(change(traffic(1000, 700), traffic(200, 200)));
  EXPECT_FALSE(change(traffic(1000, 700), traffic(200, 160)));
}

TEST(Health, GivesASmallBaselineTheBenefitOfItsDoubt) {
  EXPECT_FALSE(change(traffic(5), traffic(1000, 150)));
  EXPECT_TRUE(change(traffic(500), traffic(1000, 150)));
  EXPECT_THAT(change({}, traffic(1000, 150)), Optional(HasSubstr("none before the fault")));
  EXPECT_FALSE(change({}, replies({{200, 700}, {401, 300}})));
  EXPECT_TRUE(change({}, replies({{200, 10}, {401, 90}})));
}

TEST(Health, CountsABrokersErrorsAmongItsCalls) {
  Health now{.broker_calls = 100};
  now[Problem::error] = 30;
  EXPECT_THAT(change({.broker_calls = 500}, now), Optional(HasSubstr("30 of 100 failed")));
  now.broker_calls = 10'000;
  EXPECT_FALSE(change({.broker_calls = 500}, now));
}

// The lengths are a second apart, and those in `before` precede the fault.
std::optional<std::string> growth(const std::vector<int>& before, const std::vector<int>& after) {
  Backlog backlog(1);
  Duration now{};
  for (const int length : before) backlog.add(now += 1s, length, true);
  for (const int length : after) {
    backlog.add(now += 1s, length, false);
    if (auto how = backlog.growth()) return how;
  }
  return std::nullopt;
}

TEST(Backlog, NoticesAQueueThatKeepsGrowing) {
  EXPECT_THAT(growth({0, 1}, {10, 20, 30, 40}), Optional(HasSubstr("40 messages are waiting")));
  EXPECT_TRUE(growth({}, {0, 11, 12, 12, 13})) << "slowly";
  EXPECT_TRUE(growth({0, 10, 20}, {70, 120, 170})) << "faster than before";
}

TEST(Backlog, SparesNearMisses) {
  EXPECT_FALSE(growth({0, 1}, {3, 6, 9, 11})) << "a few messages";
  EXPECT_FALSE(growth({0, 1}, {0, 100, 90, 80, 70})) << "a burst that is draining";
  EXPECT_FALSE(growth({0, 10, 20}, {30, 40, 50, 60, 70})) << "it was growing already";
  EXPECT_FALSE(growth({500, 500}, {510, 520, 530, 520})) << "a long queue that wavers";
}

TEST(Health, LooksWorseWhenMostOfAFewRequestsFail) {
  EXPECT_TRUE(looks_worse(traffic(20), traffic(3, 2), 1s));
  EXPECT_TRUE(looks_worse(traffic(20), traffic(0, 0, 2), 1s));
  EXPECT_FALSE(looks_worse(traffic(20), traffic(1, 1), 1s));
  EXPECT_FALSE(looks_worse(traffic(20), traffic(4, 2), 1s));
  EXPECT_FALSE(looks_worse(traffic(20, 10), traffic(3, 3), 1s));
  EXPECT_FALSE(looks_worse({}, replies({{404, 3}}), 1s));
}

TEST(Health, SparesNearMisses) {
  EXPECT_FALSE(change(traffic(1000), traffic(0))) << "silence";
  EXPECT_FALSE(change(traffic(1000), traffic(4, 4))) << "too few to tell";
  EXPECT_FALSE(change(traffic(1000), traffic(100'000, 1900))) << "under two points more";
  EXPECT_FALSE(change(traffic(1000, 300), traffic(1000, 400))) << "it was failing already";
  EXPECT_FALSE(change(traffic(1000), traffic(850, 0, 150))) << "a slow minority";
  EXPECT_FALSE(change(traffic(900, 0, 100), traffic(0, 0, 100))) << "such waits were usual";
}

TEST(Health, SparesSteadyNoise) {
  EXPECT_TRUE(rc::check([] {
    const int errors_in_100 = from(0, 30);
    const int slow_in_100 = from(0, 30);
    const auto sample = [&](int requests) {
      Health health;
      for (int i = 0; i < requests; ++i) {
        ++health.waits[Health::bucket_of(from(0, 99) < slow_in_100 ? 3s : 20ms)];
        health[Problem::error] += from(0, 99) < errors_in_100 ? 1 : 0;
      }
      return health;
    };
    const auto before = sample(600);
    RC_ASSERT(!change(before, sample(from(1, 200))).has_value());
  }));
}

TEST(Health, TakesSlowFromTheBaselineOrElseFromTheTask) {
  EXPECT_EQ(slow_after(traffic(1000), 60s), 256ms);
  EXPECT_EQ(slow_after(traffic(990, 0, 10), 60s), 256ms);
  EXPECT_EQ(slow_after(traffic(980, 0, 20), 60s), 8192ms);
  EXPECT_EQ(slow_after(traffic(4), 3s), 4096ms);
  EXPECT_EQ(Health::bucket_of(24h), Health::buckets - 1);
  EXPECT_EQ(traffic(30, 5).since(traffic(10, 1)).total(), 20);
  EXPECT_EQ(traffic(30, 5).since(traffic(10, 1))[Problem::error], 4);
}

const std::string service = "http: {url: 'http://127.0.0.1:9000/'}";
const std::string fronted = "http: {url: 'http://127.0.0.1:9000/', listen: '127.0.0.1:9001'}";
const std::string list = "queue: {dependency: jobs, name: tasks, type: list}";
const std::string stream = "queue: {dependency: jobs, name: tasks, type: stream}";
const std::string json_key = ", key: {json: /id}";
const std::string live = ", percent: 1";

struct Attempt {
  std::string fault = "kind: outage, target: calendar";
  std::string radius;
  std::string task = fronted;
  std::string rest;
  Observed observed;
};

plan::Plan plan_of(const Attempt& attempt) {
  const std::string dependencies = R"(version: 1
dependencies:
  calendar: {protocol: http, upstream: 'http://127.0.0.1:8001', listen: '127.0.0.1:9101'}
  model: {protocol: openai, upstream: 'http://127.0.0.1:8002', listen: '127.0.0.1:9102'}
  jobs: {protocol: redis, upstream: 'redis://127.0.0.1:8003', listen: '127.0.0.1:9103'}
)";
  return loader::parse(dependencies + R"(task: {payload: '{"id": "{{task}}"}', )" + attempt.task +
                           "}\nexperiments:\n  - name: one\n    question: Does it hold?\n" +
                           "    fault: {" + attempt.fault + "}\n" +
                           "    blast_radius: {max_tasks: 5, duration: 1m" + attempt.radius +
                           "}\n" + attempt.rest,
                       "squall.yaml", loader::Use::serve,
                       [](const std::string&) { return std::optional<std::string>(); });
}

std::string answer_to(const Attempt& attempt) {
  const auto plan = plan_of(attempt);
  return refusal(plan, plan.experiments.front(), attempt.observed).value_or("armed");
}

TEST(Refusal, NeedsABlastRadius) {
  auto plan = plan_of({});
  EXPECT_FALSE(refusal(plan, plan.experiments.front(), {}));
  plan.experiments.front().blast_radius.reset();
  EXPECT_THAT(refusal(plan, plan.experiments.front(), {}), Optional(HasSubstr("blast_radius")));
}

TEST(Refusal, NeverAllowsAnOutageOfEveryTask) {
  auto plan = plan_of({.radius = ", allow: [live-writes, shared-credentials]"});
  auto& experiment = plan.experiments.front();
  experiment.faults.push_back(experiment.faults.front());
  for (const auto mode : {plan::Outage::Mode::refuse, plan::Outage::Mode::kill}) {
    std::get<plan::Outage>(experiment.faults.back().how).mode = mode;
    EXPECT_THAT(refusal(plan, experiment, {}), Optional(HasSubstr("hits every task")));
  }
}

TEST(Refusal, KeepsSharedConnectionsMoving) {
  for (const auto* fault :
       {"kind: outage, target: jobs", "kind: outage, target: '*'",
        "kind: outage, target: jobs, mode: hang", "kind: outage, target: jobs, mode: lost-reply",
        "kind: latency, target: jobs, delay: 1s"})
    EXPECT_THAT(answer_to({fault}), HasSubstr("share their connections to jobs")) << fault;
  EXPECT_EQ(answer_to({"kind: outage, target: jobs, mode: error"}), "armed");
}

TEST(Refusal, GuardsLiveWrites) {
  for (const auto* fault :
       {"kind: outage, target: calendar, mode: lost-reply",
        "kind: latency, target: calendar, delay: 1s",
        "kind: latency, target: calendar POST, delay: 1s", "kind: corrupt, target: calendar"}) {
    EXPECT_THAT(answer_to({fault, live}), HasSubstr("live-writes")) << fault;
    EXPECT_EQ(answer_to({fault}), "armed") << fault;
    EXPECT_EQ(answer_to({fault, live + ", allow: [live-writes]"}), "armed") << fault;
  }
}

TEST(Refusal, KeepsImitatedRepliesForCanaries) {
  const auto anything = live + ", allow: [live-writes]";
  for (const std::string kind : {"dropped-write", "stale-read", "reply"}) {
    EXPECT_THAT(answer_to({"target: calendar, kind: " + kind, anything}), HasSubstr("`percent`"));
    EXPECT_EQ(answer_to({"target: calendar, kind: " + kind}), "armed");
  }
  const std::string given = "kind: reply, target: calendar GET, body: {ok: false}";
  EXPECT_THAT(answer_to({given, live}), HasSubstr("live-writes"));
  EXPECT_EQ(answer_to({given, anything}), "armed");
}

TEST(Refusal, LetsReadsBeSlowedUnlessTheyAreEffects) {
  const std::string read = "kind: latency, target: calendar GET, delay: 1s";
  const std::string ask = "kind: latency, target: model, delay: 1s";
  EXPECT_EQ(answer_to({read, live}), "armed");
  EXPECT_EQ(answer_to({ask, live}), "armed");
  EXPECT_EQ(answer_to({read, live, fronted + ", effects: [calendar POST /events]"}), "armed");
  EXPECT_THAT(answer_to({read, live, fronted + ", effects: [calendar GET /book]"}),
              HasSubstr("live-writes"));
  EXPECT_THAT(answer_to({ask, live, fronted + ", effects: [model POST /batches]"}),
              HasSubstr("live-writes"));
}

TEST(Refusal, GuardsSharedCredentials) {
  const std::string fault = "kind: credential, target: calendar";
  EXPECT_THAT(answer_to({fault, ", allow: [live-writes]"}), HasSubstr("shared-credentials"));
  EXPECT_EQ(answer_to({fault, ", allow: [shared-credentials]"}), "armed");
}

TEST(Refusal, CorruptsOnlyCanariesThatNobodyElseCanReceive) {
  const std::string fault = "kind: corrupt, target: task";
  const std::string isolated = "queue: {dependency: jobs, name: own, type: list, isolated: true}";
  EXPECT_THAT(answer_to({fault, live + ", allow: [live-writes]"}), HasSubstr("a user's message"));
  EXPECT_THAT(answer_to({fault, "", stream}), HasSubstr("isolated: true"));
  EXPECT_EQ(answer_to({fault, "", isolated}), "armed");
  EXPECT_EQ(answer_to({fault}), "armed");
}

TEST(Refusal, NeedsAWayToSendCanaries) {
  const std::string task = "success: {call: calendar POST /done}";
  EXPECT_THAT(answer_to({.task = task}), HasSubstr("starts no agent"));
  EXPECT_THAT(answer_to({.radius = live + ", every: 10s", .task = task}),
              HasSubstr("starts no agent"));
  EXPECT_EQ(answer_to({.radius = live, .task = task}), "armed");
}

TEST(Refusal, NeedsToSeeLiveTasksEnd) {
  for (const auto& task : {service, service + ", success: {output: done}", stream, list + json_key})
    EXPECT_THAT(answer_to({.radius = live, .task = task}), HasSubstr("must see each")) << task;
  for (const auto& task : {fronted, stream + json_key})
    EXPECT_EQ(answer_to({.radius = live, .task = task}), "armed") << task;
  EXPECT_EQ(answer_to({.radius = live, .task = list + json_key, .observed = {.acks = true}}),
            "armed");
  EXPECT_EQ(answer_to({.radius = live, .task = service, .observed = {.spans = true}}), "armed");
  EXPECT_EQ(
      answer_to({.radius = live, .task = service, .rest = "gateway: {otlp: '127.0.0.1:4318'}"}),
      "armed");
}

TEST(Reach, NamesAMatchedHeaderButNotItsValue) {
  EXPECT_EQ(describe({.max_tasks = 1}),
            "at most 1 task, 1 at a time: canaries, sent once; no live task");
  EXPECT_EQ(describe({.max_tasks = 20, .percent = 0.5, .match_headers = {{"x-tenant", "acme"}}}),
            "at most 20 tasks, 1 at a time: 0.5% of live tasks that match on x-tenant, beside a "
            "control group");
}

}  // namespace
}  // namespace squall::blast
