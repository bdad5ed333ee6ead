#pragma once

#include <memory>
#include <vector>

#include "proxy/http2_stream.h"
#include "proxy/session.h"

namespace squall::proxy {

// The HTTP/2 connections to the upstream that serve one client's connection. Clients share none,
// so one that provokes the upstream loses only its own.
class Http2Upstreams : public std::enable_shared_from_this<Http2Upstreams> {
 public:
  // What to write one HTTP/1.1 request to: a pipe to a new stream or, where the upstream has no
  // HTTP/2, a connection.
  std::unique_ptr<Stream> open(Port& port, Stream::Owner& owner,
                               std::shared_ptr<Http2Extras> extras);
  // The client has gone, so each connection closes when its streams have ended.
  void retire();

 private:
  class Link;
  std::vector<Link*> links_;  // the port owns them
  bool retired_ = false;
};

}  // namespace squall::proxy
