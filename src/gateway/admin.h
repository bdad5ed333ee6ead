#pragma once

#include <list>
#include <string>

#include "gateway/experiments.h"
#include "gateway/guard.h"
#include "proxy/http_server.h"

namespace squall::gateway {

// The routes of docs/openapi.yaml.
class Admin {
 public:
  Admin(proxy::Loop& loop, Doors& doors, Experiments& experiments, Guard& guard);

  proxy::HttpServer::Handlers handlers();
  // For `gateway.otlp`, which takes spans, with no token, and nothing else.
  proxy::HttpServer::Handlers span_handlers();

  bool draining = false;
  bool last_reload_worked = true;

 private:
  using Respond = proxy::HttpServer::Respond;
  void admit(const wire::Head& request, const proxy::HttpServer::Decide& decide);
  void route(const wire::Head& request, std::string_view body, const Respond& respond);
  void arm(const std::string& name, const Request& request, const fleet::Roll& roll,
           const Respond& respond);
  void answer_waiting();
  wire::HttpReply run(const std::string& id) const;
  wire::HttpReply take_spans(const wire::Head& request, std::string_view body);

  Doors& doors_;
  Experiments& experiments_;
  Guard& guard_;
  std::string started_ = utc_now();
  std::list<std::function<bool()>> waiting_;  // requests; each says whether it has been answered
  proxy::Timer timer_;
};

}  // namespace squall::gateway
