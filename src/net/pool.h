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

  // The connection that was used last, or null. To `make_sure` that it is open costs a system call.
  std::unique_ptr<Stream> take_idle(Stream::Owner& owner, bool make_sure);
  // That, or a new one.
  std::unique_ptr<Stream> take(Stream::Owner& owner);
  // A new connection, in place of an idle one: some servers serve only one at a time.
  std::unique_ptr<Stream> dial(Stream::Owner& owner);
  // The connection is let go after that time, or sooner if its server is known to close sooner.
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
  Duration max_wait_ = Duration::max();  // learned from a server that closes without a hint
};

}  // namespace squall::net
