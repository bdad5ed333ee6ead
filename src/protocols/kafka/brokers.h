#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "protocols/broker_client.h"
#include "protocols/kafka/login.h"
#include "protocols/kafka/wire.h"

namespace squall::protocols::kafka {

// The connections of squall's own client. Each is signed in at its first use, and a failure on one
// ends them all.
class Brokers {
 public:
  using Answered = std::function<void(Reader& reply)>;
  using Failed = std::function<void(const std::string& why)>;
  Brokers(BrokerClient::Link& link, Url url) : link_(link), url_(std::move(url)) {}

  const Address& upstream() const { return url_.address; }
  // The version must not be a flexible one.
  void ask(const Address& broker, Header header, const Writer& body, Answered answered,
           Failed failed = {});
  bool idle() const;

  void feed(const Address& broker, std::string_view bytes);
  void fail(const std::string& why);

 private:
  struct Question {
    std::string request;
    Answered answered;
    Failed failed;
  };
  // Only the first question is on its way.
  struct Connection {
    std::deque<Question> questions;
    bool awaits = false;
    std::string received;
  };
  void sign_in(const Address& broker);
  void ask_first(const Address& broker, Key key, const Writer& body, Answered answered);
  void send_token(const Address& broker, const std::shared_ptr<Login>& login,
                  const std::string& token);
  void send_next(const Address& broker);

  BrokerClient::Link& link_;
  Url url_;
  std::map<std::string, Connection> connections_;
};

}  // namespace squall::protocols::kafka
