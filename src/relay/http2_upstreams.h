#pragma once

#include <memory>
#include <vector>

#include "relay/http2_stream.h"
#include "relay/session.h"

namespace squall::relay {

// The HTTP/2 connections to the upstream that serve one client's connection. Clients share none,
// so one that provokes the upstream loses only its own.
class Http2Upstreams : public std::enable_shared_from_this<Http2Upstreams> {
 public:
  // What to write one HTTP/1.1 request to: a pipe to a new stream. Null where the upstream is
  // known to have no HTTP/2.
  std::unique_ptr<net::Stream> open(Port& port, net::Stream::Owner& owner,
                                    std::shared_ptr<Http2Extras> extras);
  // The connections of HTTP/1.1 on which this client has signed in.
  std::shared_ptr<net::Pool> signed_in(Port& port);
  // The client has gone, so each connection closes when its streams have ended.
  void retire();

 private:
  class Link;
  std::vector<Link*> links_;  // the port owns them
  std::shared_ptr<net::Pool> signed_in_;
  bool retired_ = false;
};

}  // namespace squall::relay
