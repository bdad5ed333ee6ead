#pragma once

#include <list>
#include <string>

#include "gateway/admin_access.h"
#include "gateway/experiments.h"
#include "net/http_server.h"

namespace squall::gateway {

// The routes of docs/openapi.yaml.
class Admin {
 public:
  Admin(net::Loop& loop, Listeners& listeners, Experiments& experiments, AdminAccess& access);

  net::HttpServer::Handlers handlers();
  // For `gateway.otlp`, which takes spans, with no token, and nothing else.
  net::HttpServer::Handlers span_handlers();

  bool draining = false;
  bool last_reload_worked = true;

 private:
  using Respond = net::HttpServer::Respond;
  void admit(const protocols::Head& request, const net::HttpServer::Decide& decide);
  void route(const protocols::Head& request, std::string_view body, const Respond& respond);
  void arm(const std::string& name, const Request& request, const fleet::ReplicaList& listed,
           const Respond& respond);
  void answer_waiting();
  protocols::HttpReply run(const std::string& id) const;
  protocols::HttpReply take_spans(const protocols::Head& request, std::string_view body);

  Listeners& listeners_;
  Experiments& experiments_;
  AdminAccess& access_;
  std::string started_ = utc_now();
  std::list<std::function<bool()>> waiting_;  // deferred requests; each returns true once answered
  net::Timer timer_;
};

}  // namespace squall::gateway
