#pragma once

#include <functional>
#include <string>

#include "commons/lane.h"
#include "commons/rate_limiter.h"
#include "commons/routes.h"
#include "net/http_server.h"

namespace squall::commons {

struct Options {
  std::string ledger;   // a PostgreSQL URL or a SQLite path
  std::string project;  // receives the runs stored directly in the ledger
  Address listen;
  int writes_a_minute = 0;  // for each token
  // Called, on any thread, for failures of the server itself.
  std::function<void(std::string_view event, const std::string& reason)> log_error;
};

// The loop only moves bytes. Whatever needs the database goes to a lane.
class Server {
 public:
  // Throws if the ledger cannot be used or the address cannot be listened on.
  Server(net::Loop& loop, Options options);

  Address address() const { return net::local_address(http_->socket()); }
  void stop_listening() { http_->stop_listening(); }
  // Whether every request that has arrived whole has been answered.
  bool idle() const { return unanswered_ == 0; }

 private:
  using Work = std::function<std::optional<Reply>(Database&)>;
  using Done = std::function<void(const std::optional<Reply>&)>;
  void admit(const protocols::Head& head, const Done& decide);
  void handle(const protocols::Head& head, std::string_view body,
              const net::HttpServer::Respond& respond);
  void send_to(Lane& lane, const Request& request, Work work, const Done& done);
  Lane& lane_of(const Route& route);
  void take_in_more(Connection& connection);

  net::Loop& loop_;
  Options options_;
  RateLimiter rate_limiter_;
  int unanswered_ = 0;
  bool intake_failing_ = false;
  net::Timer intake_timer_;
  std::optional<net::HttpServer> http_;
  // Last, so that their threads end before anything that they use.
  Lane pages_, searches_, writes_, removals_, intake_;
};

}  // namespace squall::commons
