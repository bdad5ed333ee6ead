#pragma once

#include <functional>
#include <memory>

#include "net/http_client.h"

namespace squall::runner {

// Sends one task to a service. If the reply is an A2A task that is still running, this asks about
// it until it has ended, and reports that reply instead. Destroying it abandons the request.
class TaskRequest {
 public:
  TaskRequest(net::Loop& loop, std::shared_ptr<const net::Destination> destination,
              net::HttpRequest request, std::function<void(const net::HttpResponse&)> done);

 private:
  void send(void (TaskRequest::*then)(const net::HttpResponse&));
  void on_reply(const net::HttpResponse& response);
  void on_poll(const net::HttpResponse& response);

  net::Loop& loop_;
  std::shared_ptr<const net::Destination> destination_;
  net::HttpRequest request_;
  std::function<void(const net::HttpResponse&)> done_;
  std::unique_ptr<net::HttpClient> client_;
  net::HttpResponse first_;
  net::Timer timer_{loop_, [this] { send(&TaskRequest::on_poll); }};
  Duration wait_ = 20ms;
};

}  // namespace squall::runner
