#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "net/destination.h"
#include "plan/plan.h"
#include "protocols/discovery.h"
#include "protocols/http/addresses.h"
#include "protocols/refusal.h"
#include "protocols/tools.h"
#include "tasks/counters.h"

namespace squall::relay {

class Keyring;
struct PeerTable;

// Stands between the proxy and a model whose replies are recorded.
struct Replayer {
  // Nothing where the request is to go to the upstream.
  std::function<std::optional<protocols::HttpReply>(const protocols::Request&)> reply_to;
  std::function<void(const protocols::Request&, const protocols::Reply&)> record;
};

// One dependency as the proxy serves it. Threads share it, and change only the counters and
// `retiring`.
struct Route {
  // Throws UsageError for a certificate that cannot be used.
  Route(const plan::Dependency& served, const Address& listening,
        std::shared_ptr<tasks::Counters> counters = std::make_shared<tasks::Counters>());

  // The addresses of both ends of a call that came with that Host field, which may be empty.
  protocols::Origins origins(bool over_tls, std::string_view client_host) const;

  const protocols::Protocol& protocol() const { return *dependency.protocol; }

  plan::Dependency dependency;
  std::shared_ptr<const net::Destination> destination;
  net::TlsContext listener_tls;
  // Set if the protocol negotiates TLS within a connection. `listener_tls` is then null.
  struct Negotiated {
    protocols::NegotiatedTls settings;
    net::TlsContext with_client;
    net::TlsContext with_server;
  };
  std::optional<Negotiated> negotiated;
  std::string host;  // the upstream's Host field
  Url url;           // what the agent is given: the upstream's URL, at squall's address
  bool keeps_host;   // the upstream gets the client's Host: it is the agent itself, or intercepted
  bool intercepted = false;  // its clients call the upstream's own address, through a forward proxy

  // Set once the gateway has begun to drain, so that a proxy's check of this listener fails.
  std::shared_ptr<std::atomic<bool>> retiring = std::make_shared<std::atomic<bool>>(false);

  std::optional<protocols::Relocation> relocation;  // of the URLs in OAuth's discovery
  bool moves_card = protocol().remote_agent;        // an agent's card is given squall's address
  std::optional<Replayer> replayer;
  std::shared_ptr<Keyring> keyring;  // never null
  // Reads the reply to each followed call before the client does: in pieces, and again whole.
  std::function<void(std::string_view text)> read_reply;
  std::shared_ptr<tasks::Counters> counters;            // kept across a reload
  std::shared_ptr<protocols::SharedState> codec_state;  // null if its protocol keeps none
  std::shared_ptr<PeerTable> peers;                     // null unless its protocol names peers
  // Set on a gateway, which must read a server's listings while no experiment follows them.
  std::shared_ptr<protocols::ToolCatalog> tools;
};

// What the agent is given for a dependency that squall serves at that address.
Url url_at(const plan::Dependency& dependency, const Address& listening);

// What one of the dependency's variables gets: that URL, or a part of it.
std::string value_of_variable(const std::string& name, const plan::Dependency& dependency,
                              const Address& listening);

// Each MCP and OAuth server with squall's address for it; a client that reaches one through its
// proxy variables needs no other address.
protocols::Relocation relocation_of(
    const std::vector<std::pair<plan::Dependency, Address>>& served);

}  // namespace squall::relay
