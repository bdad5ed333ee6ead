#include "relay/amqp_client.h"

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "protocols/amqp/call.h"

namespace squall::relay {
namespace {

namespace amqp = protocols::amqp;

std::string sign_in_frame(const Url& url) {
  const auto user = url.userinfo.empty() ? "guest" : url.user();
  const auto password = url.userinfo.empty() ? "guest" : url.password();
  // Without this capability the broker hangs up on a wrong password, and gives no reason.
  amqp::Writer capabilities;
  capabilities.short_text("authentication_failure_close").number('t', 1).number(1, 1);
  amqp::Writer properties;
  properties.short_text("product").number('S', 1).long_text("squall");
  properties.short_text("capabilities").number('F', 1).long_text(capabilities.bytes);
  return amqp::method_frame(0, amqp::Method::start_ok,
                            amqp::Writer()
                                .long_text(properties.bytes)
                                .short_text("PLAIN")
                                .long_text('\0' + user + '\0' + password)
                                .short_text("en_US"));
}

std::string publish_frames(std::uint16_t channel, const protocols::Message& message) {
  amqp::Writer headers;
  headers.short_text(amqp::task_header).number('S', 1).long_text(message.job);
  // The flags of headers and delivery-mode; mode 2 is persistent.
  amqp::Writer properties;
  properties.number(0x3000, 2).long_text(headers.bytes).number(2, 1);
  return amqp::method_frame(channel, amqp::Method::confirm_select, amqp::Writer().number(1, 1)) +
         amqp::method_frame(
             channel, amqp::Method::publish,
             amqp::Writer().number(0, 2).short_text("").short_text(message.queue).number(1, 1)) +
         amqp::content_frames(channel, properties.bytes, message.bytes);
}

// A consumer of higher priority also gets a message that a worker keeps putting back.
std::string search_frames(std::uint16_t channel, const std::string& queue) {
  amqp::Writer options;
  options.short_text("x-priority").number('I', 1).number(32'767, 4);
  return amqp::method_frame(
             channel, amqp::Method::qos,
             amqp::Writer().number(0, 4).number(limits::amqp_searched_messages, 2).number(0, 1)) +
         amqp::method_frame(
             channel, amqp::Method::consume,
             amqp::Writer().number(0, 2).short_text(queue).short_text("").number(0, 1).long_text(
                 options.bytes));
}

// A passive declaration creates nothing, and its answer holds the queue's length.
std::string measure_frame(std::uint16_t channel, const std::string& queue) {
  return amqp::method_frame(
      channel, amqp::Method::queue_declare,
      amqp::Writer().number(0, 2).short_text(queue).number(1, 1).long_text(""));
}

std::string reason_of_close(const amqp::Frame& frame) {
  auto arguments = frame.arguments();
  arguments.number(2);
  return arguments.short_text();
}

}  // namespace

AmqpClient::AmqpClient(net::Loop& loop, const std::shared_ptr<const net::Destination>& destination)
    : url_(destination->url()),
      stream_(loop, *this, destination),
      timer_(loop, [this] { end_searches(); }) {
  stream_.write(amqp::greeting);
}

AmqpClient::~AmqpClient() {
  if (open_) stream_.write(amqp::goodbye_frame());
}

void AmqpClient::publish(const protocols::Message& message, Done done) {
  steps_.push_back({message.queue, {message}, std::move(done)});
  start_steps();
}

void AmqpClient::remove(const std::string& queue, std::vector<protocols::Message> messages) {
  steps_.push_back({queue, std::move(messages)});
  start_steps();
}

void AmqpClient::measure(const std::string& queue, Measured measured) {
  steps_.push_back({.queue = queue, .measured = std::move(measured)});
  start_steps();
}

void AmqpClient::start_steps() {
  if (failed()) return fail("the connection is closed");
  for (std::uint16_t channel = 1; open_ && channel <= limits::amqp_errands; ++channel) {
    const auto next = std::ranges::find(steps_, 0, &Step::channel);
    if (next == steps_.end()) return;
    if (std::ranges::any_of(steps_.begin(), next,
                            [&](const Step& other) { return other.channel == channel; }))
      continue;
    next->channel = channel;
    stream_.write(
        amqp::method_frame(channel, amqp::Method::channel_open, amqp::Writer().short_text("")),
        next->done       ? publish_frames(channel, next->messages.front())
        : next->measured ? measure_frame(channel, next->queue)
                         : search_frames(channel, next->queue));
  }
}

void AmqpClient::on_data(net::Stream& /*from*/, std::string_view bytes) {
  while (!bytes.empty() && !failed()) {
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

void AmqpClient::on_connection(const amqp::Frame& frame) {
  switch (frame.method()) {
    case amqp::Method::start: return stream_.write(sign_in_frame(url_));
    case amqp::Method::tune: {
      const auto host = url_.path.size() > 1 ? percent_decode(url_.path.substr(1)) : "/";
      // The broker's own limits, and no heartbeats.
      return stream_.write(
          amqp::method_frame(0, amqp::Method::tune_ok,
                             amqp::Writer().number(frame.arguments().number(6), 6).number(0, 2)),
          amqp::method_frame(0, amqp::Method::open, amqp::Writer().short_text(host).number(0, 2)));
    }
    case amqp::Method::open_ok: open_ = true; return start_steps();
    case amqp::Method::close: return fail(reason_of_close(frame));
    default: break;
  }
}

void AmqpClient::on_channel(Steps::iterator step, const amqp::Frame& frame) {
  switch (frame.method()) {
    case amqp::Method::returned: step->failure = "the broker has no such queue"; return;
    case amqp::Method::nack: step->failure = "the broker refused it"; return wind_up(*step);
    case amqp::Method::ack: return wind_up(*step);
    case amqp::Method::queue_declare_ok: {
      auto arguments = frame.arguments();
      arguments.short_text();
      if (step->measured) step->measured(static_cast<std::int64_t>(arguments.number(4)));
      return wind_up(*step);
    }
    case amqp::Method::consume_ok:
      step->until = monotonic_now() + limits::amqp_search;
      return end_searches();
    case amqp::Method::deliver:
    case amqp::Method::none: return examine(*step, frame);
    case amqp::Method::channel_close:
      step->failure = reason_of_close(frame);
      stream_.write(amqp::method_frame(frame.channel, amqp::Method::channel_close_ok));
      if (step->closing) return;
      break;
    case amqp::Method::channel_close_ok: break;
    default: return;
  }
  const auto finished = std::move(*step);
  steps_.erase(step);
  if (finished.done) finished.done(finished.failure);
  start_steps();
}

void AmqpClient::examine(Step& step, const amqp::Frame& frame) {
  if (frame.method() == amqp::Method::deliver) {
    auto arguments = frame.arguments();
    arguments.short_text();
    step.tag = arguments.number(8);
    step.delivery.emplace();
  }
  if (!step.delivery || step.closing) return;
  step.delivery->add(frame, limits::inspected_body_bytes);
  if (!step.delivery->whole()) return;
  const auto found = amqp::describe_message(step.queue, *std::exchange(step.delivery, {}));
  const auto ours = std::ranges::find_if(step.messages, [&](const protocols::Message& wanted) {
    return wanted.job == found.job && (!found.job.empty() || wanted.bytes == found.bytes);
  });
  if (ours == step.messages.end()) return;
  step.messages.erase(ours);
  stream_.write(amqp::settle_frame(step.channel, amqp::Method::ack, step.tag));
  if (step.messages.empty()) wind_up(step);
}

void AmqpClient::wind_up(Step& step) {
  step.until.reset();
  if (!std::exchange(step.closing, true))
    stream_.write(amqp::method_frame(step.channel, amqp::Method::channel_close,
                                     amqp::Writer().number(200, 2).short_text("").number(0, 4)));
}

void AmqpClient::end_searches() {
  auto next = Duration::max();
  for (auto& step : steps_) {
    if (step.until && *step.until <= monotonic_now()) wind_up(step);
    next = std::min(next, step.until.value_or(next));
  }
  if (next != Duration::max()) timer_.at(next);
}

void AmqpClient::on_end(net::Stream& from, net::Stream::End /*end*/) { fail(from.failure()); }

void AmqpClient::fail(const std::string& why) {
  stream_.close();
  for (const auto& step : std::exchange(steps_, {}))
    if (step.done) step.done(step.closing ? step.failure : why);
}

}  // namespace squall::relay
