#include <algorithm>
#include <chrono>
#include <map>
#include <memory>
#include <utility>

#include "base/limits.h"
#include "base/random.h"
#include "base/text.h"
#include "protocols/json.h"
#include "protocols/sqs/connection.h"
#include "protocols/sqs/sqs.h"

namespace squall::protocols::sqs {
namespace {

constexpr int batch_size = 10;  // the most that SQS allows

std::optional<LeaseRules> rules_in(const bj::value& reply) {
  const auto visibility = parse_number<int>(text_at(reply, "/Attributes/VisibilityTimeout"));
  if (!visibility) return std::nullopt;
  const auto redrive = parsed(text_at(reply, "/Attributes/RedrivePolicy"));
  const auto target = text_at(redrive, "/deadLetterTargetArn");
  return LeaseRules{.length = std::chrono::seconds(*visibility),
                    .max_deliveries = parse_number<int>(text_at(redrive, "/maxReceiveCount")),
                    .dead_letter = target.substr(target.rfind(':') + 1)};
}

class SqsClient final : public BrokerClient {
 public:
  SqsClient(Link& link, const Url& url)
      : link_(link), origin_(url.origin()), connection_(link, url) {}

  // On a FIFO queue a task has a group to itself, so that it holds up nobody's messages. Its
  // deduplication id is new each time, so that a duplicate gets through.
  void publish(const WorkQueue& queue, const Message& message, Done done) override {
    const bj::object mark{{"DataType", "String"}, {"StringValue", message.job}};
    bj::object parameters{{"MessageBody", message.bytes},
                          {"MessageAttributes", bj::object{{task_attribute, mark}}}};
    if (queue.name.ends_with(".fifo")) {
      parameters["MessageGroupId"] = message.job;
      parameters["MessageDeduplicationId"] = random_hex(32);
    }
    call(queue, queue.name, "SendMessage", std::move(parameters),
         [done = std::move(done)](const bj::value& reply, const std::string& failure) {
           done(failure, text_at(reply, "/MessageId"));
         });
  }

  // A message is deleted by the receipt of its latest delivery. One that has none, or that has
  // moved to the dead-letter queue, must be received first.
  void remove(const WorkQueue& queue, const std::vector<Leftover>& leftovers,
              bool may_search) override {
    std::map<std::string, std::vector<Message>> to_find;
    for (const auto& leftover : leftovers) {
      const auto& message = leftover.message;
      if (!message.id.empty()) delete_message(queue, queue.name, message.id);
      if (may_search && leftover.sent && (message.id.empty() || message.queue != queue.name))
        to_find[message.queue].push_back(message);
    }
    for (auto& [name, messages] : to_find)
      start_search(std::make_shared<Search>(Search{queue, name, std::move(messages)}));
  }

  void put_back(const QueueCommand& /*receive*/, const Message& /*message*/,
                const Done& done) override {
    done("its delivery has been counted, and cannot be undone", "");
  }

  std::string measure(const WorkQueue& queue, Measured measured) override {
    const std::string name = "ApproximateNumberOfMessages";
    call(
        queue, queue.name, "GetQueueAttributes", {{"AttributeNames", bj::array{name}}},
        [=](const bj::value& reply, const std::string& /*failure*/) {
          if (const auto length = parse_number<std::int64_t>(text_at(reply, "/Attributes/" + name)))
            measured(*length);
        });
    return queue.name;
  }

  void inspect(const WorkQueue& queue,
               const std::function<void(const LeaseRules&)>& inspected) override {
    read_rules(queue, queue.name, inspected);
  }

  bool idle() const override { return connection_.idle(); }
  void feed(std::string_view bytes) override { connection_.feed(bytes); }
  void wake() override { connection_.wake(); }
  void fail(const std::string& why) override { connection_.fail(why); }

 private:
  struct Search {
    WorkQueue work_queue;
    std::string queue;
    std::vector<Message> wanted;
    Duration until{};
  };

  // A dead-letter queue is always in the same account and region as its source.
  void call(const WorkQueue& queue, const std::string& name, const std::string& action,
            bj::object parameters, const Connection::Answered& answered) {
    if (queue.receive) {
      const auto url = url_at(queue.receive->address, origin_);
      urls_[name] = url.substr(0, url.rfind(queue.name)) + name;
      connection_.follow(queue.receive->signer);
    }
    if (const auto url = urls_.find(name); url != urls_.end()) {
      parameters["QueueUrl"] = url->second;
      return connection_.call(action, parameters, answered);
    }
    connection_.call("GetQueueUrl", {{"QueueName", name}},
                     [=, this](const bj::value& reply, const std::string& failure) {
                       if (!failure.empty()) return answered(reply, failure);
                       urls_[name] = text_at(reply, "/QueueUrl");
                       call(queue, name, action, parameters, answered);
                     });
  }

  void read_rules(const WorkQueue& queue, const std::string& name,
                  const std::function<void(const LeaseRules&)>& then) {
    call(queue, name, "GetQueueAttributes", {{"AttributeNames", bj::array{"All"}}},
         [then](const bj::value& reply, const std::string& /*failure*/) {
           if (const auto rules = rules_in(reply)) then(*rules);
         });
  }

  void delete_message(const WorkQueue& queue, const std::string& name, const std::string& receipt) {
    call(queue, name, "DeleteMessage", {{"ReceiptHandle", receipt}},
         [](const bj::value& /*reply*/, const std::string& /*failure*/) {});
  }

  // A search receives other people's messages too, and that must not count toward a limit.
  void start_search(const std::shared_ptr<Search>& search) {
    read_rules(search->work_queue, search->queue, [this, search](const LeaseRules& rules) {
      const auto& tasks = search->work_queue;
      if (rules.max_deliveries && !(tasks.isolated && search->queue == tasks.name)) return;
      search->until = link_.now() + limits::queue_search;
      look_further(search);
    });
  }

  // What is not wanted stays hidden while the search lasts, and then comes back by itself.
  void look_further(const std::shared_ptr<Search>& search) {
    call(search->work_queue, search->queue, "ReceiveMessage",
         {{"MaxNumberOfMessages", batch_size},
          {"MessageAttributeNames", bj::array{task_attribute}},
          {"VisibilityTimeout", 2 * limits::queue_search.count()},
          {"WaitTimeSeconds", limits::queue_search.count()}},
         [this, search](const bj::value& reply, const std::string& /*failure*/) {
           const auto& messages = items_at(reply, "/Messages");
           for (const auto& message : messages) examine(*search, message);
           if (!messages.empty() && !search->wanted.empty() && link_.now() < search->until)
             look_further(search);
         });
  }

  // Equal bodies prove nothing, as somebody else may have sent the same.
  void examine(Search& search, const bj::value& found) {
    const auto mark =
        text_at(found, "/MessageAttributes/" + std::string(task_attribute) + "/StringValue");
    const auto ours = std::ranges::find_if(search.wanted, [&](const Message& wanted) {
      return wanted.key.empty() ? !mark.empty() && wanted.job == mark
                                : wanted.key == text_at(found, "/MessageId");
    });
    if (ours == search.wanted.end()) return;
    search.wanted.erase(ours);
    delete_message(search.work_queue, search.queue, text_at(found, "/ReceiptHandle"));
  }

  Link& link_;
  std::string origin_;
  Connection connection_;
  std::map<std::string, std::string> urls_;  // by the queue's name
};

}  // namespace

std::unique_ptr<BrokerClient> make_client(BrokerClient::Link& link, const Url& url) {
  return std::make_unique<SqsClient>(link, url);
}

}  // namespace squall::protocols::sqs
