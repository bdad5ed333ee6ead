#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>

#include "base/limits.h"
#include "net/listener.h"
#include "protocols/http/head.h"
#include "protocols/refusal.h"

namespace squall::net {

// squall's own endpoints: one request to a connection, with limits on size, time and number.
class HttpServer {
 public:
  using Respond = std::function<void(const protocols::HttpReply&)>;
  using Decide = std::function<void(const std::optional<protocols::HttpReply>& refusal)>;
  struct Handlers {
    // Optional. Sees the head before any of the body is read, and may refuse the request.
    std::function<std::optional<protocols::HttpReply>(const protocols::Head&)> screen;
    // May respond later. If the client has gone by then, the response is dropped.
    std::function<void(const protocols::Head&, std::string_view body, Respond)> handle;
    // Optional. Like `screen`, and after it, but may decide later. The body waits unread.
    std::function<void(const protocols::Head&, Decide)> admit;
    // The time limit for one request and its response.
    Duration max_wait = limits::request_head;
  };

  HttpServer(Loop& loop, Fd socket, Handlers handlers, std::size_t most_connections);
  ~HttpServer();
  // Requests that have begun are still answered.
  void stop_listening() { listener_.reset(); }
  int socket() const { return listener_ ? listener_->socket() : -1; }

 private:
  class Connection;
  Loop& loop_;
  Handlers handlers_;
  std::list<std::shared_ptr<Connection>> connections_;
  std::optional<Listener> listener_;
};

}  // namespace squall::net
