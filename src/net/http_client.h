#pragma once

#include <functional>
#include <string>

#include "net/stream.h"
#include "plan/plan.h"
#include "protocols/http/body.h"

namespace squall::net {

struct HttpRequest {
  std::string method;
  std::string target;
  plan::Pairs fields;
  std::string body;

  void add_unless_given(const std::string& name, const std::string& value);
};

struct HttpResponse {
  int status = 0;  // 0 if no complete reply came; `failure` then says why
  std::string body;
  std::string failure;
  bool reached = true;
  plan::Pairs fields;
};

// Sends one task to the agent, on the event loop and over a new connection. Destroying it abandons
// the request.
class HttpClient final : Stream::Owner {
 public:
  // Of a longer body, the last `most` bytes are kept.
  HttpClient(Loop& loop, const std::shared_ptr<const Destination>& destination,
             const HttpRequest& request, std::size_t most, std::function<void(HttpResponse)> done);

 private:
  void on_data(Stream& from, std::string_view bytes) override;
  void on_end(Stream& from, Stream::End end) override;
  void finish(std::string failure, bool reached = true);

  Stream stream_;
  std::size_t most_;
  std::function<void(HttpResponse)> done_;
  bool head_request_;
  protocols::HeadReader reader_;
  protocols::BodyFramer body_;
  std::string encoding_;
  HttpResponse response_;
};

}  // namespace squall::net
