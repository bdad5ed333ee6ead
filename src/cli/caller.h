#pragma once

#include <string>

#include "lab/waiter.h"
#include "proxy/http_client.h"

namespace squall::cli {

// Calls a JSON API with a bearer token, and waits. Both methods throw Interrupted after Ctrl-C.
class Caller {
 public:
  struct Call {
    std::string method;
    std::string target;
    std::string body;
  };

  Caller(Url server, std::string token, std::size_t longest_reply, Duration patience);

  const std::string& token() const { return token_; }
  // Where no reply came, the status is 0 and `failure` says why.
  proxy::HttpResponse send(const Call& call);
  void pause(Duration wait);

 private:
  Url server_;
  std::string token_;
  std::size_t longest_reply_;
  Duration patience_;
  lab::Waiter waiter_;
};

}  // namespace squall::cli
