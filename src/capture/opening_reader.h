#pragma once

#include <functional>
#include <optional>

#include "base/url.h"
#include "capture/opening.h"
#include "net/loop.h"

namespace squall::capture {

// A connection that the agent meant for `to`, of which nothing has been read.
struct Dialled {
  Address to;
  Opening opening;
  Fd client;
  Fd server;  // open only if the server spoke first
};

// Waits until the first bytes tell what a connection is for. It only peeks at them.
class OpeningReader {
 public:
  // Called once, unless the client leaves first.
  using Done = std::function<void(Dialled)>;

  // With `server_may_speak_first`, a silent client's server is dialled, to see who does.
  OpeningReader(net::Loop& loop, Fd client, Address to, bool server_may_speak_first, Done done);

  bool finished() const { return !dialled_.client; }

 private:
  void peek();
  void dial_server();
  Dialled leave();

  net::Loop& loop_;
  Dialled dialled_;
  Done done_;
  std::size_t seen_ = 0;
  net::Readable client_watch_;
  std::optional<net::Readable> server_watch_;
  net::Timer silence_;
};

}  // namespace squall::capture
