#pragma once

#include <memory>

#include "net/stream.h"
#include "protocols/broker_client.h"
#include "protocols/protocol.h"

namespace squall::relay {

class Keyring;

// squall's own connection to a broker, signed in as the destination's URL says, or with a key of
// the keyring.
class BrokerConnection {
 public:
  BrokerConnection(net::Loop& loop, const protocols::Protocol& protocol,
                   std::shared_ptr<const net::Destination> destination,
                   std::shared_ptr<Keyring> keyring = nullptr)
      : loop_(loop),
        protocol_(protocol),
        destination_(std::move(destination)),
        keyring_(std::move(keyring)) {}

  // Connects on first use, and again after a failure.
  protocols::BrokerClient& client();
  bool idle() const;

 private:
  struct Socket;

  net::Loop& loop_;
  const protocols::Protocol& protocol_;
  std::shared_ptr<const net::Destination> destination_;
  std::shared_ptr<Keyring> keyring_;
  std::shared_ptr<Socket> socket_;
};

}  // namespace squall::relay
