#include "protocols/kafka/fetcher.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/limits.h"
#include "protocols/kafka/addresses.h"

namespace squall::protocols::kafka {

Request Fetcher::receive_from(const std::string& topic, const Cluster::Readers& readers) const {
  QueueCommand receive{.queues = {topic},
                       .blocks = true,
                       .group = readers.group,
                       .carrier = &carrier,
                       .acks = readers.commit};
  for (auto one = positions_.lower_bound({topic, 0});
       one != positions_.end() && one->first.topic == topic; ++one)
    if (one->second.in_session) receive.partitions.push_back(one->first.index);
  return {.verb = "fetch", .path = topic, .queue = std::move(receive)};
}

void Fetcher::read_request(int version, Reader& in) {
  auto& cluster = Cluster::of(sink_);
  const bool by_id = version >= 13;
  in.take(version <= 14 ? 16 : 12);
  skips_aborted_ = in.number(1) == 1;
  if (version >= 7) in.int32();
  if (version < 7 || in.int32() <= 0)
    for (auto& [partition, position] : positions_) position.in_session = false;
  bool has_news = false;
  bool knows_all = true;
  in.each([&] {
    const auto topic = cluster.topic_name(in.topic(by_id), by_id);
    in.each([&] {
      Partition partition{topic, in.int32()};
      if (version >= 9) in.int32();
      const auto offset = in.number(8);
      in.take((version >= 12 ? 4 : 0) + (version >= 5 ? 8 : 0) + 4);
      const bool has_room =
          positions_.size() < limits::broker_names || positions_.contains(partition);
      knows_all = knows_all && has_room && !topic.empty();
      if (in.ok && has_room && !topic.empty())
        has_news |= positions_.insert_or_assign(std::move(partition), Position{offset}).second;
    });
  });
  if (version >= 7)
    in.each([&] {
      const auto topic = cluster.topic_name(in.topic(by_id), by_id);
      for (auto left = in.count(); left > 0 && in.ok; --left)
        has_news |= positions_.erase({topic, in.int32()}) > 0;
    });
  // Until an experiment is armed, only where the worker reads is of interest.
  if (in.ok && (has_news || sink_.watch() == Watch::everything)) {
    std::set<std::string> topics;
    for (const auto& [partition, position] : positions_)
      if (position.in_session) topics.insert(partition.topic);
    for (const auto& topic : topics)
      sink_.observe(receive_from(topic, cluster.readers_of(topic)), {});
  }
  in.ok = in.ok && knows_all;
}

bool Fetcher::read_reply(int version, Reader& in, Edited& reply, bool follows) {
  const bool by_id = version >= 13;
  bool understood = true;
  bool withheld = false;
  bool delivered = false;
  in.take(version >= 7 ? 10 : 4);
  in.each([&] {
    const auto topic = Cluster::of(sink_).topic_name(in.topic(by_id), by_id);
    in.each([&] {
      const Partition partition{topic, in.int32()};
      in.take(version >= 5 ? 26 : 18);
      Aborted aborted;
      in.each([&] {
        const auto producer = in.number(8);
        if (const auto first = in.number(8); skips_aborted_) aborted.emplace(producer, first);
      });
      if (version >= 11) in.int32();
      std::string_view records;
      const auto field = in.span([&] { records = in.bytes(); });
      if (!follows || records.empty()) return;
      auto fetched =
          topic.empty() ? std::nullopt : read_records(partition, records, std::move(aborted));
      if (!fetched) return void(understood = false);
      // The client asks again for what it does not get, so nothing is lost.
      if (!fetched->messages.empty()) (deliver(partition, *fetched) ? delivered : withheld) = true;
      if (fetched->records != records)
        reply.replace(field, Writer{in.flexible}.bytes(fetched->records).out);
    });
  });
  if (needs_rewriting({Key::fetch, version})) rewrite_leaders(in, reply, sink_);
  in.ok = in.ok && understood;
  return withheld && !delivered;
}

std::optional<Fetcher::Fetched> Fetcher::read_records(const Partition& partition,
                                                      std::string_view records, Aborted aborted) {
  const auto position = positions_.find(partition);
  // A reply starts with the whole batch that holds the position.
  const auto first = position == positions_.end() ? 0 : position->second.offset;
  Fetched fetched;
  std::size_t bytes = 0;
  while (const auto batch = Batch::take(records)) {
    auto all = batch->records();
    if (!all) return std::nullopt;
    const auto [from, to] = aborted.equal_range(batch->is_transactional() ? batch->producer() : -1);
    const auto abort = std::find_if(
        from, to, [&](const auto& entry) { return entry.second <= batch->base_offset(); });
    const bool is_dropped = batch->is_control() || abort != to;
    if (batch->is_control() && abort != to) aborted.erase(abort);
    bool changed = false;
    std::vector<Record> kept;
    for (auto& record : *all) {
      const auto offset = batch->base_offset() + record.offset_delta;
      if (is_dropped || offset < first) continue;
      auto message = partition.message(record);
      message.id = partition.id_at(offset);
      auto substitute = sink_.substitute(message);
      changed = changed || substitute.nothing || substitute.bytes;
      if (substitute.nothing) continue;
      if (substitute.bytes) record.value = message.bytes = std::move(*substitute.bytes);
      bytes += message.bytes.size();
      fetched.offsets.push_back(offset);
      fetched.messages.push_back(std::move(message));
      kept.push_back(std::move(record));
    }
    if (fetched.messages.size() > limits::log_fetched_records || bytes > limits::held_request_bytes)
      return std::nullopt;
    changed ? fetched.records += batch->with(kept) : fetched.records += batch->bytes();
  }
  fetched.records += records;
  return fetched;
}

bool Fetcher::deliver(const Partition& partition, Fetched& fetched) {
  auto& cluster = Cluster::of(sink_);
  const auto readers = cluster.readers_of(partition.topic);
  auto request = receive_from(partition.topic, readers);
  if (!sink_.delivers(*request.queue) ||
      !sink_.hands_over(*request.queue, fetched.messages, true)) {
    fetched.records.clear();
    return false;
  }
  for (auto& message : fetched.messages) message.lease = readers.time_limit;
  if (readers.commit)
    for (const auto offset : fetched.offsets) cluster.delivered(partition, offset);
  sink_.observe(std::move(request), {.messages = std::move(fetched.messages)});
  return true;
}

}  // namespace squall::protocols::kafka
