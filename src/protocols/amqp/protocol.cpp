#include "protocols/protocol.h"

#include "protocols/amqp/call.h"
#include "protocols/amqp/topology.h"

namespace squall::protocols {

extern const Protocol amqp_protocol{
    .name = "amqp",
    .description = "RabbitMQ, also under Celery.",
    .schemes = {"amqp", 5672, "amqps", 5671},
    .shared_connections = true,
    .has_heartbeats = true,
    .error_replies = true,
    .holds_queues = true,
    .acks_deliveries = true,
    .unconfirmed_writes = true,
    .make_codec = amqp::make_codec,
    .make_shared_state = amqp::make_topology,
    .carrier = &amqp::carrier,
    .make_broker_client = amqp::make_client,
    .first_bytes = "AMQP",
};

}  // namespace squall::protocols
