#pragma once

#include <string>

#include "net/http_client.h"
#include "runner/waiter.h"

namespace squall::cli {

// Calls a JSON API with a bearer token, and waits. Both methods throw Interrupted after Ctrl-C.
class ApiClient {
 public:
  struct ApiRequest {
    std::string method;
    std::string target;
    std::string body;
  };

  ApiClient(Url server, std::string token, std::size_t longest_reply, Duration max_wait);

  const std::string& token() const { return token_; }
  // Where no reply came, the status is 0 and `failure` says why.
  net::HttpResponse send(const ApiRequest& call);
  void pause(Duration wait);

 private:
  Url server_;
  std::string token_;
  std::size_t longest_reply_;
  Duration max_wait_;
  runner::Waiter waiter_;
};

}  // namespace squall::cli
