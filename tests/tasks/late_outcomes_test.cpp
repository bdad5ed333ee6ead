#include "tasks/late_outcomes.h"

#include <gtest/gtest.h>

#include "protocols/http/call.h"
#include "protocols/mcp/mcp.h"
#include "protocols/protocol.h"
#include "protocols/response_stream.h"

namespace squall::tasks {
namespace {

using Upstream = protocols::Reply::Result;

OpenCall message(const std::string& method, const std::string& params) {
  OpenCall call{.request = {.body = R"({"jsonrpc":"2.0","id":1,"method":")" + method +
                                    R"(","params":)" + params + "}"}};
  protocols::describe_rpc(call.request);
  return call;
}

protocols::Reply result_for(const OpenCall& call, const std::string& result) {
  return protocols::describe_response(call.request, R"({"id":1,"result":)" + result + "}");
}

TEST(LateOutcomes, SettlesACallWhenItsBackgroundTaskEnds) {
  const auto after = [](const std::string& id,
                        const std::string& state) -> std::optional<Upstream> {
    LateOutcomes late;
    const auto call = message("tools/call", R"({"name":"book"})");
    late.answered(call, result_for(call, R"({"resultType":"task","taskId":"a"})"));
    const auto poll = message("tasks/get", R"({"taskId":")" + id + R"("})");
    const auto settled = late.settled_by(poll, result_for(poll, state));
    return settled ? std::optional(settled->reply.result) : std::nullopt;
  };
  const auto* completed = R"({"status":"completed","result":{"content":[]}})";
  EXPECT_EQ(after("a", completed), Upstream::done);
  EXPECT_EQ(after("b", completed), std::nullopt);
  EXPECT_EQ(after("a", R"({"status":"working"})"), std::nullopt);
  EXPECT_EQ(after("a", R"({"status":"completed","result":{"isError":true}})"), Upstream::unknown);
  EXPECT_EQ(after("a", R"({"status":"failed"})"), Upstream::unknown);
  EXPECT_EQ(after("a", R"({"status":"failed","error":{"code":-32602}})"), Upstream::refused);
}

TEST(LateOutcomes, SettlesACallWhoseReplyIsResumedInItsOwnSession) {
  const auto& mcp = *protocols::Protocol::named("mcp");
  const auto request = [&](const std::string& head, const std::string& body) {
    return OpenCall{.request =
                        protocols::describe_request(protocols::parse_request(head), "", body, mcp)};
  };
  const auto call = request("POST /mcp HTTP/1.1\r\nMcp-Session-Id: s\r\n\r\n",
                            R"({"jsonrpc":"2.0","id":1,"method":"tools/call","params":{}})");
  LateOutcomes late;
  late.answered(
      call,
      protocols::describe_reply(
          protocols::parse_reply("HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"),
          "id: 1\ndata: \n\n", mcp, call.request));
  const auto resumed = request(
      "GET /mcp HTTP/1.1\r\nMcp-Session-Id: s\r\nLast-Event-ID: 1\r\nAccept: "
      "text/event-stream\r\n\r\n",
      "");
  EXPECT_TRUE(resumed.request.rpc.carries_replies);
  const auto in_session = [&](const std::string& session) {
    const auto* event = "data: {\"id\":1,\"result\":{}}\n\n";
    return late.settled_by(resumed, protocols::ResponseStream().read(event, session).value());
  };
  EXPECT_FALSE(in_session("other"));
  EXPECT_EQ(in_session("s").value().reply.result, Upstream::done);
}

TEST(LateOutcomes, KeepsAResponseThatOvertakesItsRequestsOwnReply) {
  LateOutcomes late;
  auto call = message("tools/call", R"({"name":"book"})");
  const auto key = call.request.rpc.reply_key =
      protocols::ResponseStream::key_of("session_id=s", "1");
  late.begun(call);
  protocols::ResponseStream stream;
  EXPECT_FALSE(stream.read("event: endpoint\ndata: /messages/?session_id=s\n\n"));
  const auto response = stream.read("data: {\"id\":1,\"result\":{}}\n\n").value();
  EXPECT_EQ(late.settled_by({}, response).value().reply.result, Upstream::done);
  EXPECT_FALSE(late.answered(call, {.result = Upstream::unknown, .reply_key = key}));
}

}  // namespace
}  // namespace squall::tasks
