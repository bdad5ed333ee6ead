#include <algorithm>
#include <list>
#include <utility>

#include "base/limits.h"
#include "base/text.h"
#include "protocols/amqp/call.h"

namespace squall::protocols::amqp {
namespace {

std::string sign_in_frame(const Url& url) {
  const auto user = url.userinfo.empty() ? "guest" : url.user();
  const auto password = url.userinfo.empty() ? "guest" : url.password();
  // Without this capability the broker hangs up on a wrong password, and gives no reason.
  Writer capabilities;
  capabilities.short_text("authentication_failure_close").number('t', 1).number(1, 1);
  Writer properties;
  properties.short_text("product").number('S', 1).long_text("squall");
  properties.short_text("capabilities").number('F', 1).long_text(capabilities.bytes);
  return method_frame(0, Method::start_ok,
                      Writer()
                          .long_text(properties.bytes)
                          .short_text("PLAIN")
                          .long_text('\0' + user + '\0' + password)
                          .short_text("en_US"));
}

std::string publish_frames(std::uint16_t channel, const Message& message) {
  Writer headers;
  headers.short_text(task_header).number('S', 1).long_text(message.job);
  // The flags of headers and delivery-mode; mode 2 is persistent.
  Writer properties;
  properties.number(0x3000, 2).long_text(headers.bytes).number(2, 1);
  return method_frame(channel, Method::confirm_select, Writer().number(1, 1)) +
         method_frame(channel, Method::publish,
                      Writer().number(0, 2).short_text("").short_text(message.queue).number(1, 1)) +
         content_frames(channel, properties.bytes, message.bytes);
}

// A consumer of higher priority also gets a message that a worker keeps putting back.
std::string search_frames(std::uint16_t channel, const std::string& queue) {
  Writer options;
  options.short_text("x-priority").number('I', 1).number(32'767, 4);
  return method_frame(channel, Method::qos,
                      Writer().number(0, 4).number(limits::queue_search_messages, 2).number(0, 1)) +
         method_frame(channel, Method::consume,
                      Writer().number(0, 2).short_text(queue).short_text("").number(0, 1).long_text(
                          options.bytes));
}

// A passive declaration creates nothing, and its answer holds the queue's length.
std::string measure_frame(std::uint16_t channel, const std::string& queue) {
  return method_frame(channel, Method::queue_declare,
                      Writer().number(0, 2).short_text(queue).number(1, 1).long_text(""));
}

std::string reason_of_close(const Frame& frame) {
  auto arguments = frame.arguments();
  arguments.number(2);
  return arguments.short_text();
}

// Each step has a channel to itself, as an error closes its channel.
class AmqpClient final : public BrokerClient {
 public:
  AmqpClient(Link& link, Url url) : link_(link), url_(std::move(url)) { link_.send(greeting); }
  ~AmqpClient() override {
    if (open_) link_.send(goodbye_frame());
  }

  // The message is persistent, and the broker must confirm it.
  void publish(const WorkQueue& queue, const Message& message, Done done) override {
    steps_.push_back({queue.name, {message}, std::move(done)});
    start_steps();
  }

  // AMQP cannot remove a message by name, so those that stand before it are received too, and
  // then go back to their places.
  void remove(const WorkQueue& /*queue*/, const std::vector<Leftover>& leftovers,
              bool may_search) override {
    if (!may_search) return;
    std::map<std::string, std::vector<Message>> by_queue;
    for (const auto& leftover : leftovers)
      if (leftover.sent) by_queue[leftover.message.queue].push_back(leftover.message);
    for (auto& [queue, messages] : by_queue) steps_.push_back({queue, std::move(messages)});
    start_steps();
  }

  void put_back(const QueueCommand& /*receive*/, const Message& /*message*/,
                const Done& done) override {
    done("only the connection that received a message can return it", "");
  }

  std::string measure(const WorkQueue& queue, Measured measured) override {
    steps_.push_back({.queue = queue.name, .measured = std::move(measured)});
    start_steps();
    return queue.name;
  }

  bool idle() const override { return steps_.empty(); }
  void feed(std::string_view bytes) override;
  void wake() override;
  void fail(const std::string& why) override;

 private:
  struct Step {
    std::string queue;
    std::vector<Message> messages;
    Done done;  // set for a publish
    Measured measured;
    std::uint16_t channel = 0;
    std::string failure;
    std::uint64_t tag = 0;
    std::optional<Content> delivery;
    std::optional<Duration> until;  // when a search gives up
    bool closing = false;
  };
  using Steps = std::list<Step>;

  void on_connection(const Frame& frame);
  void on_channel(Steps::iterator step, const Frame& frame);
  void examine(Step& step, const Frame& frame);
  void start_steps();
  void close_channel(Step& step);

  Link& link_;
  Url url_;
  Framer framer_{false};
  Steps steps_;
  bool open_ = false;
};

void AmqpClient::start_steps() {
  if (link_.closed()) return fail("the connection is closed");
  for (std::uint16_t channel = 1; open_ && channel <= limits::broker_client_channels; ++channel) {
    const auto next = std::ranges::find(steps_, 0, &Step::channel);
    if (next == steps_.end()) return;
    if (std::ranges::any_of(steps_.begin(), next,
                            [&](const Step& other) { return other.channel == channel; }))
      continue;
    next->channel = channel;
    link_.send(method_frame(channel, Method::channel_open, Writer().short_text("")));
    link_.send(next->done       ? publish_frames(channel, next->messages.front())
               : next->measured ? measure_frame(channel, next->queue)
                                : search_frames(channel, next->queue));
  }
}

void AmqpClient::feed(std::string_view bytes) {
  while (!bytes.empty() && !link_.closed()) {
    const auto frame = framer_.take(bytes);
    if (framer_.malformed()) return fail("it does not speak AMQP 0-9-1");
    if (!frame) continue;
    if (frame->channel == 0)
      on_connection(*frame);
    else if (const auto step = std::ranges::find(steps_, frame->channel, &Step::channel);
             step != steps_.end())
      on_channel(step, *frame);
  }
}

void AmqpClient::on_connection(const Frame& frame) {
  switch (frame.method()) {
    case Method::start: return link_.send(sign_in_frame(url_));
    case Method::tune: {
      const auto host = url_.path.size() > 1 ? percent_decode(url_.path.substr(1)) : "/";
      // The broker's own limits, and no heartbeats.
      return link_.send(method_frame(0, Method::tune_ok,
                                     Writer().number(frame.arguments().number(6), 6).number(0, 2)) +
                        method_frame(0, Method::open, Writer().short_text(host).number(0, 2)));
    }
    case Method::open_ok: open_ = true; return start_steps();
    case Method::close: return fail(reason_of_close(frame));
    default: break;
  }
}

void AmqpClient::on_channel(Steps::iterator step, const Frame& frame) {
  switch (frame.method()) {
    case Method::returned: step->failure = "the broker has no such queue"; return;
    case Method::nack: step->failure = "the broker refused it"; return close_channel(*step);
    case Method::ack: return close_channel(*step);
    case Method::queue_declare_ok: {
      auto arguments = frame.arguments();
      arguments.short_text();
      if (step->measured) step->measured(static_cast<std::int64_t>(arguments.number(4)));
      return close_channel(*step);
    }
    case Method::consume_ok: step->until = link_.now() + limits::queue_search; return wake();
    case Method::deliver:
    case Method::none: return examine(*step, frame);
    case Method::channel_close:
      step->failure = reason_of_close(frame);
      link_.send(method_frame(frame.channel, Method::channel_close_ok));
      if (step->closing) return;
      break;
    case Method::channel_close_ok: break;
    default: return;
  }
  const auto finished = std::move(*step);
  steps_.erase(step);
  if (finished.done) finished.done(finished.failure, "");
  start_steps();
}

void AmqpClient::examine(Step& step, const Frame& frame) {
  if (frame.method() == Method::deliver) {
    auto arguments = frame.arguments();
    arguments.short_text();
    step.tag = arguments.number(8);
    step.delivery.emplace();
  }
  if (!step.delivery || step.closing) return;
  step.delivery->add(frame, limits::inspected_body_bytes);
  if (!step.delivery->whole()) return;
  const auto found = describe_message(step.queue, *std::exchange(step.delivery, {}));
  const auto ours = std::ranges::find_if(step.messages, [&](const Message& wanted) {
    return wanted.job == found.job && (!found.job.empty() || wanted.bytes == found.bytes);
  });
  if (ours == step.messages.end()) return;
  step.messages.erase(ours);
  link_.send(settle_frame(step.channel, Method::ack, step.tag));
  if (step.messages.empty()) close_channel(step);
}

void AmqpClient::close_channel(Step& step) {
  step.until.reset();
  if (!std::exchange(step.closing, true))
    link_.send(method_frame(step.channel, Method::channel_close,
                            Writer().number(200, 2).short_text("").number(0, 4)));
}

// Ends the searches whose time is up.
void AmqpClient::wake() {
  auto next = Duration::max();
  for (auto& step : steps_) {
    if (step.until && *step.until <= link_.now()) close_channel(step);
    next = std::min(next, step.until.value_or(next));
  }
  if (next != Duration::max()) link_.wake_at(next);
}

void AmqpClient::fail(const std::string& why) {
  link_.close();
  for (const auto& step : std::exchange(steps_, {}))
    if (step.done) step.done(step.closing ? step.failure : why, "");
}

}  // namespace

std::unique_ptr<BrokerClient> make_client(BrokerClient::Link& link, const Url& url) {
  return std::make_unique<AmqpClient>(link, url);
}

}  // namespace squall::protocols::amqp
