#include "protocols/kafka/writes.h"

#include <fmt/core.h>

#include <map>
#include <utility>

#include "base/limits.h"

namespace squall::protocols::kafka {
namespace {

Request describe_record(const Partition& partition, const Batch& batch, const Record& record) {
  Request request{.verb = "produce",
                  .path = partition.topic,
                  .fields = record.key.value_or("") + "\n",
                  .body = record.value.value_or(""),
                  .write = true,
                  .queue = QueueCommand{.kind = QueueCommand::Kind::push,
                                        .queues = {partition.topic},
                                        .messages = {partition.message(record)},
                                        .carrier = &carrier}};
  for (const auto& [name, value] : record.headers)
    request.fields.append(value.value_or("")) += '\n';
  // The broker drops a repeat. It also refuses the producer's later batches after a failed one.
  if (batch.producer() >= 0) {
    request.repeat_key = fmt::format("{} {} {}", batch.producer(), batch.producer_epoch(),
                                     partition.id_at(batch.base_sequence() + record.offset_delta));
    request.bundled = true;
  }
  if (batch.is_transactional())
    request.unseen = {"the agent produces in a transaction, whose outcome squall does not follow",
                      "Run it without `transactional.id`."};
  return request;
}

Request describe_commit(const std::string& topic, std::vector<Message> messages, bool ambiguous) {
  Request request{.verb = "commit",
                  .path = topic,
                  .write = true,
                  .queue = QueueCommand{.kind = QueueCommand::Kind::ack,
                                        .queues = {topic},
                                        .messages = std::move(messages),
                                        .carrier = &carrier},
                  // A consumer may stop at a commit that fails.
                  .bundled = true};
  if (ambiguous)
    request.unseen = {"several consumer groups read " + topic +
                          " through squall, and a fetch does not say whose it is",
                      "Give only the worker's group squall's address."};
  return request;
}

Reply outcome_of(int error) {
  if (error == 0 || error == duplicate_sequence_number) return {};
  const bool may_be_done = error == unknown_server_error || error == request_timed_out ||
                           error == network_exception || error == not_enough_replicas_after_append;
  return {.result = may_be_done ? Reply::Result::unknown : Reply::Result::refused,
          .failed = true,
          .detail = error_name(error)};
}

void refuse_partition(int version, int index, Writer& refusal) {
  refusal.number(index, 4).number(unknown_server_error, 2).number(-1, 8).number(-1, 8);
  if (version >= 5) refusal.number(-1, 8);
  if (version >= 8) refusal.count(0).null_text();
  refusal.no_tags();
}

// The number of structures in the array that comes next.
std::int64_t coming(Reader in) { return in.count(); }

}  // namespace

std::string error_name(int error) {
  static const std::map<int, std::string> names{
      {unknown_server_error, "UNKNOWN_SERVER_ERROR"},
      {3, "UNKNOWN_TOPIC_OR_PARTITION"},
      {6, "NOT_LEADER_OR_FOLLOWER"},
      {request_timed_out, "REQUEST_TIMED_OUT"},
      {10, "MESSAGE_TOO_LARGE"},
      {coordinator_load_in_progress, "COORDINATOR_LOAD_IN_PROGRESS"},
      {16, "NOT_COORDINATOR"},
      {19, "NOT_ENOUGH_REPLICAS"},
      {22, "ILLEGAL_GENERATION"},
      {25, "UNKNOWN_MEMBER_ID"},
      {27, "REBALANCE_IN_PROGRESS"},
      {29, "TOPIC_AUTHORIZATION_FAILED"}};
  const auto found = names.find(error);
  return found != names.end() ? found->second : fmt::format("error {}", error);
}

bool awaits_acks(int version, Reader& in) {
  if (version >= 3) in.text();
  return in.int16() != 0;
}

Writes read_produce(int version, Reader& in, Cluster& cluster) {
  const bool by_id = version >= 13;
  const bool one_way = !awaits_acks(version, in);
  Writes writes;
  Writer refusal{in.flexible};
  std::size_t bytes = 0;
  in.int32();
  refusal.count(coming(in));
  in.each([&] {
    const auto topic = in.topic(by_id);
    const auto name = cluster.topic_name(topic, by_id);
    refusal.topic(topic, by_id).count(coming(in));
    in.each([&] {
      const Partition partition{name, in.int32()};
      refuse_partition(version, partition.index, refusal);
      std::string_view batches;
      writes.records = in.span([&] { batches = in.bytes(); });
      // A broker accepts only one batch for a partition.
      const auto batch = Batch::take(batches);
      const auto records = batch ? batch->records() : std::nullopt;
      in.ok = in.ok && records && batches.empty() && !name.empty() &&
              writes.all.size() + records->size() <= limits::log_written_records;
      if (!in.ok) return;
      for (const auto& record : *records) {
        auto request = describe_record(partition, *batch, record);
        request.one_way = one_way;
        bytes += request.body.size() + request.fields.size();
        auto messages = request.queue->messages;
        writes.all.push_back({std::string(topic), partition, record.offset_delta,
                              std::move(request), std::move(messages)});
      }
      in.ok = bytes <= limits::broker_frame_bytes;
    });
    refusal.no_tags();
  });
  // Nobody would hear that a record with no acks had failed.
  for (auto& write : writes.all) write.request.bundled |= one_way || writes.all.size() > 1;
  writes.refusal = std::move(refusal.number(0, 4).no_tags().out);
  return writes;
}

Writes read_commit(int version, Reader& in, Cluster& cluster) {
  const bool by_id = version >= 10;
  const std::string group(in.text());
  in.int32();
  in.text();
  if (version >= 7) in.text();
  if (version <= 4) in.take(8);
  Writes writes;
  Writer refusal{in.flexible};
  std::size_t passed = 0;
  if (version >= 3) refusal.number(0, 4);
  refusal.count(coming(in));
  in.each([&] {
    const auto topic = in.topic(by_id);
    const auto name = cluster.topic_name(topic, by_id);
    refusal.topic(topic, by_id).count(coming(in));
    if (in.ok) cluster.reads(group, name);
    in.each([&] {
      const Partition partition{name, in.int32()};
      const auto offset = in.number(8);
      if (version >= 6) in.int32();
      in.text();
      refusal.number(partition.index, 4).number(coordinator_load_in_progress, 2).no_tags();
      auto messages = cluster.uncommitted_before(partition, offset);
      passed += messages.size();
      in.ok = in.ok && !name.empty() && passed <= limits::followed_messages;
      if (in.ok && !messages.empty())
        writes.all.push_back(
            {std::string(topic), partition, offset,
             describe_commit(name, std::move(messages), cluster.readers_of(name).several)});
    });
    refusal.no_tags();
  });
  writes.refusal = std::move(refusal.no_tags().out);
  return writes;
}

void read_outcomes(const Header& header, Reader& in, std::vector<Write>& writes, Sink& sink) {
  const auto version = header.version;
  const bool commits = header.key == Key::offset_commit;
  if (commits && version >= 3) in.int32();
  in.each([&] {
    const auto topic = in.topic(version >= (commits ? 10 : 13));
    in.each([&] {
      const auto index = in.int32();
      const auto error = in.int16();
      const auto base_offset = commits ? 0 : in.number(8);
      if (!commits) in.take(version >= 5 ? 16 : 8);
      if (!commits && version >= 8) {
        in.each([&] {
          in.int32();
          in.text();
        });
        in.text();
      }
      if (in.ok && error != 0) sink.count(Sink::Tally::error, 1);
      for (auto& write : writes) {
        if (!in.ok || write.answered || write.partition.index != index || write.topic != topic)
          continue;
        auto reply = outcome_of(error);
        reply.messages = std::move(write.messages);
        if (commits && error == 0) Cluster::of(sink).committed(write.partition, write.offset);
        if (!reply.messages.empty() && error == 0 && base_offset >> 62 == 0)
          reply.messages.front().id = write.partition.id_at(base_offset + write.offset);
        sink.answered(write.call, reply);
        write.answered = true;
      }
    });
  });
  if (!commits) in.int32();
}

std::string with_value(const Header& header, std::string_view request, const Writes& writes,
                       const std::string& value) {
  auto batches = Reader{writes.records, header.is_flexible()}.bytes();
  const auto batch = Batch::take(batches);
  auto records = *batch->records();
  for (auto& record : records) record.value = value;
  Edited edited(request);
  edited.replace(writes.records, Writer{header.is_flexible()}.bytes(batch->with(records)).out);
  return edited.take();
}

}  // namespace squall::protocols::kafka
