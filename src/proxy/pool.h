#pragma once

#include <memory>
#include <vector>

#include "proxy/stream.h"

namespace squall::proxy {

// One thread's idle connections to one upstream.
class Pool final : Stream::Owner {
 public:
  Pool(Loop& loop, std::shared_ptr<const Destination> destination)
      : loop_(loop), destination_(std::move(destination)) {}

  // The connection that was used last, or a new one.
  std::unique_ptr<Stream> take(Stream::Owner& owner);
  // squall never retries, so a connection is let go well before its server might close it.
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
  void on_data(Stream& from, std::string_view /*bytes*/) override { from.close(); }
  void on_end(Stream& from, Stream::End end) override;

  Loop& loop_;
  std::shared_ptr<const Destination> destination_;
  std::vector<Idle> idle_;
  Duration patience_ = Duration::max();  // learned from a server that closes without a hint
};

}  // namespace squall::proxy
