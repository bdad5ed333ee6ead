#pragma once

#include <boost/json/object.hpp>
#include <boost/json/value.hpp>
#include <deque>
#include <functional>
#include <optional>
#include <string>

#include "base/url.h"
#include "protocols/broker_client.h"
#include "protocols/http/body.h"

namespace squall::protocols::sqs {

// Makes squall's own calls, one at a time, and signs them.
class Connection {
 public:
  // `failure` is empty if all went well.
  using Answered = std::function<void(const boost::json::value& reply, const std::string& failure)>;

  Connection(BrokerClient::Link& link, Url url) : link_(link), url_(std::move(url)) {}

  // From now on, signs as the worker does, if squall was given that key's secret.
  void follow(const SignedAs& worker) { worker_ = worker; }
  void call(std::string action, const boost::json::object& parameters, Answered answered);
  bool idle() const { return calls_.empty(); }

  void feed(std::string_view bytes);
  void wake();
  void fail(const std::string& why);

 private:
  struct Call {
    std::string action;
    std::string body;
    Answered answered;
  };
  std::string request_for(const Call& call);
  void send_next();
  void finish(const std::string& broken);

  BrokerClient::Link& link_;
  Url url_;
  SignedAs worker_;
  std::deque<Call> calls_;
  bool sent_ = false;   // the first of them is under way
  bool spent_ = false;  // the server takes no more on this connection
  bool has_secret_ = false;
  HeadReader reader_;
  BodyFramer framer_;
  std::optional<int> status_;
  std::string content_;
};

}  // namespace squall::protocols::sqs
