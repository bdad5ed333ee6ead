#include <gtest/gtest.h>

#include "protocols/amqp/call.h"
#include "protocols/redis/call.h"

namespace squall::protocols {
namespace {

TEST(WorkSources, AreScriptsAndPopsFromSets) {
  const auto script = describe_command({"EVALSHA", "abc", "1", "jobs"}, 0).work_source.value();
  EXPECT_EQ(script.name, "EVAL jobs");
  EXPECT_TRUE(script.is_script);
  const auto pop = describe_command({"BZPOPMIN", "jobs", "0"}, 0).work_source.value();
  EXPECT_EQ(pop.name, "BZPOPMIN jobs");
  EXPECT_FALSE(pop.is_script);
  EXPECT_FALSE(describe_command({"BZPOPMIN", "bull:jobs:marker", "0"}, 0).work_source);
  EXPECT_FALSE(describe_command({"LPOP", "jobs"}, 0).work_source);
}

TEST(WorkSources, DoNotIncludeClaimsOrReplyQueues) {
  EXPECT_TRUE(describe_command({"XAUTOCLAIM", "q", "g", "c", "0", "0"}, 0).queue.value().reclaims);
  EXPECT_FALSE(describe_command({"XREAD", "STREAMS", "q", "0"}, 0).queue.value().reclaims);
  EXPECT_TRUE(amqp::describe_receive("amq.gen-1", true).queue.value().internal);
  EXPECT_TRUE(amqp::describe_receive("celeryev.1", true).queue.value().internal);
  EXPECT_FALSE(amqp::describe_receive("tasks", true).queue.value().internal);
}

}  // namespace
}  // namespace squall::protocols
