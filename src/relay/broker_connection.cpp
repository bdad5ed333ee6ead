#include "relay/broker_connection.h"

#include <utility>

namespace squall::relay {

struct BrokerConnection::Socket final : net::Stream::Owner, protocols::BrokerClient::Link {
  Socket(net::Loop& loop, const std::shared_ptr<const net::Destination>& destination)
      : stream(loop, *this, destination), timer(loop, [this] { client->wake(); }) {}

  void on_data(net::Stream& /*from*/, std::string_view bytes) override { client->feed(bytes); }
  void on_end(net::Stream& from, net::Stream::End /*end*/) override {
    client->fail(from.failure().text);
  }

  void send(std::string_view bytes) override { stream.write(bytes); }
  void close() override { stream.close(); }
  bool closed() const override { return !stream.is_open(); }
  Duration now() const override { return monotonic_now(); }
  void wake_at(Duration time) override { timer.at(time); }

  net::Stream stream;
  net::Timer timer;
  std::unique_ptr<protocols::BrokerClient> client;  // destroyed first, so that it can say goodbye
};

protocols::BrokerClient& BrokerConnection::client() {
  if (!socket_ || socket_->closed()) {
    // The caller may be a callback of the client that has failed.
    loop_.dispose(std::exchange(socket_, std::make_shared<Socket>(loop_, destination_)));
    socket_->client = protocol_.make_broker_client(*socket_, destination_->url());
  }
  return *socket_->client;
}

bool BrokerConnection::idle() const { return !socket_ || socket_->client->idle(); }

}  // namespace squall::relay
