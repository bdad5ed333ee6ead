#pragma once

#include <list>
#include <memory>

#include "proxy/http_client.h"

namespace squall::gateway {

// Posts events as JSON. One that is not accepted within ten seconds is logged and dropped.
class Webhook {
 public:
  explicit Webhook(proxy::Loop& loop) : loop_(loop) {}
  // Null for none.
  void aim(const std::shared_ptr<const proxy::Destination>& to) { destination_ = to; }
  // `text` is a sentence for people, under the name that chat services show.
  void send(const std::string& event, const std::string& text, plan::Pairs fields);
  bool idle() const { return posts_.empty(); }

 private:
  struct Post {
    std::optional<proxy::HttpClient> client;
    std::optional<proxy::Timer> timeout;
  };

  proxy::Loop& loop_;
  std::shared_ptr<const proxy::Destination> destination_;
  std::list<std::shared_ptr<Post>> posts_;
};

}  // namespace squall::gateway
