#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "protocols/kafka/cluster.h"
#include "protocols/kafka/wire.h"

// Produce and OffsetCommit. How a client batches depends on timing, so each record is a call of its
// own, and so is each partition's commit.
namespace squall::protocols::kafka {

struct Write {
  std::string topic;  // as the request has it, which may be an id
  Partition partition;
  std::int64_t offset = 0;  // that is committed; of a record, from the start of its batch
  Request request;          // until the call has begun
  std::vector<Message> messages;
  CallId call = 0;
  bool answered = false;
};

struct Writes {
  std::vector<Write> all;
  std::string refusal;       // the body of a reply that fails them all
  std::string_view records;  // the last such field of a Produce
};

enum ErrorCode {
  unknown_server_error = -1,  // what a refused Produce gets
  request_timed_out = 7,
  network_exception = 13,
  coordinator_load_in_progress = 14,  // and a refused commit
  not_enough_replicas_after_append = 20,
  duplicate_sequence_number = 46,
};
std::string error_name(int error);

// Whether the broker will answer this Produce. It reads only the start.
bool awaits_acks(int version, Reader& in);

// These leave `in.ok` false for what they cannot follow.
Writes read_produce(int version, Reader& in, Cluster& cluster);
Writes read_commit(int version, Reader& in, Cluster& cluster);
// Tells the sink what became of each write, and counts the errors.
void read_outcomes(const Header& header, Reader& in, std::vector<Write>& writes, Sink& sink);

// The Produce of a single record, with another value in it.
std::string with_value(const Header& header, std::string_view request, const Writes& writes,
                       const std::string& value);

}  // namespace squall::protocols::kafka
