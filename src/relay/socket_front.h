#pragma once

#include <memory>
#include <string_view>

#include "relay/session.h"

namespace squall::relay {

// What has passed on a connection that its upstream has just upgraded.
struct SocketOpening {
  std::string_view handshake;    // the client's request
  std::string_view reply_head;   // not yet sent to the client
  std::string_view from_client;  // these came after the heads
  std::string_view from_server;
};

// Takes over both connections of a model's WebSocket. Each request on it goes through an
// HttpSession of its own, and so is a call like any other.
void serve_model_socket(Port& port, net::Stream& client, std::unique_ptr<net::Stream> upstream,
                        const SocketOpening& opening);

}  // namespace squall::relay
