#pragma once

#include <functional>
#include <string>
#include <vector>

#include "protocols/postgres/call.h"
#include "protocols/postgres/opening.h"

namespace squall::protocols::postgres::test {

inline std::string startup_packet() {
  const std::string parameters("user\0app\0\0", 10);
  return big_endian(8 + parameters.size(), 4) + big_endian(3U << 16U, 4) + parameters;
}
inline std::string ready(char status = 'I') { return message('Z', {&status, 1}); }
inline std::string logged_in() { return message('R', big_endian(0, 4)) + ready(); }
inline std::string query(std::string_view text) { return text_message('Q', text); }
inline std::string completed(std::string_view tag) { return text_message('C', tag); }

// A codec, and a sink that keeps all that it is told.
struct Session final : Sink {
  struct Call {
    Request request;
    std::optional<Reply> reply;  // the latest
    bool ended = false;
  };

  // Logs in unwatched, and forgets those bytes.
  void log_in() {
    const bool was_armed = std::exchange(armed, false);
    codec->feed(Side::client, startup_packet());
    codec->feed(Side::server, logged_in());
    armed = was_armed;
    to_client = to_server = "";
  }
  void exchange(std::string_view request, std::string_view reply) {
    codec->feed(Side::client, request);
    codec->feed(Side::server, reply);
  }

  Watch watch() override { return armed ? Watch::everything : Watch::nothing; }
  SharedState& shared_state() override { return facts; }
  NegotiatedTls tls_settings() override { return tls; }
  void start_tls(Side with) override { pass(with, "<tls>"); }
  void count(Tally tally, std::uint64_t /*amount*/) override {
    not_understood += tally == Tally::not_understood ? 1 : 0;
  }
  void pass(Side to, std::string_view bytes) override {
    (to == Side::client ? to_client : to_server) += bytes;
  }
  void overtake(Side to, std::string_view bytes) override { pass(to, bytes); }
  void finish() override { finished = true; }
  Decision begin(Request request) override {
    if (request.housekeeping) return {};
    auto decision = decide(request);
    calls.push_back({std::move(request)});
    decision.call = calls.size();
    return decision;
  }
  std::optional<std::string> corrupted_message(CallId /*call*/) override { return {}; }
  void forward(CallId /*call*/, std::string_view bytes) override { pass(Side::server, bytes); }
  void send_one_way(CallId call, std::string bytes, std::optional<Reply> /*once_sent*/) override {
    forward(call, bytes);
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
  void observe(Request request, const Reply& /*reply*/) override { unseen |= bool(request.unseen); }
  bool delivers(const QueueCommand& /*receive*/) override { return true; }
  bool hands_over(const QueueCommand& /*receive*/, const std::vector<Message>& /*messages*/,
                  bool /*can_withhold*/) override {
    return true;
  }

  bool armed = true;
  NegotiatedTls tls;
  std::function<Decision(const Request&)> decide = [](const Request& /*request*/) {
    return Decision{.treated = true};
  };
  ServerFacts facts;
  std::vector<Call> calls;
  std::string to_client;
  std::string to_server;
  int not_understood = 0;
  bool unseen = false;
  bool finished = false;
  std::unique_ptr<Codec> codec = make_codec(*this);
};

}  // namespace squall::protocols::postgres::test
