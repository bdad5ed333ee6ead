// Faults on the messages of gRPC and WebSocket, and on an A2A stream.
#include <gmock/gmock.h>

#include "base/text.h"
#include "protocols/grpc/grpc.h"
#include "protocols/model_socket.h"
#include "protocols/websocket/websocket.h"
#include "relay/rig.h"
#include "relay/samples.h"

namespace squall::relay::test {
namespace messages_test {
namespace {

using protocols::websocket::frame;
using protocols::websocket::Opcode;
using testing::EndsWith;
using testing::HasSubstr;
using Mode = plan::Stream::Mode;
using Ended = history::CallEnd::Outcome;

class Messages : public testing::Test {
 protected:
  // The protocol's sample request has been sent, and its stream of three messages has come back.
  void stream(const std::string& protocol, const plan::Fault::How& how) {
    rig = std::make_unique<Rig>(*protocols::Protocol::named(protocol), Rig::Transport::tcp,
                                std::vector<plan::Fault>{{.how = how}});
    sample = sample_of(protocol).value();
    const auto request = sample.request(rig->dependency.upstream.authority(), "");
    rig->client_sends(request);
    ASSERT_TRUE(rig->until([&] { return rig->server.got.size() >= request.size(); }));
    rig->server_sends(sample.events);
  }

  bool client_gets(const std::string& end) const {
    return rig->until([&] { return rig->client.got.ends_with(end); });
  }

  history::CallEnd end() const {
    EXPECT_TRUE(rig->calls_end(1));
    return rig->seen<history::CallEnd>().at(0);
  }

  std::unique_ptr<Rig> rig;
  Sample sample;
  const std::string message = frame(Opcode::text, "a");
};

TEST_F(Messages, OfGrpcEndWithNoStatusOrWithAnError) {
  const auto first = protocols::grpc::framed("1") + "\r\n0\r\n";
  stream("grpc", plan::Stream{Mode::cut});
  EXPECT_TRUE(client_gets(first + "\r\n"));
  EXPECT_EQ(end().outcome, Ended::garbled);
  stream("grpc", plan::Stream{Mode::error_event});
  EXPECT_TRUE(client_gets("\r\n\r\n") && rig->calls_end(1));
  EXPECT_TRUE(rig->until([&] { return contains(rig->client.got, first + "grpc-status: 14\r\n"); }));
}

TEST_F(Messages, OfGrpcKeepTheirStatusWhenSlow) {
  const auto began = monotonic_now();
  stream("grpc", plan::Latency{.delay = 30ms, .at = plan::Latency::At::each_event});
  EXPECT_TRUE(client_gets(protocols::grpc::framed("3") + "\r\n0\r\ngrpc-status: 0\r\n\r\n"));
  EXPECT_GE(monotonic_now() - began, 90ms);
  EXPECT_EQ(end().outcome, Ended::ok);
}

TEST_F(Messages, OnASocketEndWithAClose) {
  stream("websocket", plan::Stream{Mode::cut});
  ASSERT_TRUE(rig->until([&] { return rig->client.end.has_value(); }));
  EXPECT_THAT(rig->client.got, EndsWith("\r\n\r\n" + message + frame(Opcode::close, "\x03\xe9")));
  EXPECT_EQ(end().outcome, Ended::garbled);
}

TEST_F(Messages, OnASilentSocketStillGetTheirCloseAnswered) {
  for (const auto mode : {Mode::stall, Mode::pings_only}) {
    stream("websocket", plan::Stream{mode});
    ASSERT_TRUE(rig->until([&] { return contains(rig->client.got, message); }));
    rig->client_sends(frame(Opcode::ping, "p"));
    rig->client_sends(frame(Opcode::close, ""));
    EXPECT_TRUE(client_gets(frame(Opcode::close, "")));
    EXPECT_EQ(contains(rig->client.got, frame(Opcode::pong, "p")), mode == Mode::pings_only);
    EXPECT_EQ(end().outcome, Ended::abandoned);
  }
}

TEST_F(Messages, OnASlowSocketDoNotKeepItsCallOpen) {
  const auto began = monotonic_now();
  stream("websocket", plan::Latency{.delay = 30ms, .at = plan::Latency::At::each_event});
  EXPECT_TRUE(client_gets(sample.events));
  EXPECT_GE(monotonic_now() - began, 90ms);
  EXPECT_EQ(end().outcome, Ended::ok);
  rig->client_sends(message);
  EXPECT_TRUE(rig->until([&] { return rig->server.got.ends_with(message); }));
  rig->server_closes();
  EXPECT_TRUE(rig->until([&] { return rig->client.end.has_value(); }));
}

TEST_F(Messages, OfARemoteAgentBreakOffWithAnErrorForTheRequest) {
  stream("a2a", plan::Stream{Mode::error_event});
  ASSERT_TRUE(rig->until([&] { return rig->client.end.has_value(); }));
  EXPECT_THAT(rig->client.got, HasSubstr(R"("id":1,"error":{"code":-32603)"));
  EXPECT_TRUE(end().stream_cut);
}

TEST_F(Messages, OfARemoteAgentAreLedThroughSquallByItsCard) {
  rig = std::make_unique<Rig>(*protocols::Protocol::named("a2a"), Rig::Transport::tcp);
  rig->armed = false;
  const auto card = R"({"url":")" + rig->dependency.upstream.origin() + R"(/rpc"})";
  rig->client_sends("GET /.well-known/agent-card.json HTTP/1.1\r\nHost: squall:1\r\n\r\n");
  ASSERT_TRUE(rig->until([&] { return !rig->server.got.empty(); }));
  rig->server_sends(protocols::HttpReply{200, "", card}.bytes(false));
  EXPECT_TRUE(client_gets(R"({"url":"http://squall:1/rpc"})")) << rig->client.got;
}

class ModelSocket : public testing::Test {
 protected:
  void open(std::vector<plan::Fault> faults = {}) {
    rig = std::make_unique<Rig>(*protocols::Protocol::named("openai"), Rig::Transport::tcp,
                                std::move(faults));
    const std::string upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n";
    rig->client_sends(
        "GET /v1/responses HTTP/1.1\r\nHost: a\r\nSec-WebSocket-Extensions: deflate\r\n" + upgrade);
    ASSERT_TRUE(rig->until([&] { return rig->server.got.ends_with("\r\n\r\n"); }));
    EXPECT_FALSE(contains(rig->server.got, "deflate"));
    rig->server_sends("HTTP/1.1 101 Switching Protocols\r\n" + upgrade);
    ASSERT_TRUE(client_gets("\r\n\r\n"));
    rig->client.got.clear();
    rig->server.got.clear();
  }

  // Returns once the server has the request.
  void ask() {
    rig->client_sends(protocols::websocket::client_frame(question));
    ASSERT_TRUE(
        rig->until([&] { return !protocols::SocketReader().feed(rig->server.got).empty(); }));
    EXPECT_EQ(protocols::SocketReader().feed(std::exchange(rig->server.got, {})).at(0).text,
              question);
  }

  bool client_gets(const std::string& part) const {
    return rig->until([&] { return contains(rig->client.got, part); });
  }

  std::unique_ptr<Rig> rig;
  const std::string question = R"({"type":"response.create","stream_id":"s"})";
  const std::string delta = frame(
      Opcode::text,
      R"({"type":"response.output_text.delta","stream_id":"s","output_index":0,"delta":"Fine"})");
  const std::string answer =
      delta + delta + frame(Opcode::text, R"({"type":"response.completed","stream_id":"s"})");
};

TEST_F(ModelSocket, HasACallForEachRequestAndChangesNoMessage) {
  open();
  ask();
  rig->server_sends(answer);
  ask();
  const auto error = frame(Opcode::text, R"({"type":"error","stream_id":"s","status":429})");
  const auto rest = frame(Opcode::binary, "b") + frame(Opcode::close, "");
  rig->server_sends(error + rest);
  rig->server_closes();
  ASSERT_TRUE(rig->until([&] { return rig->client.end.has_value(); }));
  EXPECT_EQ(rig->client.got, answer + error + rest);
  const auto ends = rig->seen<history::CallEnd>();
  ASSERT_EQ(ends.size(), 2U);
  EXPECT_EQ(ends[0].outcome, Ended::ok);
  EXPECT_EQ(ends[1].status, 429);
}

TEST_F(ModelSocket, HasEachAnswerRewrittenInItsLane) {
  open({{.how = plan::Model{plan::Model::Mode::refusal}}});
  for (std::size_t turn = 1; turn <= 2; ++turn) {
    ask();
    rig->server_sends(answer);
    ASSERT_TRUE(client_gets("response.completed") && rig->calls_end(turn));
    EXPECT_THAT(rig->client.got, HasSubstr("response.refusal.delta"));
    for (const auto& message : protocols::SocketReader().feed(std::exchange(rig->client.got, {})))
      EXPECT_THAT(message.text, HasSubstr(R"("stream_id":"s")"));
  }
}

TEST_F(ModelSocket, StaysOpenAfterAnErrorAndDropsTheRestOfThatAnswer) {
  open({{.how = plan::Stream{Mode::error_event}}});
  ask();
  rig->server_sends(delta + delta);
  ASSERT_TRUE(client_gets("server_error"));
  rig->client.got.clear();
  rig->armed = false;
  rig->server_sends(answer);
  ask();
  rig->server_sends(answer);
  ASSERT_TRUE(client_gets("response.completed"));
  EXPECT_EQ(rig->client.got, answer);
}

TEST_F(ModelSocket, PassesOnTheServersOwnCloseAmidAnAnswer) {
  open();
  ask();
  const auto close = frame(Opcode::close, "\x03\xf3");
  rig->server_sends(delta + close);
  ASSERT_TRUE(client_gets(close) && rig->calls_end(1));
  EXPECT_EQ(rig->client.got, delta + close);
  EXPECT_TRUE(rig->seen<history::CallEnd>().at(0).stream_cut);
}

TEST_F(ModelSocket, BecomesATunnelAtAFrameThatItCannotRead) {
  open();
  const auto bytes = "\x83\x01-" + protocols::websocket::client_frame(question);
  rig->client_sends(bytes);
  rig->server_sends(answer);
  EXPECT_TRUE(client_gets(answer));
  EXPECT_TRUE(rig->until([&] { return rig->server.got == bytes; }));
  EXPECT_TRUE(rig->seen<history::CallEnd>().empty());
}

}  // namespace
}  // namespace messages_test
}  // namespace squall::relay::test
