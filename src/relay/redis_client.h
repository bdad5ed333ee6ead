#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "net/stream.h"
#include "protocols/redis/resp.h"

namespace squall::relay {

// squall's own connection to a broker, signed in as the URL says. A lost connection or a refused
// sign-in answers every command with an error.
class RedisClient final : net::Stream::Owner {
 public:
  using Done = std::function<void(const protocols::Resp&)>;
  RedisClient(net::Loop& loop, const std::shared_ptr<const net::Destination>& destination);

  void send(const std::vector<std::string>& command, Done done = {});
  bool idle() const { return waiting_.empty(); }
  bool failed() const { return !stream_.is_open(); }

 private:
  void on_data(net::Stream& from, std::string_view bytes) override;
  void on_end(net::Stream& from, net::Stream::End end) override;
  void fail(const std::string& why);

  net::Stream stream_;
  protocols::RespFramer framer_{false};
  std::string reply_;
  std::deque<Done> waiting_;
};

}  // namespace squall::relay
