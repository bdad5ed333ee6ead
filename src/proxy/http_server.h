#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>

#include "base/limits.h"
#include "proxy/listener.h"
#include "wire/http_head.h"
#include "wire/refusal.h"

namespace squall::proxy {

// squall's own endpoints: one request to a connection, with limits on size, time and number.
class HttpServer {
 public:
  using Respond = std::function<void(const wire::HttpReply&)>;
  using Decide = std::function<void(const std::optional<wire::HttpReply>& refusal)>;
  struct Handlers {
    // Sees the head before any of the body is read, and may refuse the request.
    std::function<std::optional<wire::HttpReply>(const wire::Head&)> screen;
    // May respond later; a client that has gone by then is no matter.
    std::function<void(const wire::Head&, std::string_view body, Respond)> handle;
    // Optional. Like `screen`, and after it, but may decide later. The body waits unread.
    std::function<void(const wire::Head&, Decide)> admit;
    // For a whole exchange.
    Duration patience = limits::request_head;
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

}  // namespace squall::proxy
