#include "runner/task_sender.h"

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"
#include "tasks/canary.h"

namespace squall::runner {

TaskSender::TaskSender(const plan::Plan& plan, const plan::Task& task, net::Loop& loop,
                       tasks::Tracker& tracker, const Redactor& redactor, Addresses addresses)
    : plan_(plan),
      task_(task),
      loop_(loop),
      tracker_(tracker),
      redactor_(redactor),
      addresses_(std::move(addresses)) {
  if (task.queue)
    broker_.emplace(loop, *plan.dependency(task.queue->dependency)->protocol,
                    addresses_.destination, addresses_.keyring);
}

protocols::WorkQueue work_queue(const plan::Queue& queue,
                                std::optional<protocols::QueueCommand> receive) {
  return {queue.name, queue.type == plan::Queue::Type::stream, queue.field, std::move(receive),
          queue.isolated};
}

protocols::Message message_for(const plan::Plan& plan, const plan::Queue& queue,
                               const std::string& id, const std::string& payload) {
  const auto* carrier = plan.dependency(queue.dependency)->protocol->carrier;
  return {.queue = queue.name,
          .bytes = queue.type == plan::Queue::Type::stream ? queue.field + "\n" + payload
                                                           : carrier->accepted(payload),
          .carrier = carrier,
          .job = carrier->names_deliveries ? id : ""};
}

void carry_over(Conversation& conversation, tasks::Tracker& tracker, const plan::Pairs& fields,
                std::string_view body) {
  for (const auto& value : conversation.hear(fields, body)) tracker.learn_secret(value);
  if (const auto gap = conversation.obstacle()) tracker.end_conversation(conversation.id(), *gap);
}

void TaskSender::send(const std::string& id, const std::string& payload) {
  send(std::make_shared<Conversation>(task_, id, payload));
}

void TaskSender::send(const std::shared_ptr<Conversation>& conversation) {
  const auto& id = conversation->id();
  conversations_.try_emplace(id, conversation);
  conversation->go_to(tracker_.turn_of(id));
  if (task_.http) return post(conversation);
  if (copies_.stands_in_for(id)) return;
  const auto payload = conversation->payload();
  const auto& queue = *task_.queue;
  auto message = message_for(plan_, queue, id, payload);
  auto input = replace_all(task_.payload, plan::task_placeholder, id);
  if (auto receive = tracker_.receiving()) addresses_.receive = std::move(receive);
  if (message.carrier->leases && !tracker_.lease_rules())
    broker_->client().inspect(work_queue(queue, addresses_.receive),
                              [this](const auto& rules) { tracker_.learn(rules); });
  if (input != payload && message.carrier->is_log && tracker_.corrupts_on_delivery(id, payload))
    message.bytes = input;
  else if (input != payload && !tracker_.corrupts_on_entry(id, payload))
    input = payload;
  for (int left = copies_.wants_message(id) ? 2 : 1; left > 0; --left) {
    tracker_.enqueued(id, message);
    if (queue.enqueue)
      produce(id, input);
    else
      publish(id, message);
  }
}

void TaskSender::resend() {
  for (const auto& id : tracker_.take_resends()) send(conversations_.at(id));
}

void TaskSender::post(const std::shared_ptr<Conversation>& conversation) {
  const auto& id = conversation->id();
  net::HttpRequest request{.method = task_.http->method,
                           .target = conversation->target(),
                           .fields = conversation->headers(),
                           .body = conversation->payload()};
  request.add_unless_given("x-squall-task", id);
  request.add_unless_given(
      "traceparent", fmt::format("00-{}-{}-01", tasks::trace_id_of(id), tasks::span_id_of(id)));
  if (!task_.key.header.empty()) request.add_unless_given(task_.key.header, id);
  // The body may be corrupt, so its type comes from the file.
  const auto written = trim(conversation->written_payload());
  if (!written.empty())
    request.add_unless_given("Content-Type", written.starts_with('{') || written.starts_with('[')
                                                 ? "application/json"
                                                 : "text/plain; charset=utf-8");
  if (copies_.stands_in_for(id)) return;
  requests_[id] = std::make_unique<TaskRequest>(
      loop_, addresses_.destination, request,
      [this, id, conversation](const net::HttpResponse& response) {
        if (before_reply) before_reply();
        if (!response.reached)
          return undeliverable(id,
                               fmt::format("the service at {} could not be reached: {}",
                                           task_.http->url.address.text(), response.failure),
                               "Check `task.http.url`, and that the agent is running; `squall "
                               "serve` does not start it.");
        if (response.status != 0)
          carry_over(*conversation, tracker_, response.fields, response.body);
        tracker_.replied(id, response.status, response.body);
      });
  copies_.post(id, addresses_.destination, request);
}

void TaskSender::publish(const std::string& id, const protocols::Message& message) {
  const auto queue = work_queue(*task_.queue, addresses_.receive);
  const auto* library = queue.receive ? queue.receive->library : nullptr;
  if (library != nullptr &&
      (library->envelope_mark.empty() || !contains(task_.payload, library->envelope_mark)))
    return undeliverable(
        id,
        fmt::format("the worker runs on {}, whose messages only its own producer can make",
                    library->name),
        "Add to `task.queue` a command that reads the payload from standard input and sends it "
        "as a task:\n  enqueue: ./enqueue",
        history::Gap::Kind::needs_enqueue);
  if (queue.receive && queue.receive->stream != queue.stream) {
    const auto* type = queue.stream ? "list" : "stream";
    return undeliverable(id, fmt::format("the worker reads {} as a {}", queue.name, type),
                         fmt::format("Set in `task.queue`:\n  type: {}", type));
  }
  const auto done = [this, id, message](const std::string& failure, const std::string& given_id) {
    if (!failure.empty())
      return undeliverable(
          id, fmt::format("the task could not be put on {}: {}", message.queue, failure),
          "Check `task.queue`, and the broker's `upstream`, its password and path included.");
    if (given_id.empty()) return;
    if (message.carrier->leases)
      tracker_.enqueued(id, {.carrier = message.carrier, .key = given_id});
    else if (message.carrier->is_log)
      tracker_.enqueued(id, {.id = given_id, .carrier = message.carrier});
    else
      tracker_.enqueued(id, {message.queue, given_id, message.bytes});
  };
  broker_->client().publish(queue, message, done);
}

void TaskSender::remove_leftovers() {
  std::vector<protocols::Leftover> leftovers;
  for (const auto& copy : tracker_.take_leftovers())
    leftovers.push_back({copy.message, copy.stream, copy.group, copy.database, copy.task,
                         copy.state != tasks::QueuedCopy::State::expected});
  if (leftovers.empty() || !broker_) return;
  const bool may_search = !addresses_.carries_live_tasks || task_.queue->isolated;
  broker_->client().remove(work_queue(*task_.queue, addresses_.receive), leftovers, may_search);
}

void TaskSender::produce(const std::string& id, const std::string& payload) {
  auto spec = spec_for(plan_, *task_.queue->enqueue, addresses_.producer_env, id);
  spec.input = payload;
  prepare(spec);
  auto& producer = producers_.emplace(id, nullptr)->second;
  producer = std::make_unique<RunningProcess>(
      loop_, spec, nullptr, [this, id, &producer](const process::Status& status) {
        if (!status.ok())
          undeliverable(id, "`enqueue` " + producer->outcome(redactor_),
                        "Fix the `enqueue` command; it gets the payload on standard input.");
      });
}

void TaskSender::undeliverable(const std::string& id, const std::string& reason, std::string advice,
                               history::Gap::Kind kind) {
  tracker_.note(id, history::Gap{redactor_.evidence(reason), std::move(advice), kind});
  tracker_.close(id, {.cut_short = true});
}

void TaskSender::forget(const std::string& id) {
  conversations_.erase(id);
  requests_.erase(id);
  producers_.erase(id);
  copies_.forget(id);
}

}  // namespace squall::runner
