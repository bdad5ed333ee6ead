#include "relay/broker_connection.h"

#include <map>
#include <utility>

#include "net/lookups.h"
#include "relay/signer.h"

namespace squall::relay {

struct BrokerConnection::Socket final : net::Stream::Owner, protocols::BrokerClient::Link {
  Socket(net::Loop& loop, const std::shared_ptr<const net::Destination>& destination)
      : loop(loop),
        destination(destination),
        stream(std::make_unique<net::Stream>(loop, *this, destination)),
        timer(loop, [this] { client->wake(); }) {}

  struct Peer {
    Address address;
    std::unique_ptr<net::Stream> stream;  // null until its name is resolved
    std::string unsent;
  };

  void on_data(net::Stream& from, std::string_view bytes) override {
    for (const auto& [name, peer] : peers)
      if (peer.stream.get() == &from) return client->feed_from_peer(peer.address, bytes);
    client->feed(bytes);
  }
  void on_end(net::Stream& from, net::Stream::End /*end*/) override {
    client->fail(from.failure().text);
  }

  void send(std::string_view bytes) override { stream->write(bytes); }
  void send_to_peer(const Address& address, std::string_view bytes) override {
    const auto [entry, is_new] = peers.try_emplace(address.text(), Peer{address});
    auto& peer = entry->second;
    if (peer.stream) return peer.stream->write(bytes);
    peer.unsent += bytes;
    if (!is_new) return;
    lookups.find_peer(destination, address, [this, &peer](const auto& found) {
      if (closed() || !found) return;
      peer.stream = std::make_unique<net::Stream>(loop, *this, found);
      peer.stream->write(std::exchange(peer.unsent, {}));
    });
  }
  void close() override {
    stream->close();
    for (const auto& [name, peer] : peers)
      if (peer.stream) peer.stream->close();
  }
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
  std::map<std::string, Peer> peers;
  net::Lookups lookups{loop};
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
