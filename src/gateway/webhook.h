#pragma once

#include <list>
#include <memory>

#include "net/http_client.h"

namespace squall::gateway {

// Posts events as JSON. One that is not accepted within ten seconds is logged and dropped.
class Webhook {
 public:
  explicit Webhook(net::Loop& loop) : loop_(loop) {}
  // Null for none.
  void aim(const std::shared_ptr<const net::Destination>& to) { destination_ = to; }
  // `text` is a sentence for people, under the name that chat services show.
  void send(const std::string& event, const std::string& text, plan::Pairs fields);
  bool idle() const { return posts_.empty(); }

 private:
  struct Post {
    std::optional<net::HttpClient> client;
    std::optional<net::Timer> timeout;
  };

  net::Loop& loop_;
  std::shared_ptr<const net::Destination> destination_;
  std::list<std::shared_ptr<Post>> posts_;
};

}  // namespace squall::gateway
