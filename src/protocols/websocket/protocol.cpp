#include "protocols/http/call.h"

namespace squall::protocols {
namespace websocket {
namespace {

// One socket may carry the messages of many tasks, whichever of them opened it.
constexpr Protocol with_socket_traits(Protocol row) {
  row = with_http_traits(row);
  row.schemes = {"ws", 80, "wss", 443};
  row.shared_connections = row.event_streams = true;
  row.reply_bodies = false;
  return row;
}

}  // namespace
}  // namespace websocket

extern constinit const Protocol websocket_protocol = websocket::with_socket_traits({
    .name = "websocket",
    .description = "A WebSocket server, at a ws:// or wss:// URL.",
    .describe_request = describe_plain_request,
    .describe_reply = describe_plain_reply,
    .refuse = plain_refusal,
});

}  // namespace squall::protocols
