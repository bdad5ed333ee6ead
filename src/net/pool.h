#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "net/stream.h"

namespace squall::net {

// Idle connections to one upstream: those that a thread's clients share, or one client's own.
class Pool final : Stream::Owner {
 public:
  // `closed` is called when the upstream ends an idle connection.
  Pool(Loop& loop, std::shared_ptr<const Destination> destination,
       std::function<void()> closed = {})
      : loop_(loop), destination_(std::move(destination)), closed_(std::move(closed)) {}

  // The most recently used connection, or null. `make_sure` checks that it is still open, which
  // costs a system call.
  std::unique_ptr<Stream> take_idle(Stream::Owner& owner, bool make_sure);
  // An idle connection if there is one, else a new one.
  std::unique_ptr<Stream> take(Stream::Owner& owner);
  // Makes a new connection. It closes an idle one first, as some servers serve only one at a time.
  std::unique_ptr<Stream> dial(Stream::Owner& owner);
  // Keeps the connection for `keep_for`, or less if the server is known to close idle ones sooner.
  void give(std::unique_ptr<Stream> stream, Duration keep_for);
  void sweep();
  void clear();
  bool empty() const { return idle_.empty(); }

 private:
  struct Idle {
    std::unique_ptr<Stream> stream;
    Duration since;
    Duration until;
  };
  void on_data(Stream& from, std::string_view /*bytes*/) override {
    on_end(from, Stream::End::closed);
  }
  void on_end(Stream& from, Stream::End end) override;

  Loop& loop_;
  std::shared_ptr<const Destination> destination_;
  std::function<void()> closed_;
  std::vector<Idle> idle_;
  Duration max_idle_ = Duration::max();  // half the server's observed idle timeout
};

}  // namespace squall::net
