#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <string>

#include "base/error.h"
#include "base/regex.h"
#include "blast/metric_rule.h"
#include "blast/refusals.h"
#include "blast/slice.h"
#include "loader/load.h"
#include "route/configuration.h"

namespace squall::route {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Optional;

plan::Plan plan_of(const std::string& text) {
  return loader::parse("version: 1\n" + text, "squall.yaml", loader::Use::serve,
                       [](const std::string& /*name*/) { return std::optional<std::string>(); });
}

std::string file_with(const std::string& keys, const std::string& rest = "") {
  return "dependencies:\n  api: {listen: 9100, " + keys + "}\n" + rest;
}

constexpr const char* fronted = "front: 9200, protocol: http, upstream: 'https://api.test'";

// The configuration, or the message that takes its place.
std::string outcome(Proxy proxy, const std::string& file,
                    const Address& admin = {"127.0.0.1", 7373}) {
  try {
    return configuration(proxy, routes_of(plan_of(file), admin));
  } catch (const UsageError& error) {
    return error.what();
  }
}

TEST(Slice, HasItsShareOfDecimalAndOfHexadecimalKeysAndHoldsEverySmallerOne) {
  for (int percent = 1; percent <= 100; ++percent) {
    const Regex pattern("^(?:" + blast::slice_pattern(percent) + ")$");
    int decimal = 0;
    int hexadecimal = 0;
    for (int i = 0; i < 100; ++i)
      decimal += blast::in_slice(percent, std::to_string(100 + i)) ? 1 : 0;
    for (int i = 0; i < 256; ++i) {
      const auto key = fmt::format("k{:02x}", i);
      hexadecimal += blast::in_slice(percent, key) ? 1 : 0;
      EXPECT_EQ(pattern.found_in(key), blast::in_slice(percent, key)) << key;
      EXPECT_LE(blast::in_slice(percent - 1, key), blast::in_slice(percent, key)) << key;
    }
    EXPECT_EQ(decimal, percent);
    EXPECT_EQ(hexadecimal, percent * 256 / 100);
    EXPECT_EQ(blast::in_slice(percent, "000"), percent == 100);
  }
}

TEST(Slice, ItsPatternMatchesJustItsKeys) {
  const Regex pattern("^(?:" + blast::slice_pattern(60) + ")$");
  EXPECT_TRUE(rc::check([&] {
    const auto letters = rc::gen::elementOf(std::string("099afFFg-+, ~\t\x7f"));
    const auto key = *rc::gen::resize(6, rc::gen::container<std::string>(letters));
    RC_ASSERT(pattern.found_in(key) == blast::in_slice(60, key));
  }));
}

TEST(Slice, ArrivalsAreAShareOfAllKeysAndAreForgotten) {
  blast::Arrivals arrivals;
  arrivals.add("17", 1s);
  for (const auto* key : {"199", "299", "198", "none"}) arrivals.add(key, 5s);
  EXPECT_TRUE(arrivals.since(0s, 2).outside_slice);
  EXPECT_FALSE(arrivals.since(2s, 2).outside_slice);
  EXPECT_DOUBLE_EQ(arrivals.since(2s, 2).of_all_keys, 0.02);
  arrivals.add("ff", 5s);
  EXPECT_DOUBLE_EQ(arrivals.since(2s, 2).of_all_keys, 3.0 / 256);
}

TEST(Route, SaysWhatNoProxyCanServe) {
  const std::string plain = "protocol: http, upstream: 'http://api.test'";
  for (const auto& [file, message] : plan::Pairs{
           {file_with(plain), "the file has no `front`"},
           {file_with("front: 9200, protocol: redis, upstream: 'redis://db'"), "cannot split"},
           {file_with("front: 9200, protocol: sqs, upstream: 'http://db'"), "cannot split"},
           {file_with("front: 9200, protocol: oauth, upstream: 'http://db'"), "cannot split"},
           {file_with(plain + ", front: 9100"), "the address of squall's listener"},
           {file_with(plain + ", front: 'proxy:9200'"), "listens at an IP address"},
           {file_with(plain + ", front: 9200, tls: {cert: a, key: b}"), "plain HTTP"},
           {file_with(fronted, "task: {key: {json: /id}}"), "key in a request's body"},
           {file_with(fronted, "gateway: {slice: 0.5%}"), "a whole percentage"},
           {file_with(fronted, "task: {http: {url: 'http://a', front: 1}}"), "needs \"listen\""}})
    EXPECT_THAT(outcome(Proxy::envoy, file), HasSubstr(message));
}

TEST(Route, RefusesTextThatWouldBecomeSyntax) {
  const std::string tls = fronted;
  for (const auto proxy : {Proxy::envoy, Proxy::nginx, Proxy::haproxy, Proxy::istio}) {
    EXPECT_THAT(outcome(proxy, file_with(tls, "task: {key: {header: \"a'$b#\"}}")),
                HasSubstr("can have only letters"));
    EXPECT_THAT(outcome(proxy, file_with("front: 9200, protocol: http, upstream: 'http://a;b%0A'")),
                HasSubstr("can have only letters"));
    EXPECT_THAT(outcome(proxy, file_with(tls), {"a }", 1}), HasSubstr("can have only letters"));
    EXPECT_THAT(outcome(proxy, file_with(tls + R"(, ca: "a\nb")")), HasSubstr("cannot name"));
    EXPECT_THAT(
        outcome(proxy, file_with("front: 9200, protocol: http, upstream: 'http://u:hunter2@a/'")),
        testing::AllOf(HasSubstr("squall-api-slice"), testing::Not(HasSubstr("hunter2"))));
  }
  EXPECT_THAT(outcome(Proxy::nginx, file_with(tls + ", ca: a$b")), HasSubstr("for a variable"));
}

TEST(Route, NeverLeavesAnUpstreamUnverified) {
  const auto file = file_with("front: 9200, protocol: http, upstream: 'https://10.0.0.1'");
  EXPECT_THAT(outcome(Proxy::envoy, file), HasSubstr("san_type: IP_ADDRESS"));
  for (const auto proxy : {Proxy::nginx, Proxy::haproxy})
    EXPECT_THAT(outcome(proxy, file), HasSubstr("cannot check a certificate"));
}

TEST(Route, NotesWhatStillPassesThroughSquall) {
  EXPECT_THAT(notes_on(plan_of(
                  file_with(fronted, R"(  db: {protocol: redis, upstream: "redis://db", listen: 1}
  crm: {protocol: http, upstream: "http://crm", listen: 2})"))),
              ElementsAre(HasSubstr("db cannot be split"), HasSubstr("crm has no `front`")));
}

plan::Plan with_experiment(const std::string& keys, const std::string& rest = "",
                           const std::string& entry = ", front: 9300") {
  return plan_of(file_with(
      fronted,
      rest + "\ntask: {http: {url: 'http://a', listen: 9001" + entry +
          "}}\nexperiments: [{name: it, question: Why, fault: {kind: outage, target: api}, " +
          keys + "}]"));
}

TEST(Route, TheGatewayRefusesTasksThatTheProxyWouldSendPastIt) {
  const auto refusal = [](const plan::Plan& plan) {
    return blast::refusal(plan, plan.experiments[0], {});
  };
  const std::string canaries = "blast_radius: {max_tasks: 1, duration: 1m}";
  const std::string live = "blast_radius: {max_tasks: 1, duration: 1m, percent: 1}";
  EXPECT_EQ(refusal(with_experiment(canaries)), std::nullopt);
  EXPECT_EQ(refusal(with_experiment(live, "gateway: {slice: 5}")), std::nullopt);
  EXPECT_THAT(refusal(with_experiment(live)), Optional(HasSubstr("only canaries")));
  EXPECT_THAT(refusal(with_experiment(canaries + ", task: {key: {header: other}}")),
              Optional(HasSubstr("another header")));
}

TEST(Route, AFrontChangesNoFingerprint) {
  EXPECT_EQ(with_experiment("trials: 1").experiments[0].fingerprint,
            with_experiment("trials: 1", "", "").experiments[0].fingerprint);
}

TEST(MetricRule, OnlyValuesWithinItsBoundsLetAnExperimentGoOn) {
  const plan::MetricRule rule{.above = 2, .below = 1};
  const auto objection = [&](const std::string& type, const std::string& result) {
    return blast::objection(rule, 200,
                            R"({"status": "success", "data": {"resultType": ")" + type +
                                R"(", "result": )" + result + "}}");
  };
  EXPECT_EQ(objection("scalar", R"([0, "2"])"), std::nullopt);
  EXPECT_EQ(objection("vector", R"([{"value": [0, "1"]}])"), std::nullopt);
  EXPECT_EQ(objection("vector", R"([{"value": [0, "1"]}, {"value": [0, "0.5"]}])"),
            "gave 0.5, which is below 1");
  EXPECT_EQ(objection("scalar", R"([0, "+Inf"])"), "gave inf, which is above 2");
  EXPECT_EQ(objection("vector", "[]"), "gave no data");
  EXPECT_EQ(objection("vector", R"([{"histogram": []}])"), "gave a value that is not a number");
  EXPECT_EQ(objection("matrix", "[]"), "must give a number or an instant vector");
  EXPECT_EQ(blast::objection(rule, 401, ""), "was answered with 401");
  EXPECT_THAT(blast::objection(rule, 200, "<html>"), Optional(HasSubstr("not Prometheus's")));
}

}  // namespace
}  // namespace squall::route
