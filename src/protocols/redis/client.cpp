#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "base/limits.h"
#include "base/text.h"
#include "protocols/bullmq/bullmq.h"
#include "protocols/celery/celery.h"
#include "protocols/redis/call.h"

namespace squall::protocols {
namespace {

using Command = std::vector<std::string>;

Command backlog_command(const std::string& queue, const QueueCommand& receive) {
  if (receive.stream) return {"XINFO", "GROUPS", queue};
  if (receive.carrier == &bullmq::carrier) return {"LLEN", receive.messages.front().key + "wait"};
  return {"LLEN", queue};
}

std::optional<std::int64_t> backlog_in(const Resp& reply, const QueueCommand& receive) {
  if (!receive.stream) return parse_number<std::int64_t>(reply.text);
  // Each group is a list of names and values. Its `lag` is how many entries it has yet to read.
  std::optional<std::int64_t> longest;
  for (const auto& group : reply.items) {
    std::map<std::string, std::string> fields;
    for (std::size_t i = 0; i + 1 < group.items.size(); i += 2)
      fields[group.items[i].text] = group.items[i + 1].text;
    if (receive.group.empty() || fields["name"] == receive.group)
      longest = std::max(longest, parse_number<std::int64_t>(fields["lag"]));
  }
  return longest;
}

// A lost connection or a refused sign-in answers every command with an error.
class RedisClient final : public BrokerClient {
 public:
  RedisClient(Link& link, const Url& url) : link_(link) {
    const auto required = [this](const Resp& reply) {
      if (reply.is_error()) fail(reply.text);
    };
    if (!url.password().empty() && !url.user().empty())
      send({"AUTH", url.user(), url.password()}, required);
    else if (!url.userinfo.empty())
      send({"AUTH", url.user() + url.password()}, required);
    if (url.path.size() > 1) send({"SELECT", url.path.substr(1)}, required);
  }

  void publish(const WorkQueue& queue, const Message& message, Done done) override {
    select_workers_database(queue);
    const auto* push = !queue.receive || queue.receive->pops_left ? "RPUSH" : "LPUSH";
    // The bytes of a stream's entry are its field, a line break, and its value.
    send(queue.stream ? Command{"XADD", queue.name, "*", queue.field,
                                message.bytes.substr(queue.field.size() + 1)}
                      : Command{push, queue.name, message.bytes},
         [done = std::move(done), stream = queue.stream](const Resp& reply) {
           reply.is_error() ? done(reply.text, "") : done("", stream ? reply.text : "");
         });
  }

  void remove(const WorkQueue& queue, const std::vector<Leftover>& leftovers,
              bool /*may_search*/) override {
    select_workers_database(queue);
    for (const auto& leftover : leftovers) remove_one(leftover);
  }

  void put_back(const QueueCommand& receive, const Message& message, const Done& done) override {
    const auto check = [done](const Resp& reply) {
      const auto refused = std::ranges::find_if(reply.items, &Resp::is_error);
      if (reply.is_error() || refused != reply.items.end())
        done((reply.is_error() ? reply : *refused).text, "");
    };
    select(receive.database);
    send({"MULTI"}, check);
    if (!receive.moves_to.empty()) send({"LREM", receive.moves_to, "1", message.bytes}, check);
    send({receive.pops_left ? "LPUSH" : "RPUSH", message.key.empty() ? message.queue : message.key,
          message.bytes},
         check);
    send({"EXEC"}, check);
  }

  std::string measure(const WorkQueue& queue, Measured measured) override {
    select_workers_database(queue);
    const bool seen = queue.receive && std::ranges::count(queue.receive->queues, queue.name) > 0;
    const auto receive = seen ? *queue.receive : QueueCommand{.stream = queue.stream};
    const auto command = backlog_command(queue.name, receive);
    send(command, [receive, measured = std::move(measured)](const Resp& reply) {
      if (const auto length = backlog_in(reply, receive)) measured(*length);
    });
    return std::to_string(receive.database) + " " + join(command, " ");
  }

  bool idle() const override { return waiting_.empty(); }

  void feed(std::string_view bytes) override {
    while (!bytes.empty() && !link_.closed()) {
      reply_ += framer_.take(bytes);
      if (framer_.malformed() || waiting_.empty() || reply_.size() > limits::held_reply_bytes)
        return fail("it does not speak the Redis protocol");
      if (!framer_.between_values()) return;
      const auto answered = std::move(waiting_.front());
      waiting_.pop_front();
      const auto reply = parse_resp(std::exchange(reply_, {}));
      if (answered) answered(reply);
    }
  }

  void fail(const std::string& why) override {
    link_.close();
    for (const auto& answered : std::exchange(waiting_, {}))
      if (answered) answered({'-', why});
  }

 private:
  using Answered = std::function<void(const Resp&)>;

  void send(const Command& command, Answered answered = {}) {
    waiting_.push_back(std::move(answered));
    if (link_.closed()) return fail("the connection is closed");
    link_.send(write_command(command));
  }

  void select(int database) { send({"SELECT", std::to_string(database)}); }

  // The worker may choose a database that its URL does not name.
  void select_workers_database(const WorkQueue& queue) {
    if (queue.receive && queue.receive->database != 0) select(queue.receive->database);
  }

  void remove_one(const Leftover& copy) {
    const auto& message = copy.message;
    if (message.carrier != &plain_carrier) select(copy.database);
    if (message.carrier == &bullmq::carrier) {
      if (!message.id.empty()) send(bullmq::removal(message, copy.task));
    } else if (message.carrier == &celery::on_redis) {
      send({"LREM", message.key, "-1", message.bytes});
      if (copy.group.empty()) return;
      send({"HDEL", copy.group, message.id});
      send({"ZREM", copy.group + "_index", message.id});
    } else if (!copy.stream) {
      send({"LREM", message.queue, "-1", message.bytes});
    } else if (!message.id.empty()) {
      if (!copy.group.empty()) send({"XACK", message.queue, copy.group, message.id});
      send({"XDEL", message.queue, message.id});
    }
  }

  Link& link_;
  RespFramer framer_{false};
  std::string reply_;
  std::deque<Answered> waiting_;
};

}  // namespace

std::unique_ptr<BrokerClient> make_redis_client(BrokerClient::Link& link, const Url& url) {
  return std::make_unique<RedisClient>(link, url);
}

}  // namespace squall::protocols
