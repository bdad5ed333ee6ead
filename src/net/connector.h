#pragma once

#include <functional>
#include <list>
#include <memory>
#include <string>

#include "net/destination.h"
#include "net/loop.h"

namespace squall::net {

// Returns a non-blocking socket that has begun to connect. On failure it is closed and errno is
// set.
Fd start_connecting(const Endpoint& endpoint);

// Connects to whichever of a host's addresses answers first (RFC 8305). Each has a head start on
// the next, and those that have lately failed on this thread go last.
class Connector {
 public:
  // Called from the loop with a connected socket, or with none once every address has failed. It
  // must not destroy the connector.
  using Done = std::function<void(Fd)>;

  Connector(Loop& loop, std::shared_ptr<const Resolved> resolved, Done done);
  ~Connector();
  Connector(const Connector&) = delete;
  Connector& operator=(const Connector&) = delete;

  // Reports that the connected socket was unusable, as after a failed TLS handshake. The connector
  // goes on with the other addresses.
  void reject(std::string why);
  // Why the last address failed.
  const std::string& failure() const { return failure_; }

 private:
  struct Attempt final : Loop::Watcher {
    Attempt(Connector& connector, const Endpoint& endpoint, Fd socket)
        : connector(connector), endpoint(endpoint), socket(std::move(socket)) {}
    void on_events(std::uint32_t events) override { connector.on_answer(*this, events); }

    Connector& connector;
    const Endpoint& endpoint;
    Fd socket;  // closed once the attempt is over
  };
  bool start_next();
  bool connecting() const;
  void on_answer(Attempt& attempt, std::uint32_t events);
  void on_timer();
  Fd end(Attempt& attempt);

  Loop& loop_;
  std::shared_ptr<const Resolved> resolved_;
  Done done_;
  std::list<const Endpoint*> untried_;
  std::list<Attempt> attempts_;
  const Endpoint* chosen_ = nullptr;
  std::string failure_;
  Timer timer_{loop_, [this] { on_timer(); }};
};

}  // namespace squall::net
