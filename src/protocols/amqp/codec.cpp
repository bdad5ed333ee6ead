#include <algorithm>
#include <atomic>
#include <utility>

#include "base/limits.h"
#include "protocols/amqp/call.h"
#include "protocols/amqp/confirms.h"

namespace squall::protocols::amqp {
namespace {

// A delivery tag means something only on its own channel.
std::string new_delivery_id() {
  static std::atomic<std::uint64_t> last;
  return "#" + std::to_string(++last);
}

// What a broker sends when a publish, a channel or a connection has failed.
bool is_broker_error(Method method) {
  using enum Method;
  return method == nack || method == returned || method == channel_close || method == close;
}

// Channels and consumers are always followed, as an experiment may be armed long after they were
// opened. Messages are followed only while an experiment watches.
class AmqpCodec final : public Codec {
 public:
  explicit AmqpCodec(Sink& sink) : sink_(sink) {}

  void feed(Side from, std::string_view bytes) override {
    auto& framer = from == Side::client ? from_client_ : from_broker_;
    while (!bytes.empty() && !(from == Side::client && ending_)) {
      if (opaque_) return sink_.pass(other_than(from), bytes);
      const auto frame = framer.take(bytes);
      if (framer.malformed())
        give_up_reading();
      else if (frame && frame->type == Frame::Type::heartbeat)
        sink_.overtake(other_than(from), frame->bytes);  // or a delay would end the connection
      else if (frame)
        from == Side::client ? read_client(*frame) : read_broker(*frame);
    }
  }

  // RabbitMQ may drop the last publishes and acks of a connection that just ends. Those that were
  // reported as done must be done, so their connection is closed in good order.
  void closed(Side side) override {
    if (side == Side::server || (!ending_ && !owes_goodbye_)) pass_partial(side);
    for (auto& [number, channel] : channels_) requeue_held(channel);
    if (side == Side::server) return;
    ending_ = client_closed_ = true;
    owes_goodbye_ ? sink_.pass(Side::server, goodbye_frame()) : sink_.finish();
  }

  // Cancels the consumers that must get no more. With `no-wait` set, the client hears nothing of
  // it.
  void review() override {
    for (auto& [number, channel] : channels_)
      for (auto& [tag, source] : channel.consumers)
        if (!channel.publish && !ending_ && !delivers(source) &&
            !std::exchange(source.cancelled, true))
          sink_.pass(Side::server,
                     method_frame(number, Method::cancel, Writer().short_text(tag).number(1, 1)));
  }

  // A connection holds its client's channels and consumers, so it is never idle.
  Status status() const override { return {}; }

 private:
  struct Source {
    std::string queue;
    bool acks = true;
    bool cancelled = false;  // by squall
  };
  struct Publish {
    std::string exchange;
    std::string key;
    bool mandatory = false;
    std::string method;  // its frames, until they have been decided on
    std::string frames;
    Content content;
    std::optional<bool> forwards;
  };
  struct Delivery {
    Source source;
    std::uint64_t tag = 0;
    Content content;
    std::string frames;  // kept back until it is known whose message this is
  };
  struct Channel {
    std::map<std::string, Source> consumers;
    Source asked;  // by the consume or get that awaits its reply
    std::optional<Publish> publish;
    std::optional<Delivery> delivery;
    std::optional<Content> incoming;        // any message that the broker is in the middle of
    std::map<std::uint64_t, Message> held;  // delivered, and not yet settled
    std::optional<Confirms> confirms;
    bool transacts = false;
    std::vector<std::pair<CallId, std::vector<Message>>> uncommitted;
  };

  Topology& topology() { return dynamic_cast<Topology&>(sink_.shared_state()); }
  bool watched() { return sink_.watch() == Watch::everything; }
  bool delivers(const Source& source) { return sink_.delivers({.queues = {source.queue}}); }

  // Passes on what has been read from that side and is not yet a whole frame or message.
  void pass_partial(Side from) {
    for (auto& [number, channel] : channels_) {
      if (from == Side::client) pass_partial_publish(channel);
      if (from == Side::server && channel.delivery)
        sink_.pass(Side::client, std::exchange(channel.delivery->frames, {}));
    }
    sink_.pass(other_than(from), (from == Side::client ? from_client_ : from_broker_).rest());
  }

  void pass_partial_publish(Channel& channel) {
    if (const auto publish = std::exchange(channel.publish, std::nullopt))
      sink_.pass(Side::server, publish->method + publish->frames);
  }

  // Whatever the two speak, it passes unchanged from here on.
  void give_up_reading() {
    opaque_ = true;
    owes_goodbye_ = false;
    sink_.count(Sink::Tally::not_understood, 1);
    pass_partial(Side::client);
    pass_partial(Side::server);
    channels_.clear();
  }

  void read_client(const Frame& frame) {
    const auto method = frame.method();
    if (method != Method::none) sink_.count(Sink::Tally::call, 1);
    if (method == Method::close || method == Method::close_ok) owes_goodbye_ = false;
    if (method == Method::channel_open) channels_.try_emplace(frame.channel);
    const auto found = channels_.find(frame.channel);
    if (found == channels_.end()) return sink_.pass(Side::server, frame.bytes);
    auto& channel = found->second;
    if (channel.publish && method == Method::none) return continue_publish(channel, frame);
    // A method in the middle of a message is an error, and the broker's to report.
    if (channel.publish) pass_partial_publish(channel);
    switch (method) {
      case Method::publish: return begin_publish(channel, frame);
      case Method::ack:
      case Method::reject:
      case Method::nack: return settle(channel, frame);
      case Method::consume: consume(channel, frame); break;
      case Method::get:
        consume(channel, frame);
        if (delivers(channel.asked)) break;
        return sink_.pass(Side::client,
                          method_frame(frame.channel, Method::get_empty, Writer().short_text("")));
      case Method::queue_declare: topology().declare(frame.arguments()); break;
      case Method::queue_bind: topology().bind(frame.arguments()); break;
      case Method::confirm_select:
        if (!channel.confirms) channel.confirms.emplace(sink_, frame.channel);
        break;
      case Method::tx_select: channel.transacts = true; break;
      case Method::recover:
      case Method::recover_async:
      case Method::channel_close: requeue_held(channel); break;
      case Method::channel_close_ok: drop_channel(channel, frame.channel); break;
      default: break;
    }
    sink_.pass(Side::server, frame.bytes);
  }

  void read_broker(const Frame& frame) {
    const auto method = frame.method();
    if (is_broker_error(method)) sink_.count(Sink::Tally::error, 1);
    if (method == Method::close_ok && client_closed_ && owes_goodbye_) return sink_.finish();
    const auto found = channels_.find(frame.channel);
    if (found == channels_.end()) return sink_.pass(Side::client, frame.bytes);
    auto& channel = found->second;
    auto arguments = frame.arguments();
    if (method == Method::deliver || method == Method::get_ok || method == Method::returned)
      channel.incoming = Content{};
    switch (method) {
      case Method::ack:
      case Method::nack:
        if (!channel.confirms) break;
        return channel.confirms->confirm(frame);
      case Method::returned:
        arguments.number(2);
        arguments.short_text();
        if (const auto exchange = arguments.short_text(); channel.confirms)
          channel.confirms->mark_returned(exchange + '\0' + arguments.short_text());
        break;
      case Method::consume_ok:
        add_consumer(channel, arguments.short_text());
        review();
        break;
      case Method::cancel:
      case Method::cancel_ok: channel.consumers.erase(arguments.short_text()); break;
      case Method::deliver:
        if (const auto consumer = channel.consumers.find(arguments.short_text());
            consumer != channel.consumers.end() && watched())
          channel.delivery = {consumer->second, arguments.number(8)};
        // The broker takes back what is never acknowledged, so such a message can be withheld.
        if (!channel.delivery || !channel.delivery->source.acks) break;
        return void(channel.delivery->frames = frame.bytes);
      case Method::get_ok:
        if (watched()) channel.delivery = {channel.asked, arguments.number(8)};
        break;
      case Method::none:
        continue_delivery(channel, frame);
        if (channel.incoming) channel.incoming->add(frame, 0);
        if (channel.incoming && channel.incoming->whole()) channel.incoming.reset();
        if (channel.confirms && !channel.incoming) channel.confirms->send_nacks();
        return;
      case Method::commit_ok:
      case Method::rollback_ok: end_transaction(channel, method == Method::commit_ok); break;
      case Method::channel_close:
        if (const auto code = std::to_string(arguments.number(2)); channel.confirms) {
          arguments.short_text();
          channel.confirms->end(Sink::Ending::failed, code,
                                static_cast<Method>(arguments.number(4)) == Method::publish);
        }
        requeue_held(channel);
        break;
      case Method::channel_close_ok: drop_channel(channel, frame.channel); break;
      default: break;
    }
    sink_.pass(Side::client, frame.bytes);
  }

  void begin_publish(Channel& channel, const Frame& frame) {
    if (channel.confirms) channel.confirms->count();
    if (!watched() || (channel.confirms && channel.confirms->full()) ||
        channel.uncommitted.size() >= limits::channel_open_messages)
      return sink_.pass(Side::server, frame.bytes);
    auto arguments = frame.arguments();
    arguments.number(2);
    channel.publish = {.exchange = arguments.short_text(),
                       .key = arguments.short_text(),
                       .mandatory = (arguments.number(1) & 1) != 0,
                       .method = std::string(frame.bytes)};
  }

  // A message that is too long to hold is decided on by its start.
  void continue_publish(Channel& channel, const Frame& frame) {
    auto& publish = *channel.publish;
    publish.content.add(frame, publish.forwards ? 0 : limits::inspected_body_bytes);
    if (!publish.forwards) {
      publish.frames += frame.bytes;
      if (publish.content.whole() || publish.frames.size() >= limits::inspected_body_bytes)
        publish.forwards = decide_publish(channel, frame.channel);
    } else if (*publish.forwards) {
      sink_.pass(Side::server, frame.bytes);
    }
    if (publish.content.whole()) channel.publish.reset();
  }

  bool decide_publish(Channel& channel, std::uint16_t number) {
    auto& publish = *channel.publish;
    const auto& content = publish.content;
    auto request = describe_publish(publish.exchange, publish.key, content);
    request.one_way = !channel.confirms;
    request.unrefusable = channel.transacts;
    auto messages = request.queue ? request.queue->messages : std::vector<Message>{};
    for (auto& message : messages)
      message.returns_after =
          topology().delay_after_publish(publish.exchange, publish.key, content);
    const auto decision = sink_.begin(std::move(request));
    auto frames = std::exchange(publish.frames, {});
    if (const auto body = content.whole() ? sink_.corrupted_message(decision.call) : std::nullopt)
      frames = content_frames(number, content.properties, *body);
    frames.insert(0, std::exchange(publish.method, {}));
    if (channel.confirms) {
      ending_ = decision.resets && !decision.forwards();
      if (decision.forwards()) sink_.forward(decision.call, frames);
      channel.confirms->add({decision, std::move(messages),
                             publish.mandatory ? publish.exchange + '\0' + publish.key : ""});
      if (!channel.incoming) channel.confirms->send_nacks();
    } else {
      send_one_way(channel, decision, std::move(frames), std::move(messages), content.whole());
    }
    return decision.forwards();
  }

  // Outside a transaction, a call with no reply is done once the broker has all of it.
  void send_one_way(Channel& channel, const Decision& decision, std::string frames,
                    std::vector<Message> messages, bool whole) {
    ending_ = decision.resets;
    owes_goodbye_ = owes_goodbye_ || (decision.call != 0 && decision.forwards());
    std::optional<Reply> once_sent;
    if (decision.forwards() && (channel.transacts || (ending_ && !whole)))
      channel.uncommitted.emplace_back(decision.call, std::move(messages));
    else
      once_sent = describe_result(true, std::move(messages));
    sink_.send_one_way(decision.call, std::move(frames), std::move(once_sent));
  }

  void end_transaction(Channel& channel, bool committed) {
    for (auto& [call, messages] : std::exchange(channel.uncommitted, {})) {
      sink_.answered(call, describe_result(committed, std::move(messages)));
      sink_.end(call, Sink::Ending::ok, "");
    }
  }

  void consume(Channel& channel, const Frame& frame) {
    auto arguments = frame.arguments();
    arguments.number(2);
    channel.asked.queue = arguments.short_text();
    if (frame.method() == Method::get) {
      channel.asked.acks = (arguments.number(1) & 1) == 0;
      return report_receive(channel.asked);
    }
    const auto tag = arguments.short_text();
    // no-local, no-ack, exclusive, no-wait
    const auto bits = arguments.number(1);
    channel.asked.acks = (bits & 2) == 0;
    if ((bits & 8) != 0) add_consumer(channel, tag);
  }

  void add_consumer(Channel& channel, const std::string& tag) {
    if (channel.consumers.size() < limits::broker_names) channel.consumers[tag] = channel.asked;
    report_receive(channel.asked);
  }

  void report_receive(const Source& source, std::vector<Message> messages = {}) {
    if (client_closed_ || !watched()) return;
    sink_.observe(describe_receive(source.queue, source.acks),
                  describe_result(true, std::move(messages)));
  }

  void continue_delivery(Channel& channel, const Frame& frame) {
    if (!channel.delivery) return sink_.pass(Side::client, frame.bytes);
    auto& kept = channel.delivery->frames;
    if (kept.empty())
      sink_.pass(Side::client, frame.bytes);
    else
      kept += frame.bytes;
    if (kept.size() > limits::inspected_body_bytes)
      sink_.pass(Side::client, std::exchange(kept, {}));
    channel.delivery->content.add(frame, limits::inspected_body_bytes);
    if (!channel.delivery->content.whole()) return;
    const auto [source, tag, content, frames] = *std::exchange(channel.delivery, {});
    auto message = describe_message(source.queue, content, topology().rules_of(source.queue));
    message.id = new_delivery_id();
    const bool handed_over = sink_.hands_over(*describe_receive(source.queue, source.acks).queue,
                                              {message}, !frames.empty());
    review();
    if (!handed_over) return;
    if (source.acks && channel.held.size() < limits::channel_open_messages)
      channel.held[tag] = {.queue = source.queue,
                           .id = message.id,
                           .carrier = message.carrier,
                           .dead_letters = message.dead_letters,
                           .last_chance = message.last_chance,
                           .counted = message.counted,
                           .returns_after = topology().delay_after_reject(source.queue)};
    report_receive(source, {std::move(message)});
    if (!source.acks) report_receive(source);
    sink_.pass(Side::client, frames);
  }

  void settle(Channel& channel, const Frame& frame) {
    const auto method = frame.method();
    auto arguments = frame.arguments();
    const auto tag = arguments.number(8);
    const auto bits = arguments.number(1);
    const bool multiple = method != Method::reject && (bits & 1) != 0;
    const bool requeues = (bits & (method == Method::reject ? 1 : 2)) != 0;
    auto& held = channel.held;
    // With `multiple`, tag 0 stands for all.
    const auto first = multiple ? held.begin() : held.lower_bound(tag);
    const auto last = multiple && tag == 0 ? held.end() : held.upper_bound(tag);
    std::vector<Message> deliveries;
    for (auto one = first; one != last; ++one) deliveries.push_back(one->second);
    const auto decision =
        first == last ? Decision{} : sink_.begin(describe_settling(method, requeues, deliveries));
    if (method != Method::ack && !decision.treated) sink_.count(Sink::Tally::rejection, 1);
    if (first == last) return sink_.pass(Side::server, frame.bytes);
    const Source source{deliveries.front().queue};
    if (decision.forwards()) held.erase(first, last);
    send_one_way(channel, decision, std::string(frame.bytes), std::move(deliveries), true);
    // A consumer never asks for work; it waits for more as soon as it has settled what it had.
    if (decision.forwards() && !ending_ && !channel.consumers.empty()) report_receive(source);
  }

  // The broker takes back what was not settled, or was settled in a transaction that is now lost.
  void requeue_held(Channel& channel) {
    std::vector<Message> deliveries;
    for (const auto& [call, messages] : channel.uncommitted)
      if (!messages.empty() && !messages.front().id.empty())
        std::ranges::copy(messages, std::back_inserter(deliveries));
    end_transaction(channel, false);
    for (auto& [tag, message] : std::exchange(channel.held, {}))
      deliveries.push_back(std::move(message));
    if (deliveries.empty()) return;
    auto request = describe_settling(Method::nack, true, deliveries);
    request.queue->by_broker = true;
    sink_.observe(std::move(request), describe_result(true, std::move(deliveries)));
  }

  void drop_channel(Channel& channel, std::uint16_t number) {
    if (channel.confirms) channel.confirms->end(Sink::Ending::abandoned);
    requeue_held(channel);
    channels_.erase(number);
  }

  Sink& sink_;
  Framer from_client_{true};
  Framer from_broker_{false};
  std::map<std::uint16_t, Channel> channels_;
  bool opaque_ = false;
  bool ending_ = false;  // no further frame of the client's is read
  bool client_closed_ = false;
  bool owes_goodbye_ = false;  // a call was reported done as soon as it was sent
};

}  // namespace

std::unique_ptr<Codec> make_codec(Sink& sink) { return std::make_unique<AmqpCodec>(sink); }

}  // namespace squall::protocols::amqp
