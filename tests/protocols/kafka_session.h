#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "protocols/kafka/cluster.h"
#include "protocols/kafka/kafka.h"
#include "protocols/kafka/wire.h"

namespace squall::protocols::kafka::test {

inline std::string batch_of(const std::vector<std::string>& values, std::int64_t base_offset = 0) {
  std::vector<Record> records;
  records.reserve(values.size());
  for (const auto& value : values)
    records.push_back({.offset_delta = std::ssize(records), .value = value});
  return Batch::of(records, 0).replace(0, 8, Writer().number(base_offset, 8).out);
}

// These name partition 0 of one topic.
inline std::string produce_request(std::string_view batch, int acks = -1, int version = 9) {
  const Header header{Key::produce, version};
  Writer body{header.is_flexible()};
  body.null_text().number(acks, 2).number(1000, 4).count(1).text("results").count(1).number(0, 4);
  return header.request(body.bytes(batch).no_tags().no_tags().no_tags().out);
}

inline std::string produce_reply(int error = 0, std::string_view note = "") {
  Writer body{true};
  body.count(1).text("results").count(1).number(0, 4).number(error, 2).number(7, 8);
  body.number(-1, 8).number(0, 8).count(0).text(note).no_tags().no_tags().number(0, 4);
  return Header{Key::produce, 9}.reply(body.no_tags().out);
}

// A codec, and a sink that keeps all that it is told.
struct Session final : Sink {
  struct Call {
    Request request;
    std::optional<Reply> reply;
    bool ended = false;
  };
  explicit Session(Cluster& cluster) : cluster(cluster) {}

  // Returns what the client gets.
  std::string exchange(std::string_view request, std::string_view reply) {
    codec->feed(Side::client, request);
    codec->feed(Side::server, reply);
    return std::exchange(to_client, {});
  }

  Watch watch() override { return armed ? Watch::everything : Watch::nothing; }
  SharedState& shared_state() override { return cluster; }
  void count(Tally tally, std::uint64_t /*amount*/) override {
    not_understood += tally == Tally::not_understood ? 1 : 0;
  }
  void pass(Side to, std::string_view bytes) override {
    (to == Side::client ? to_client : to_server) += bytes;
    last_passed = bytes.data();
  }
  void overtake(Side to, std::string_view bytes) override { pass(to, bytes); }
  void finish() override { finished = true; }
  std::optional<Address> address_of_peer(int node, const Address& server) override {
    return moves_peers ? Address{"squall.test", static_cast<std::uint16_t>(100 + node % 100)}
                       : server;
  }
  bool client_has_ended() override { return owns_client; }
  Decision begin(Request request) override {
    if (!armed) return {};
    auto decision = decide(request);
    calls.push_back({std::move(request)});
    decision.call = calls.size();
    return decision;
  }
  std::optional<std::string> corrupted_message(CallId /*call*/) override { return corrupts_to; }
  void forward(CallId /*call*/, std::string_view bytes) override { pass(Side::server, bytes); }
  void send_one_way(CallId call, std::string bytes, std::optional<Reply> once_sent) override {
    forward(call, bytes);
    answered(call, once_sent.value_or(Reply{}));
    end(call, Ending::ok, "");
  }
  void answered(CallId call, const Reply& reply) override {
    if (call != 0) calls.at(call - 1).reply = reply;
  }
  std::optional<std::string> corrupted_reply(CallId /*call*/, std::string_view /*text*/) override {
    return {};
  }
  void reply(std::vector<CallId> ids, std::string bytes, Duration /*wait*/) override {
    for (const auto call : ids) end(call, Ending::ok, "");
    pass(Side::client, bytes);
  }
  void end(CallId call, Ending /*ending*/, const std::string& /*detail*/) override {
    if (call != 0) calls.at(call - 1).ended = true;
  }
  void observe(Request request, const Reply& reply) override {
    unseen = unseen || request.unseen;
    if (request.queue) receive = request.queue;
    delivered.insert(delivered.end(), reply.messages.begin(), reply.messages.end());
  }
  bool delivers(const QueueCommand& /*receive*/) override { return true; }
  bool hands_over(const QueueCommand& /*receive*/, const std::vector<Message>& /*messages*/,
                  bool /*can_withhold*/) override {
    return !withholds;
  }
  Substitute substitute(const Message& logged) override { return substitutes(logged); }

  Cluster& cluster;
  bool armed = true;
  bool moves_peers = false;
  bool owns_client = false;
  bool withholds = false;
  std::optional<std::string> corrupts_to;
  std::function<Decision(const Request&)> decide = [](const Request&) { return Decision{}; };
  std::function<Substitute(const Message&)> substitutes = [](const Message&) {
    return Substitute{};
  };
  std::vector<Call> calls;
  std::optional<QueueCommand> receive;
  std::vector<Message> delivered;
  std::string to_client;
  std::string to_server;
  const char* last_passed = nullptr;
  int not_understood = 0;
  bool unseen = false;
  bool finished = false;
  std::unique_ptr<Codec> codec = make_codec(*this);
};

}  // namespace squall::protocols::kafka::test
