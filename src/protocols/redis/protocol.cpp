#include "protocols/protocol.h"

#include <fmt/core.h>

#include "base/text.h"
#include "protocols/redis/call.h"

namespace squall::protocols {

std::string redis_refusal(const Refusal& refusal, std::string_view verb) {
  switch (refusal.kind) {
    case Refusal::Kind::unavailable: return "-LOADING Redis is loading the dataset in memory\r\n";
    case Refusal::Kind::expired: return "-NOAUTH Authentication required.\r\n";
    case Refusal::Kind::scope:
      return fmt::format("-NOPERM this user has no permissions to run the '{}' command\r\n",
                         printable(lower(verb)));
    default: return "-WRONGPASS invalid username-password pair or user is disabled.\r\n";
  }
}

extern const Protocol redis_protocol{
    .name = "redis",
    .description = "Redis, also under Celery and BullMQ.",
    .schemes = {"redis", 6379, "rediss", 6379},
    .shared_connections = true,
    .error_replies = true,
    .credential_errors = true,
    .reply_bodies = true,
    .holds_queues = true,
    .queue_types = true,
    .make_codec = make_redis_codec,
    .make_broker_client = make_redis_client,
    .first_bytes = "*",
};

}  // namespace squall::protocols
