// What every row of the protocol table must do. A new row needs a sample in samples.cpp.
#include <gtest/gtest.h>

#include <set>

#include "base/random.h"
#include "base/text.h"
#include "faults/kind.h"
#include "relay/rig.h"
#include "relay/samples.h"

namespace squall::relay::test {
namespace {

using Outcome = history::CallEnd::Outcome;

// A row of the table, on one of its transports.
struct Row {
  const protocols::Protocol* protocol;
  Rig::Transport transport;
};

std::vector<Row> all_rows() {
  std::vector<Row> rows;
  for (const auto* protocol : protocols::Protocol::all()) {
    if (!protocol->on_machine()) rows.push_back({protocol, Rig::Transport::tcp});
    if (protocol->over_stdio) rows.push_back({protocol, Rig::Transport::process});
  }
  return rows;
}

std::string name_of(const Row& row) {
  return std::string(row.protocol->name) + (row.transport == Rig::Transport::tcp ? "" : "_stdio");
}

void PrintTo(const Row& row, std::ostream* out) { *out << name_of(row); }

// What a fault must do to the sample's call.
// One that `imitates` needs an earlier reply, and has a test of its own.
enum class Effect {
  breaks,
  hangs,
  refuses,
  loses_reply,
  delays,
  rewrites,
  cuts,
  restarts,
  imitates,
  none
};
struct FaultCase {
  plan::Fault::How how;
  Effect effect;
};
constexpr Duration delay = 60ms;

const std::vector<FaultCase>& fault_cases() {
  using Mode = plan::Outage::Mode;
  static const std::vector<FaultCase> cases{
      {plan::Outage{Mode::reset}, Effect::breaks},
      {plan::Outage{Mode::refuse}, Effect::breaks},
      {plan::Outage{Mode::kill}, Effect::breaks},
      {plan::Outage{Mode::hang}, Effect::hangs},
      {plan::Outage{Mode::error}, Effect::refuses},
      {plan::Outage{Mode::rpc_error}, Effect::refuses},
      {plan::Outage{Mode::tool_error}, Effect::refuses},
      {plan::Outage{Mode::dead_session}, Effect::refuses},
      {plan::Outage{Mode::lost_reply}, Effect::loses_reply},
      {plan::Credential{}, Effect::refuses},
      {plan::RateLimit{}, Effect::refuses},
      {plan::Latency{.delay = delay}, Effect::delays},
      {plan::Corrupt{{plan::Mutation::truncated_json}}, Effect::rewrites},
      {plan::Model{plan::Model::Mode::empty}, Effect::rewrites},
      {plan::Stream{plan::Stream::Mode::reset}, Effect::cuts},
      {plan::Network{.limit_bytes = 3}, Effect::cuts},
      {plan::Restart{}, Effect::restarts},
      {plan::Reply{R"({"ok":false})"}, Effect::refuses},
      {plan::DroppedWrite{}, Effect::imitates},
      {plan::StaleRead{}, Effect::imitates},
      {plan::Duplicate{}, Effect::none},
  };
  return cases;
}

class Conformance : public testing::TestWithParam<Row> {
 protected:
  void SetUp() override {
    const auto found = sample_of(name_of(GetParam()));
    ASSERT_TRUE(found) << "this protocol has no sample conversation in samples.cpp";
    sample = *found;
  }

  // Makes a new connection, and goes through the sample's opening.
  void open(bool armed, std::vector<plan::Fault> faults = {}) {
    rig.reset();
    rig = std::make_unique<Rig>(*GetParam().protocol, GetParam().transport, std::move(faults));
    rig->armed = armed && !sample.opening_is_call;
    for (const auto& [request, reply] : sample.opening) exchange(request, reply);
    rig->armed = armed;
  }

  // With the upstream's own Host, an HTTP request has nothing that squall must change.
  std::string request(const std::string& padding = "") const {
    return sample.request(rig->dependency.upstream.authority(), padding);
  }

  void passes_unchanged(const std::string& bytes, void (Rig::*send)(std::string_view), Peer& to) {
    for (std::size_t at = 0, size = 0; at < bytes.size(); at += size) {
      size = piece();
      (*rig.*send)(std::string_view(bytes).substr(at, size));
    }
    rig->until([&] { return to.got.size() >= bytes.size() || to.end; });
    // Not EXPECT_EQ, which would print megabytes.
    EXPECT_TRUE(to.got == bytes) << testing::PrintToString(to.got.substr(0, 400));
    to.got.clear();
  }

  void exchange(const std::string& request, const std::string& reply) {
    passes_unchanged(request, &Rig::client_sends, rig->server);
    passes_unchanged(reply, &Rig::server_sends, rig->client);
  }

  void check(const FaultCase& fault);

  Sample sample;
  std::unique_ptr<Rig> rig;
  std::function<std::size_t()> piece = [] { return limits::held_request_bytes; };
};

TEST_P(Conformance, PassesUnchangedAndUnrecordedWhenUnarmed) {
  open(false, {{.how = plan::Outage{}}});
  for (int call = 0; call < 3; ++call) exchange(request(), sample.reply(""));
  EXPECT_TRUE(rig->seen<history::CallStart>().empty());
  EXPECT_FALSE(rig->client.end);
}

TEST_P(Conformance, FindsTheSameCallsInAnySplitOfTheBytes) {
  Random random(1);
  for (const std::uint64_t longest : {1, 2, 7, 40, 100'000}) {
    SCOPED_TRACE(longest);
    piece = [&] { return 1 + random.next() % longest; };
    open(false);
    exchange(request(), sample.reply(""));
    open(true);
    for (int call = 0; call < 2; ++call) exchange(request(), sample.reply(""));
    ASSERT_TRUE(rig->calls_end(2));
    const auto starts = rig->seen<history::CallStart>();
    ASSERT_EQ(starts.size(), 2U);
    for (const auto& start : starts) EXPECT_EQ(start.name.verb, sample.verb);
    for (const auto& end : rig->seen<history::CallEnd>())
      EXPECT_TRUE(end.outcome == Outcome::ok && end.forwarded);
    // A protocol that squall cannot read must not be said to have done anything.
    const auto answers = rig->seen<history::Answered>();
    ASSERT_EQ(answers.size(), 2U);
    using Result = history::Answered::Result;
    EXPECT_EQ(answers[0].result, GetParam().protocol->readable ? Result::done : Result::unknown);
  }
}

void Conformance::check(const FaultCase& fault) {
  const auto effect = fault.effect;
  const bool forwards =
      effect != Effect::breaks && effect != Effect::hangs && effect != Effect::refuses;
  const auto reply = std::holds_alternative<plan::Stream>(fault.how) && !sample.events.empty()
                         ? sample.events
                         : sample.reply("");
  bool restarted = false;
  rig->tracker->on_restart = [&](const std::string& /*task*/) { restarted = true; };
  rig->client_sends(request());
  auto began = monotonic_now();
  if (forwards) {
    ASSERT_TRUE(rig->until([&] { return rig->server.got.size() >= request().size(); }));
    began = monotonic_now();
    rig->server_sends(reply);
  }
  if (effect == Effect::hangs) {
    rig->wait();
    EXPECT_TRUE(rig->seen<history::CallEnd>().empty());
    EXPECT_FALSE(rig->client.end);
    rig->client.stream->close();
  }
  ASSERT_TRUE(rig->calls_end(1));
  const auto took = monotonic_now() - began;
  const auto end = rig->seen<history::CallEnd>().front();
  const auto& got = rig->client.got;
  if (end.outcome == Outcome::reset) {
    EXPECT_TRUE(rig->until([&] { return rig->client.end.has_value(); }));
  }
  rig->settle();
  EXPECT_EQ(rig->seen<history::FaultFired>().size(), 1U);
  EXPECT_EQ(end.forwarded, forwards);
  EXPECT_EQ(rig->server.got.empty(), !forwards);
  EXPECT_EQ(rig->seen<history::Answered>().size(), forwards ? 1U : 0U);
  EXPECT_EQ(restarted, effect == Effect::restarts);
  switch (effect) {
    case Effect::breaks:
    case Effect::loses_reply:
    case Effect::hangs:
      EXPECT_EQ(end.outcome, effect == Effect::hangs ? Outcome::abandoned : Outcome::reset);
      EXPECT_EQ(got, "");
      break;
    case Effect::refuses:
    case Effect::rewrites:
      EXPECT_EQ(end.outcome, effect == Effect::refuses ? Outcome::error : Outcome::garbled);
      EXPECT_TRUE(rig->until([&] { return !got.empty(); }));
      EXPECT_NE(got, reply);
      EXPECT_FALSE(rig->client.end);
      break;
    case Effect::delays:
      EXPECT_GE(took, delay);
      EXPECT_EQ(end.outcome, Outcome::ok);
      EXPECT_TRUE(rig->until([&] { return got == reply; }));
      break;
    case Effect::cuts:
      EXPECT_EQ(end.outcome, Outcome::reset);
      EXPECT_LT(got.size(), reply.size());
      break;
    case Effect::restarts: break;
    case Effect::imitates:
    case Effect::none: ADD_FAILURE() << "this fault is not meant to apply to any call";
  }
}

TEST_P(Conformance, CarriesOutEachFaultThatApplies) {
  int applied = 0;
  for (std::size_t index = 0; index < fault_cases().size(); ++index) {
    SCOPED_TRACE("fault_cases()[" + std::to_string(index) + "]");
    const plan::Fault fault{.how = fault_cases()[index].how};
    open(true, {fault});
    if (!faults::applies(fault, rig->dependency) || fault_cases()[index].effect == Effect::imitates)
      continue;
    check(fault_cases()[index]);
    ++applied;
  }
  EXPECT_GE(applied, 4);
}

TEST_P(Conformance, ImitatesTheReplyThatAControlGot) {
  for (const auto& [how, effect] : fault_cases()) {
    if (effect != Effect::imitates) continue;
    const bool forwards = std::holds_alternative<plan::StaleRead>(how);
    // The samples are writes, which count as reads where the target names them.
    open(true, {{.how = how, .target = plan::CallPattern::parse("dep * **")}});
    if (!faults::applies({.how = how}, rig->dependency)) continue;
    rig->next_task(history::Group::control);
    exchange(request(), sample.reply("-before"));
    ASSERT_TRUE(rig->calls_end(1));
    rig->next_task(history::Group::treatment);
    rig->client_sends(request());
    if (forwards) {
      ASSERT_TRUE(rig->until([&] { return rig->server.got.size() >= request().size(); }));
      rig->server_sends(sample.reply("-now"));
    }
    ASSERT_TRUE(rig->calls_end(2));
    EXPECT_TRUE(rig->until([&] { return contains(rig->client.got, "-before"); }))
        << rig->client.got;
    EXPECT_EQ(rig->server.got.empty(), !forwards);
    EXPECT_EQ(rig->seen<history::FaultFired>().size(), 1U);
    EXPECT_EQ(rig->seen<history::CallEnd>().back().outcome, Outcome::ok);
  }
}

TEST_P(Conformance, PassesMessagesThatAreTooLongToHold) {
  const std::string padding(limits::held_reply_bytes + limits::mib, '.');
  open(true);
  exchange(request(padding), sample.reply(padding));
  exchange(request(), sample.reply(""));
  EXPECT_FALSE(rig->client.end);
}

TEST_P(Conformance, SlowsAServerWhoseClientDoesNotRead) {
  const auto reply = sample.reply(std::string(2 * limits::held_reply_bytes, '.'));
  open(false);
  passes_unchanged(request(), &Rig::client_sends, rig->server);
  rig->client.stream->pause(true);
  rig->server_sends(reply);
  for (int turn = 0; turn < 1000; ++turn) rig->settle();
  EXPECT_TRUE(rig->server_is_slowed());
  rig->client.stream->pause(false);
  EXPECT_TRUE(rig->until([&] { return rig->client.got.size() >= reply.size(); }));
  EXPECT_TRUE(rig->client.got == reply);
}

// HTTP answers what is not HTTP with a 400, as any server would. A codec has no such right.
TEST_P(Conformance, NeverSwallowsWhatItDoesNotUnderstand) {
  const std::string noise = "*\x01\xff not this protocol\r\n\r\n";
  open(true);
  if (GetParam().protocol->over_http && GetParam().transport == Rig::Transport::tcp) {
    rig->client_sends(noise);
    EXPECT_TRUE(rig->until([&] { return rig->client.got.starts_with("HTTP/1.1 400"); }));
  } else {
    exchange(noise, noise);
  }
}

INSTANTIATE_TEST_SUITE_P(Table, Conformance, testing::ValuesIn(all_rows()),
                         [](const auto& row) { return name_of(row.param); });

TEST(FaultCases, CoverEveryKindAndEveryOutage) {
  std::set<std::size_t> kinds;
  std::set<plan::Outage::Mode> outages;
  for (const auto& fault : fault_cases()) {
    kinds.insert(fault.how.index());
    if (const auto* outage = std::get_if<plan::Outage>(&fault.how)) outages.insert(outage->mode);
  }
  // The relay has no part in those on the agent's own machine.
  for (const auto kind : {plan::FaultKind::command, plan::FaultKind::disk_full})
    kinds.insert(static_cast<std::size_t>(kind));
  EXPECT_EQ(kinds.size(), std::variant_size_v<plan::Fault::How>);
  EXPECT_EQ(outages.size(), all_words<plan::Outage::Mode>().size());
}

}  // namespace
}  // namespace squall::relay::test
