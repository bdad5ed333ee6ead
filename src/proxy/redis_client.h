#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "proxy/stream.h"
#include "wire/resp.h"

namespace squall::proxy {

// squall's own connection to a broker, signed in as the URL says. A lost connection or a refused
// sign-in answers every command with an error.
class RedisClient final : Stream::Owner {
 public:
  using Done = std::function<void(const wire::Resp&)>;
  RedisClient(Loop& loop, const std::shared_ptr<const Destination>& destination);

  void send(const std::vector<std::string>& command, Done done = {});
  bool idle() const { return waiting_.empty(); }
  bool failed() const { return !stream_.is_open(); }

 private:
  void on_data(Stream& from, std::string_view bytes) override;
  void on_end(Stream& from, Stream::End end) override;
  void fail(const std::string& why);

  Stream stream_;
  wire::RespFramer framer_{false};
  std::string reply_;
  std::deque<Done> waiting_;
};

}  // namespace squall::proxy
