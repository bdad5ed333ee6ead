#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "protocols/kafka/cluster.h"
#include "protocols/kafka/wire.h"

namespace squall::protocols::kafka {

// One connection's fetches. A request is a receive, and a reply delivers records.
class Fetcher {
 public:
  explicit Fetcher(Sink& sink) : sink_(sink) {}

  // Both leave `in.ok` false for what they cannot follow.
  void read_request(int version, Reader& in);
  // Without `follows` it only rewrites addresses. Returns whether records were withheld, and none
  // delivered.
  bool read_reply(int version, Reader& in, Edited& reply, bool follows);
  // A request has passed unread.
  void forget() { positions_.clear(); }

 private:
  struct Position {
    std::int64_t offset = 0;
    bool in_session = true;
  };
  using Aborted = std::multimap<std::int64_t, std::int64_t>;  // each producer's first offsets
  struct Fetched {
    std::string records;  // as the client must get them
    std::vector<std::int64_t> offsets;
    std::vector<Message> messages;
  };
  Request receive_from(const std::string& topic, const Cluster::Readers& readers) const;
  std::optional<Fetched> read_records(const Partition& partition, std::string_view records,
                                      Aborted aborted);
  bool deliver(const Partition& partition, Fetched& fetched);

  Sink& sink_;
  // Within a session, a request names only the partitions whose position has changed.
  std::map<Partition, Position> positions_;
  bool skips_aborted_ = false;
};

}  // namespace squall::protocols::kafka
