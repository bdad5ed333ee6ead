#include <algorithm>
#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <set>

#include "base/limits.h"
#include "base/text.h"
#include "protocols/kafka/brokers.h"
#include "protocols/kafka/cluster.h"
#include "protocols/kafka/kafka.h"
#include "protocols/kafka/writes.h"

// It asks in versions that every broker from Kafka 1.0 to 4 has.
namespace squall::protocols::kafka {
namespace {

using Leaders = std::map<int, Address>;       // by partition
using Offsets = std::map<int, std::int64_t>;  // the same

Address read_address(Reader& in) {
  return {std::string(in.text()), static_cast<std::uint16_t>(in.int32())};
}

// Calls `read` for each partition of each topic, after its index.
template <class Read>
void each_partition(Reader& in, const Read& read) {
  in.each([&] {
    in.text();
    in.each([&] { read(in.int32()); });
  });
}

class KafkaClient final : public BrokerClient {
 public:
  KafkaClient(Link& link, const Url& url) : brokers_(link, url) {}

  // The record goes to a partition that the worker was seen to read.
  void publish(const WorkQueue& queue, const Message& message, Done done) override {
    const auto failed = [done](const std::string& why) { done(why, ""); };
    const auto read = queue.receive ? queue.receive->partitions : std::vector<int>{};
    const auto send = [this, read, message, done, failed](const Leaders& leaders) {
      if (leaders.empty()) return failed("the topic does not exist, or none of it has a leader");
      auto leader = read.empty() ? leaders.end() : leaders.find(read[sent_++ % read.size()]);
      if (leader == leaders.end()) leader = leaders.begin();
      produce(leader->second, {message.queue, leader->first}, message, done);
    };
    find_leaders(queue.name, send, failed);
  }

  // A record cannot be removed, but the worker's group can be moved past it. The broker allows that
  // only while the group has no members, and squall asks only if nobody else's record is skipped.
  void remove(const WorkQueue& queue, const std::vector<Leftover>& leftovers,
              bool may_search) override {
    if (!may_search || !queue.receive || queue.receive->group.empty()) return;
    std::set<std::string> ids;
    std::set<int> partitions;
    for (const auto& leftover : leftovers)
      if (const auto parts = split(leftover.message.id, '/');
          parts.size() == 3 && parts[0] == queue.name) {
        ids.insert(leftover.message.id);
        partitions.insert(parse_number<int>(parts[1]).value_or(0));
      }
    if (ids.empty()) return;
    const auto skip = [this, queue, ids](const Address& coordinator, const Offsets& committed) {
      for (const auto& [index, offset] : committed) {
        const Partition partition{queue.name, index};
        const auto from = std::max<std::int64_t>(offset, 0);
        auto next = from;
        while (ids.contains(partition.id_at(next))) ++next;
        if (next > from) commit(coordinator, queue.receive->group, partition, next);
      }
    };
    find_committed(queue, partitions, skip);
  }

  // Reading a record leaves it where it is.
  void put_back(const QueueCommand& /*receive*/, const Message& /*message*/,
                const Done& /*done*/) override {}

  // The group's lag, over the partitions in which it has committed.
  std::string measure(const WorkQueue& queue, Measured measured) override {
    if (!queue.receive || queue.receive->group.empty()) return queue.name;
    find_leaders(queue.name, [this, queue, measured](const Leaders& leaders) {
      std::set<int> partitions;
      for (const auto& [index, leader] : leaders) partitions.insert(index);
      find_committed(queue, partitions,
                     [this, queue, leaders, measured](const Address&, const Offsets& committed) {
                       add_up_lag(queue.name, leaders, committed, measured);
                     });
    });
    return queue.name + " for " + queue.receive->group;
  }

  bool idle() const override { return brokers_.idle(); }
  void feed(std::string_view bytes) override { brokers_.feed(brokers_.upstream(), bytes); }
  void feed_from_peer(const Address& peer, std::string_view bytes) override {
    brokers_.feed(peer, bytes);
  }
  void wake() override {
    if (!idle()) fail("the broker did not answer");
  }
  void fail(const std::string& why) override { brokers_.fail(why); }

 private:
  void find_leaders(const std::string& topic, const std::function<void(const Leaders&)>& found,
                    const Brokers::Failed& failed = {}) {
    const auto read = [found](Reader& in) {
      std::map<int, Address> nodes;
      Leaders leaders;
      in.int32();
      in.each([&] {
        const auto node = in.int32();
        nodes[node] = read_address(in);
        in.text();
      });
      in.text();
      in.int32();
      in.each([&] {
        in.int16();
        in.text();
        in.take(1);
        in.each([&] {
          in.int16();
          const auto index = in.int32();
          if (const auto node = nodes.find(in.int32()); node != nodes.end() && in.ok)
            leaders[index] = node->second;
          for (int list = 0; list < 2; ++list) in.take(4 * in.count());
        });
      });
      found(leaders);
    };
    brokers_.ask(brokers_.upstream(), {Key::metadata, 4},
                 Writer().count(1).text(topic).number(0, 1), read, failed);
  }

  void produce(const Address& leader, const Partition& partition, const Message& message,
               const Done& done) {
    using std::chrono::milliseconds;
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    const Record record{.key = message.job,
                        .value = message.bytes,
                        .headers = {{std::string(task_header), message.job}}};
    Writer body;
    body.null_text().number(-1, 2).number(milliseconds(limits::connect).count(), 4);
    body.count(1).text(partition.topic).count(1).number(partition.index, 4);
    body.bytes(Batch::of({record}, std::chrono::duration_cast<milliseconds>(now).count()));
    const auto read = [partition, done](Reader& in) {
      int error = -1;
      std::int64_t offset = 0;
      each_partition(in, [&](int /*index*/) {
        error = in.int16();
        offset = in.number(8);
        in.take(8);
      });
      if (error == 0 && in.ok) return done("", partition.id_at(offset));
      done("the broker answered " + error_name(error), "");
    };
    brokers_.ask(leader, {Key::produce, 3}, body, read,
                 [done](const std::string& why) { done(why, ""); });
  }

  // An offset is -1 where the group has committed none.
  void find_committed(const WorkQueue& queue, const std::set<int>& partitions,
                      const std::function<void(const Address&, const Offsets&)>& found) {
    const auto& group = queue.receive->group;
    Writer body;
    body.text(group).count(1).text(queue.name).count(std::ssize(partitions));
    for (const auto index : partitions) body.number(index, 4);
    const auto ask_coordinator = [this, body, found](Reader& in) {
      if (in.int16() != 0) return;
      in.int32();
      const auto coordinator = read_address(in);
      if (!in.ok) return;
      brokers_.ask(coordinator, {Key::offset_fetch, 1}, body, [coordinator, found](Reader& reply) {
        Offsets committed;
        bool failed = false;
        each_partition(reply, [&](int index) {
          committed[index] = reply.number(8);
          reply.text();
          failed = reply.int16() != 0 || failed;
        });
        if (reply.ok && !failed) found(coordinator, committed);
      });
    };
    brokers_.ask(brokers_.upstream(), {Key::find_coordinator, 0}, Writer().text(group),
                 ask_coordinator);
  }

  void commit(const Address& coordinator, const std::string& group, const Partition& partition,
              std::int64_t offset) {
    Writer body;
    body.text(group).number(-1, 4).text("").number(-1, 8);
    body.count(1).text(partition.topic).count(1).number(partition.index, 4).number(offset, 8);
    brokers_.ask(coordinator, {Key::offset_commit, 2}, body.text(""), [](Reader& /*in*/) {});
  }

  void add_up_lag(const std::string& topic, const Leaders& leaders, const Offsets& committed,
                  const Measured& measured) {
    std::map<std::string, std::vector<int>> by_leader;
    for (const auto& [index, offset] : committed)
      if (offset >= 0 && leaders.contains(index))
        by_leader[leaders.at(index).text()].push_back(index);
    struct Sum {
      std::int64_t lag = 0;
      std::size_t missing = 0;  // partitions
    };
    const auto sum = std::make_shared<Sum>();
    for (const auto& [name, partitions] : by_leader) {
      Writer body;
      body.number(-1, 4).count(1).text(topic).count(std::ssize(partitions));
      for (const auto index : partitions) body.number(index, 4).number(-1, 8);
      sum->missing += partitions.size();
      const auto add = [sum, committed, measured](Reader& in) {
        each_partition(in, [&](int index) {
          const auto error = in.int16();
          in.take(8);
          const auto end = in.number(8);
          if (!in.ok || error != 0 || !committed.contains(index)) return;
          sum->lag += std::max(end, committed.at(index)) - committed.at(index);
          if (--sum->missing == 0) measured(sum->lag);
        });
      };
      brokers_.ask(leaders.at(partitions.front()), {Key::list_offsets, 1}, body, add);
    }
  }

  Brokers brokers_;
  std::size_t sent_ = 0;
};

}  // namespace

std::unique_ptr<BrokerClient> make_client(BrokerClient::Link& link, const Url& url) {
  return std::make_unique<KafkaClient>(link, url);
}

}  // namespace squall::protocols::kafka
