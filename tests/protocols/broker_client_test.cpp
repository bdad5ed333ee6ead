#include "protocols/broker_client.h"

#include <gmock/gmock.h>

#include "base/limits.h"
#include "protocols/amqp/frames.h"
#include "protocols/detect.h"
#include "protocols/redis/resp.h"

namespace squall::protocols {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// The broker's end of a client's link, on a simulated clock.
struct FakeBroker final : BrokerClient::Link {
  explicit FakeBroker(std::string_view address, const Protocol* protocol = nullptr) {
    const auto url = parse_any_url(address).value();
    client = (protocol != nullptr ? protocol : protocol_of_scheme(url.scheme))
                 ->make_broker_client(*this, url);
  }

  void send(std::string_view bytes) override { received += bytes; }
  void close() override { is_closed = true; }
  bool closed() const override { return is_closed; }
  Duration now() const override { return time; }
  void wake_at(Duration when) override { alarm = when; }

  std::string take() { return std::exchange(received, {}); }
  void say(std::string_view bytes) const {
    for (const char& byte : bytes) client->feed({&byte, 1});
  }
  BrokerClient::Done note() {
    return [this](const auto& failure, const auto& id) { results.push_back(failure + "|" + id); };
  }

  std::string received;
  std::vector<std::string> results;
  Duration time{};
  Duration alarm{};
  bool is_closed = false;
  std::unique_ptr<BrokerClient> client;
};

TEST(BrokerClient, FailsAPublishWhenTheConnectionIsLost) {
  for (const auto* protocol : Protocol::all()) {
    if (!protocol->holds_queues) continue;
    FakeBroker broker(std::string(protocol->schemes.plain) + "://a.test", protocol);
    broker.client->publish({"jobs"}, {"jobs", "", "hello"}, broker.note());
    EXPECT_FALSE(broker.client->idle());
    broker.client->fail("reset");
    EXPECT_THAT(broker.results, ElementsAre("reset|")) << protocol->name;
    EXPECT_TRUE(broker.is_closed && broker.client->idle());
  }
}

TEST(BrokerClient, AddsToARedisStreamInTheWorkersDatabase) {
  FakeBroker broker("redis://a.test");
  broker.client->publish({"jobs", true, "data", QueueCommand{.database = 3}},
                         {"jobs", "", "data\nhello"}, broker.note());
  EXPECT_EQ(broker.take(),
            write_command({"SELECT", "3"}) + write_command({"XADD", "jobs", "*", "data", "hello"}));
  broker.say("+OK\r\n$3\r\n1-0\r\n");
  EXPECT_THAT(broker.results, ElementsAre("|1-0"));
}

TEST(BrokerClient, GivesRedisReasonForARefusedSignIn) {
  FakeBroker broker("redis://:wrong@a.test");
  broker.client->publish({"jobs"}, {"jobs", "", "hello"}, broker.note());
  broker.say("-WRONGPASS no\r\n");
  EXPECT_THAT(broker.results, ElementsAre("WRONGPASS no|"));
}

TEST(BrokerClient, ReportsAnErrorInsideTheTransactionThatPutsAMessageBack) {
  FakeBroker broker("redis://a.test");
  broker.client->put_back({.pops_left = true}, {"jobs", "", "hello"}, broker.note());
  EXPECT_THAT(broker.take(), HasSubstr(write_command({"LPUSH", "jobs", "hello"})));
  broker.say("+OK\r\n+OK\r\n+QUEUED\r\n*1\r\n-WRONGTYPE no\r\n");
  EXPECT_THAT(broker.results, ElementsAre("WRONGTYPE no|"));
}

TEST(BrokerClient, SearchesAnAmqpQueueOnlyWhereAllowedAndNotForLong) {
  FakeBroker broker("amqp://a.test");
  broker.say(amqp::method_frame(0, amqp::Method::open_ok));
  const std::vector<Leftover> leftovers{{.message = {"jobs", "", "hello"}}};
  broker.client->remove({"jobs"}, leftovers, false);
  EXPECT_EQ(broker.take(), amqp::greeting);

  broker.client->remove({"jobs"}, leftovers, true);
  EXPECT_THAT(broker.take(), HasSubstr("jobs"));
  broker.say(amqp::method_frame(1, amqp::Method::consume_ok));
  EXPECT_EQ(broker.take(), "");
  EXPECT_EQ(broker.alarm, limits::queue_search);
  broker.time = broker.alarm;
  broker.client->wake();
  const auto sent = broker.take();
  std::string_view rest = sent;
  EXPECT_EQ(amqp::Framer(false).take(rest).value().method(), amqp::Method::channel_close);
  broker.say(amqp::method_frame(1, amqp::Method::channel_close_ok));
  EXPECT_TRUE(broker.client->idle());
}

}  // namespace
}  // namespace squall::protocols
