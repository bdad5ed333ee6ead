// What the relay and the codecs do beyond the one call of the conformance suite.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>

#include "protocols/amqp/frames.h"
#include "relay/rig.h"
#include "relay/samples.h"

namespace squall::relay::test {
namespace {

using faults::Action;
using Break = Action::Break;
using CallOutcome = history::CallEnd::Outcome;

const Action nothing;
const Action refused{.breaks = Break::refusal};
const Action hung{.breaks = Break::hang};
const Action reset{.breaks = Break::reset};
const Action lost{.breaks = Break::lose_reply};
const Action delayed{.delay = 80ms};
const Action held{.delay = 1h};

// A connection whose followed calls meet these actions in turn, and then none.
class Scripted : public testing::Test {
 protected:
  void open(std::string_view protocol, std::deque<Action> actions = {},
            Rig::Transport transport = Rig::Transport::tcp) {
    rig = std::make_unique<Rig>(*protocols::Protocol::named(protocol), transport);
    rig->action_for = [actions = std::move(actions)]() mutable {
      if (actions.empty()) return nothing;
      auto action = actions.front();
      actions.pop_front();
      return action;
    };
    rig->until([&] { return rig->server.stream.has_value(); });
  }

  // What the peer has, once it has that many bytes.
  std::string take(Peer& peer, std::size_t size) {
    rig->until([&] { return peer.got.size() >= size || peer.end; });
    return std::exchange(peer.got, {});
  }
  void server_gets(const std::string& bytes) { EXPECT_EQ(take(rig->server, bytes.size()), bytes); }
  void client_gets(const std::string& bytes) { EXPECT_EQ(take(rig->client, bytes.size()), bytes); }
  bool ends(const Peer& peer) {
    return rig->until([&] { return peer.end.has_value(); });
  }

  // How the calls ended, in the order in which they began. A + marks one that was forwarded.
  std::string outcomes() {
    auto all = rig->seen<history::CallEnd>();
    std::ranges::sort(all, {}, &history::CallEnd::call);
    std::vector<std::string> spelled;
    spelled.reserve(all.size());
    for (const auto& end : all)
      spelled.push_back(std::string(word(end.outcome)) + (end.forwarded ? "+" : ""));
    return join(spelled, " ");
  }

  std::unique_ptr<Rig> rig;
};

using Connection = Scripted;

TEST_F(Connection, IsResetWhenTheUpstreamCannotBeReached) {
  rig = std::make_unique<Rig>(*protocols::Protocol::named("redis"), Rig::Transport::tcp);
  rig->upstream.reset();
  ASSERT_TRUE(ends(rig->client));
  EXPECT_EQ(rig->times_unreachable, 1);
  EXPECT_EQ(rig->route->counters->unreachable, 1U);
}

TEST_F(Connection, DeliversADelayedReplyThoughTheServerHasClosed) {
  open("redis", {delayed});
  rig->client_sends("GET a\r\n");
  rig->server_sends("+a\r\n");
  rig->server_closes();
  client_gets("+a\r\n");
  EXPECT_TRUE(ends(rig->client));
  EXPECT_EQ(outcomes(), "ok+");
}

TEST_F(Connection, SaysHowEarlyTheClientGaveUp) {
  open("redis", {held});
  rig->client_sends("GET a\r\n");
  rig->server_sends("+a\r\n");
  rig->until([&] { return !rig->seen<history::Answered>().empty(); });
  rig->client.stream->close();
  ASSERT_TRUE(rig->calls_end(1));
  EXPECT_EQ(outcomes(), "abandoned+");
  EXPECT_GT(rig->seen<history::CallEnd>()[0].due_in, 59min);
}

TEST_F(Connection, HearsWhatBecameOfAWriteAfterItsClientHasLeft) {
  open("redis");
  rig->client_sends("SET a 1\r\n");
  rig->client.stream->reset();
  ASSERT_TRUE(ends(rig->server));
  rig->server_sends("+OK\r\n");
  EXPECT_TRUE(rig->until([&] { return !rig->seen<history::Answered>().empty(); }));
  EXPECT_EQ(outcomes(), "abandoned+");
}

TEST_F(Connection, DrainsOnlyBetweenCalls) {
  open("redis");
  rig->client_sends("GET a\r\n");
  server_gets("GET a\r\n");
  rig->proxy.drain(nullptr, true);
  rig->wait();
  EXPECT_FALSE(rig->client.end);
  rig->server_sends("+a\r\n");
  client_gets("+a\r\n");
  EXPECT_TRUE(ends(rig->client));
}

using Redis = Scripted;
const std::string loading = "-LOADING Redis is loading the dataset in memory\r\n";

TEST_F(Redis, KeepsAnErrorInItsPlaceAmongUnwatchedReplies) {
  open("redis", {refused});
  rig->armed = false;
  rig->client_sends("GET a\r\n");
  server_gets("GET a\r\n");
  rig->armed = true;
  rig->client_sends("GET b\r\nPING\r\nGET c\r\n");
  server_gets("PING\r\nGET c\r\n");
  EXPECT_EQ(rig->client.got, "");
  rig->server_sends("+a\r\n+PONG\r\n+c\r\n");
  client_gets("+a\r\n" + loading + "+PONG\r\n+c\r\n");
  EXPECT_EQ(outcomes(), "error ok+");
}

TEST_F(Redis, AnswersEarlierCommandsBeforeAResetAndForwardsNoLaterOne) {
  open("redis", {nothing, reset});
  rig->client_sends("GET a\r\nGET b\r\nGET c\r\n");
  server_gets("GET a\r\n");
  rig->server_sends("+a\r\n");
  EXPECT_TRUE(ends(rig->client) && ends(rig->server));
  EXPECT_EQ(rig->server.got, "");
  EXPECT_EQ(outcomes(), "ok+ reset");
}

TEST_F(Redis, PairsRepliesAroundASubscription) {
  const auto sent = [](char type, const std::string& word, const std::string& last) {
    return fmt::format("{}3\r\n${}\r\n{}\r\n$1\r\nc\r\n{}\r\n", type, word.size(), word, last);
  };
  for (const char type : {'*', '>'}) {
    open("redis");
    rig->client_sends(
        "SUBSCRIBE c d\r\nPSUBSCRIBE secret\r\nUNSUBSCRIBE\r\nINCR a\r\nLRANGE b 0 2\r\nINCR "
        "b\r\n");
    const auto replies = sent(type, "subscribe", ":1") + sent(type, "message", "+m") +
                         sent(type, "subscribe", ":2") + "-NOPERM\r\n" +
                         sent(type, "unsubscribe", ":1") + sent(type, "unsubscribe", ":0") +
                         ":1\r\n" + sent('*', "message", "+m") + "-WRONGTYPE\r\n";
    for (const char byte : replies) rig->server_sends({&byte, 1});
    client_gets(replies);
    ASSERT_TRUE(rig->calls_end(3));
    EXPECT_EQ(outcomes(), "ok+ ok+ error+") << type;
  }
}

TEST_F(Redis, LeavesAGapOnceRepliesAreTurnedOff) {
  open("redis");
  rig->client_sends("CLIENT REPLY OFF\r\nINCR a\r\n");
  server_gets("CLIENT REPLY OFF\r\nINCR a\r\n");
  EXPECT_EQ(rig->seen<history::Gap>().size(), 1U);
}

TEST_F(Redis, ForwardsNothingBehindAHang) {
  open("redis", {hung});
  rig->client_sends("GET a\r\nGET b\r\n");
  rig->client.stream->finish();
  ASSERT_TRUE(ends(rig->server));
  EXPECT_EQ(rig->server.got, "");
  EXPECT_EQ(outcomes(), "abandoned abandoned");
}

TEST_F(Redis, DiscardsATransactionWithARefusedCommand) {
  open("redis", {nothing, refused});
  rig->client_sends("MULTI\r\nINCR a\r\nINCR b\r\nEXEC\r\n");
  server_gets("MULTI\r\nINCR a\r\n*1\r\n$7\r\nDISCARD\r\n");
  rig->server_sends("+OK\r\n+QUEUED\r\n+OK\r\n");
  client_gets("+OK\r\n+QUEUED\r\n" + loading +
              "-EXECABORT Transaction discarded because of previous errors.\r\n");
  EXPECT_EQ(outcomes(), "error error");
}

TEST_F(Redis, LosesTheReplyOfAQueuedCommandAtExec) {
  open("redis", {lost});
  rig->client_sends("MULTI\r\nINCR a\r\nEXEC\r\nGET b\r\n");
  server_gets("MULTI\r\nINCR a\r\nEXEC\r\n");
  rig->server_sends("+OK\r\n+QUEUED\r\n");
  client_gets("+OK\r\n+QUEUED\r\n");
  rig->server_sends("*1\r\n:1\r\n");
  ASSERT_TRUE(ends(rig->client));
  EXPECT_EQ(rig->client.got, "");
  EXPECT_EQ(outcomes(), "reset+");
  EXPECT_EQ(rig->seen<history::Answered>().at(0).result, history::Answered::Result::done);
}

TEST_F(Redis, ShowsAnEmptyQueueOnceDeliveriesHaveStopped) {
  open("redis");
  rig->delivering = false;
  rig->client_sends("LPOP jobs\r\n");
  client_gets("$-1\r\n");
  EXPECT_EQ(rig->server.got, "");
}

class Amqp : public Scripted {
 protected:
  using Method = protocols::amqp::Method;
  void open_channel(bool confirms, std::deque<Action> actions) {
    open("amqp", std::move(actions));
    rig->client_sends(amqp_opening(confirms));
    server_gets(amqp_opening(confirms));
  }
  static std::string ack(std::uint64_t tag, bool multiple = false) {
    return protocols::amqp::settle_frame(1, Method::ack, tag, multiple);
  }
  static std::string nack(std::uint64_t tag) {
    return protocols::amqp::settle_frame(1, Method::nack, tag);
  }
};

TEST_F(Amqp, RenumbersConfirmsAfterARefusedPublishEvenOnceUnarmed) {
  open_channel(true, {nothing, refused});
  rig->client_sends(amqp_publish("a") + amqp_publish("b") + amqp_publish("c"));
  server_gets(amqp_publish("a") + amqp_publish("c"));
  client_gets(nack(2));
  rig->server_sends(ack(1) + ack(2));
  client_gets(ack(1) + ack(3));
  EXPECT_EQ(outcomes(), "ok+ error ok+");
  rig->armed = false;
  rig->client_sends(amqp_publish("d") + amqp_publish("e"));
  rig->server_sends(ack(4, true));
  client_gets(ack(5, true));
}

TEST_F(Amqp, SplitsAConfirmThatWouldCoverAHungPublish) {
  open_channel(true, {nothing, hung});
  rig->client_sends(amqp_publish("a") + amqp_publish("b") + amqp_publish("c"));
  rig->server_sends(ack(2, true));
  client_gets(ack(1) + ack(3));
}

TEST_F(Amqp, PutsANackBetweenMessagesAndNeverInsideOne) {
  open_channel(true, {refused});
  const auto delivery = amqp_delivery(1, "a bystander's");
  const auto start = delivery.substr(0, delivery.size() - 5);
  rig->server_sends(start);
  rig->until([&] { return !rig->client.got.empty(); });
  rig->client_sends(amqp_publish("a"));
  rig->wait();
  rig->server_sends(delivery.substr(start.size()));
  client_gets(delivery + nack(1));
}

TEST_F(Amqp, LetsAHeartbeatOvertakeADelayedConfirm) {
  const std::string heartbeat("\x08\0\0\0\0\0\0\xCE", 8);
  open_channel(true, {held});
  rig->client_sends(amqp_publish("a"));
  rig->server_sends(ack(1) + heartbeat);
  client_gets(heartbeat);
}

TEST_F(Amqp, DropsARefusedPublishThatAwaitsNoConfirm) {
  open_channel(false, {refused});
  rig->client_sends(amqp_publish("a") + amqp_publish("b"));
  server_gets(amqp_publish("b"));
  EXPECT_EQ(outcomes(), "ok ok+");
}

TEST_F(Amqp, DeliversADelayedPublishAndSaysGoodbyeWhenItsClientDies) {
  open_channel(false, {held});
  rig->client_sends(amqp_publish("a"));
  ASSERT_TRUE(rig->calls_end(1));
  EXPECT_TRUE(rig->seen<history::Answered>().empty());
  rig->client.stream->reset();
  server_gets(amqp_publish("a") + protocols::amqp::goodbye_frame());
  EXPECT_EQ(rig->seen<history::Answered>().size(), 1U);
}

class Stdio : public Scripted {
 protected:
  static std::string call(int id) {
    return R"({"jsonrpc":"2.0","method":"tools/call","params":{"name":"book"},"id":)" +
           std::to_string(id) + "}\n";
  }
  static std::string result(int id) {
    return R"({"jsonrpc":"2.0","result":{"content":[]},"id":)" + std::to_string(id) + "}\n";
  }
};

TEST_F(Stdio, LetsALaterResponseOvertakeADelayedOne) {
  open("mcp", {held}, Rig::Transport::process);
  rig->client_sends(call(1) + call(2));
  rig->server_sends(result(1) + result(2));
  client_gets(result(2));
}

TEST_F(Stdio, KillsTheServerInPlaceOfAResetAndEndsEveryOpenCall) {
  open("mcp", {nothing, reset}, Rig::Transport::process);
  rig->client_sends(call(1) + call(2));
  EXPECT_TRUE(ends(rig->client));
  EXPECT_TRUE(rig->killed);
  EXPECT_EQ(outcomes(), "reset+ reset");
}

TEST_F(Stdio, SendsPingsInPlaceOfAResponseUntilTheServerExits) {
  open("mcp", {{.stream = plan::Stream{plan::Stream::Mode::pings_only}}}, Rig::Transport::process);
  rig->client_sends(call(1));
  rig->server_sends(result(1));
  ASSERT_TRUE(rig->until([&] { return std::ranges::count(rig->client.got, '\n') == 2; }));
  EXPECT_FALSE(contains(rig->client.got, "result"));
  rig->server_closes();
  EXPECT_TRUE(ends(rig->client));
  EXPECT_EQ(outcomes(), "reset+");
}

using Tcp = Scripted;

TEST_F(Tcp, DoesNotTakeAGoodbyeForAnAbandonedCall) {
  open("tcp");
  rig->client_sends("bye");
  rig->client.stream->close();
  ASSERT_TRUE(ends(rig->server));
  rig->server_closes();
  ASSERT_TRUE(rig->calls_end(1));
  EXPECT_EQ(outcomes(), "ok+");
  EXPECT_TRUE(rig->seen<history::Answered>().empty());
}

TEST_F(Tcp, EndsACallThatGetsNoReplyOnAnOpenConnection) {
  open("tcp");
  rig->client_sends("a log line\n");
  ASSERT_TRUE(rig->calls_end(1));
  EXPECT_EQ(outcomes(), "ok+");
}

TEST_F(Tcp, DelaysTheReplyToAClientThatHasFinishedSending) {
  open("tcp", {delayed});
  rig->client_sends("question");
  rig->client.stream->finish();
  ASSERT_TRUE(ends(rig->server));
  const auto began = monotonic_now();
  rig->server_sends("answer");
  rig->server_closes();
  client_gets("answer");
  EXPECT_GE(monotonic_now() - began, delayed.delay);
  EXPECT_EQ(outcomes(), "ok+");
}

TEST_F(Tcp, CountsALimitOverAllThePiecesOfAReply) {
  open("tcp", {{.network = plan::Network{.limit_bytes = 5}}});
  rig->client_sends("question");
  rig->server_sends("abc");
  client_gets("abc");
  rig->server_sends("defg");
  ASSERT_TRUE(ends(rig->client));
  EXPECT_EQ(rig->client.got, "de");
  EXPECT_EQ(outcomes(), "reset+");
}

TEST_F(Tcp, SparesTheNextReplyOfTheConnection) {
  open("tcp", {{.network = plan::Network{.limit_bytes = 5}}});
  for (const std::string reply : {"abc", "longer than five"}) {
    rig->client_sends("question");
    server_gets("question");
    rig->server_sends(reply);
    client_gets(reply);
  }
  EXPECT_EQ(outcomes(), "ok+ ok+");
}

TEST_F(Tcp, PacesAReplyAndItsClose) {
  open("tcp", {{.network = plan::Network{.bandwidth = 1000, .slow_close = 60ms}}});
  rig->client_sends("question");
  const auto began = monotonic_now();
  rig->server_sends(std::string(80, '.'));
  rig->server_closes();
  ASSERT_TRUE(ends(rig->client));
  EXPECT_EQ(rig->client.got.size(), 80U);
  EXPECT_GE(monotonic_now() - began, 140ms);
  EXPECT_EQ(outcomes(), "ok+");
}

TEST(Route, GivesNoOptionsForTlsInAUrlWithoutIt) {
  plan::Dependency broker{"jobs", protocols::Protocol::named("redis")};
  broker.upstream =
      parse_url("rediss://a.test/1?ssl_cert_reqs=required&protocol=3", broker.protocol->schemes)
          .value_or(Url{});
  EXPECT_EQ(url_at(broker, {"127.0.0.1", 7}).text(), "redis://127.0.0.1:7/1?protocol=3");
}

}  // namespace
}  // namespace squall::relay::test
