#include "relay/broker_connection.h"

#include <utility>

#include "relay/signer.h"

namespace squall::relay {

struct BrokerConnection::Socket final : net::Stream::Owner, protocols::BrokerClient::Link {
  Socket(net::Loop& loop, const std::shared_ptr<const net::Destination>& destination)
      : loop(loop),
        destination(destination),
        stream(std::make_unique<net::Stream>(loop, *this, destination)),
        timer(loop, [this] { client->wake(); }) {}

  void on_data(net::Stream& /*from*/, std::string_view bytes) override { client->feed(bytes); }
  void on_end(net::Stream& from, net::Stream::End /*end*/) override {
    client->fail(from.failure().text);
  }

  void send(std::string_view bytes) override { stream->write(bytes); }
  void close() override { stream->close(); }
  bool closed() const override { return !stream->is_open(); }
  void reconnect() override {
    net::discard(loop, stream);
    stream = std::make_unique<net::Stream>(loop, *this, destination);
  }
  std::string secret_of(const std::string& key_id) override {
    const auto secrets = keyring ? keyring->secrets_of(key_id) : std::vector<std::string>();
    return secrets.empty() ? "" : secrets.back();
  }
  Duration now() const override { return monotonic_now(); }
  void wake_at(Duration time) override { timer.at(time); }

  net::Loop& loop;
  std::shared_ptr<const net::Destination> destination;
  std::unique_ptr<net::Stream> stream;
  std::shared_ptr<Keyring> keyring;
  net::Timer timer;
  std::unique_ptr<protocols::BrokerClient> client;  // destroyed first, so that it can say goodbye
};

protocols::BrokerClient& BrokerConnection::client() {
  if (!socket_ || socket_->closed()) {
    // The caller may be a callback of the client that has failed.
    loop_.dispose(std::exchange(socket_, std::make_shared<Socket>(loop_, destination_)));
    socket_->keyring = keyring_;
    socket_->client = protocol_.make_broker_client(*socket_, destination_->url());
  }
  return *socket_->client;
}

bool BrokerConnection::idle() const { return !socket_ || socket_->client->idle(); }

}  // namespace squall::relay
