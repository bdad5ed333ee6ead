#pragma once

#include <functional>

#include "capture/opening.h"
#include "net/loop.h"

namespace squall::capture {

// Waits until a client's first bytes tell what its connection is for. It only peeks at them, so the
// socket can be handed on as it came.
class OpeningReader {
 public:
  // Called once, unless the client leaves first. A client that stays silent may be
  // waiting for its server to speak, and gets an empty Opening if `may_speak_first` allows.
  using Done = std::function<void(const Opening&, Fd)>;

  OpeningReader(net::Loop& loop, Fd socket, std::uint16_t port,
                std::function<bool()> may_speak_first, Done done);

  bool finished() const { return !socket_; }

 private:
  void peek();
  void on_silence();
  Fd leave();

  net::Loop& loop_;
  Fd socket_;
  std::uint16_t port_;
  std::function<bool()> may_speak_first_;
  Done done_;
  std::size_t seen_ = 0;
  net::Readable watch_;
  net::Timer timer_;
};

}  // namespace squall::capture
