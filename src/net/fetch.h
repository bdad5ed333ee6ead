#pragma once

#include <functional>
#include <string>

#include "base/time.h"
#include "net/http_client.h"

namespace squall::net {

// A request to a JSON API that squall calls for its own purposes: the commons, a gateway, a
// webhook.
struct ApiRequest {
  std::string method;  // GET or POST
  std::string url;
  std::string body;
  std::string bearer_token;
  std::size_t max_reply_bytes = 0;  // the rest of a longer reply is dropped
  Duration timeout{};               // for the whole exchange
};

// Sends the request with libcurl, and blocks until it ends. It verifies TLS, follows no redirect
// and ignores proxy variables. A failure's text holds no part of the URL, which may be a secret.
// `while_waiting` is called every few milliseconds, and may throw to abandon the request.
HttpResponse fetch(const ApiRequest& request, const std::function<void()>& while_waiting = {});

}  // namespace squall::net
