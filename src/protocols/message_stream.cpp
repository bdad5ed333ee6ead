#include "protocols/message_stream.h"

#include "protocols/grpc/grpc.h"
#include "protocols/websocket/websocket.h"

namespace squall::protocols {

std::unique_ptr<MessageStream> message_stream_of(const Request& request, const Head& reply) {
  if (websocket::is_upgrade(reply)) return websocket::make_stream();
  return request.dialect == Dialect::status_trailer ? grpc::make_stream(reply) : nullptr;
}

std::string head_for_plain_messages(const Head& request) {
  return head_without(request, {"accept-encoding", "sec-websocket-extensions"});
}

}  // namespace squall::protocols
