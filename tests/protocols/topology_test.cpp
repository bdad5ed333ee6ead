#include "protocols/amqp/topology.h"

#include <gtest/gtest.h>

namespace squall::protocols::amqp {
namespace {

// `work` dead-letters into an exchange that leads to `wait`, which expires messages after 2 s.
class DelayQueue : public testing::Test {
 protected:
  DelayQueue() {
    declare("work", {{"x-dead-letter-exchange", "retry"}});
    declare("wait", {{"x-dead-letter-exchange", ""}, {"x-message-ttl", "2000"}});
    declare("other", {{"x-dead-letter-exchange", "graveyard"}, {"x-message-ttl", "9000"}});
    topology.bind(Reader(
        Writer().number(0, 2).short_text("wait").short_text("retry").short_text("job.#").bytes));
  }
  void declare(const std::string& queue, const std::map<std::string, std::string>& options) {
    Writer table;
    for (const auto& [name, value] : options)
      table.short_text(name).number('S', 1).long_text(value);
    topology.declare(
        Reader(Writer().number(0, 2).short_text(queue).number(0, 1).long_text(table.bytes).bytes));
  }

  Topology topology;
};

TEST_F(DelayQueue, KeepsOnlyTheRejectsThatAreRoutedToIt) {
  EXPECT_EQ(topology.delay_after_reject("work"), 2s);
  EXPECT_EQ(topology.delay_after_reject("other"), std::nullopt);
  EXPECT_EQ(topology.delay_after_reject("undeclared"), std::nullopt);
}

TEST_F(DelayQueue, KeepsCelerysRetryForTheTimeInItsKey) {
  const std::string key = "0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.1.0.1.tasks";
  EXPECT_EQ(topology.delay_after_publish("celery_delayed_27", key, {}), 5s);
  EXPECT_EQ(topology.delay_after_publish("another", key, {}), std::nullopt);
}

TEST_F(DelayQueue, KeepsAPublishUntilTheEarlierExpiry) {
  EXPECT_EQ(topology.delay_after_publish("", "wait", {}), 2s);
  EXPECT_EQ(topology.delay_after_publish("retry", "job.book", {}), 2s);
  EXPECT_EQ(topology.delay_after_publish("retry", "result", {}), std::nullopt);
  const Content expiring{.properties =
                             Writer().number(0x1100, 2).number(2, 1).short_text("500").bytes};
  EXPECT_EQ(topology.delay_after_publish("", "wait", expiring), 500ms);
}

}  // namespace
}  // namespace squall::protocols::amqp
