#include "relay/redis_client.h"

#include "base/limits.h"

namespace squall::relay {

RedisClient::RedisClient(net::Loop& loop,
                         const std::shared_ptr<const net::Destination>& destination)
    : stream_(loop, *this, destination) {
  const auto& url = destination->url();
  const auto required = [this](const protocols::Resp& reply) {
    if (reply.is_error()) fail(reply.text);
  };
  if (!url.password().empty() && !url.user().empty())
    send({"AUTH", url.user(), url.password()}, required);
  else if (!url.userinfo.empty())
    send({"AUTH", url.user() + url.password()}, required);
  if (url.path.size() > 1) send({"SELECT", url.path.substr(1)}, required);
}

void RedisClient::send(const std::vector<std::string>& command, Done done) {
  waiting_.push_back(std::move(done));
  if (failed()) return fail("the connection is closed");
  stream_.write(protocols::write_command(command));
}

void RedisClient::on_data(net::Stream& /*from*/, std::string_view bytes) {
  while (!bytes.empty() && !failed()) {
    reply_ += framer_.take(bytes);
    if (framer_.malformed() || waiting_.empty() || reply_.size() > limits::held_reply_bytes)
      return fail("it does not speak the Redis protocol");
    if (!framer_.between_values()) return;
    const auto done = std::move(waiting_.front());
    waiting_.pop_front();
    const auto reply = protocols::parse_resp(std::exchange(reply_, {}));
    if (done) done(reply);
  }
}

void RedisClient::on_end(net::Stream& from, net::Stream::End /*end*/) { fail(from.failure()); }

void RedisClient::fail(const std::string& why) {
  stream_.close();
  for (const auto& done : std::exchange(waiting_, {}))
    if (done) done({'-', why});
}

}  // namespace squall::relay
