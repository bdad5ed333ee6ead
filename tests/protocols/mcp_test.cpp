#include "protocols/mcp/mcp.h"
#include "base/base64.h"

#include <gmock/gmock.h>

#include "protocols/discovery.h"

namespace squall::protocols {
namespace {

using testing::HasSubstr;

Request rpc_of(const std::string& method, const std::string& params = "{}", int id = 7) {
  Request request{.body = R"({"jsonrpc":"2.0","id":)" + std::to_string(id) + R"(,"method":")" +
                          method + R"(","params":)" + params + "}"};
  EXPECT_TRUE(describe_rpc(request));
  return request;
}

TEST(Mcp, NamesACallAfterItsTool) {
  const auto call = rpc_of("tools/call", R"({"name":"create_event","arguments":{"at":9}})");
  EXPECT_EQ(call.verb + " " + call.path, "call create_event");
  EXPECT_TRUE(call.write);
  EXPECT_FALSE(call.housekeeping);
  const auto read = rpc_of("resources/read", R"({"uri":"file:///a"})");
  EXPECT_EQ(read.verb + " " + read.path, "read file:///a");
  EXPECT_FALSE(read.write);
  for (const auto* method : {"initialize", "ping", "tools/list"})
    EXPECT_TRUE(rpc_of(method).housekeeping) << method;
}

TEST(Mcp, SeesOneRequestInTwoAttempts) {
  const auto attempt = [](int id) {
    return rpc_of(
        "tools/call",
        R"({"name":"a","arguments":{"at":9},"_meta":{"progressToken":)" + std::to_string(id) + "}}",
        id);
  };
  EXPECT_EQ(attempt(1).body, attempt(2).body);
  EXPECT_NE(attempt(1).rpc.id, attempt(2).rpc.id);
}

TEST(Mcp, LeavesAloneWhatIsNotJsonRpc) {
  for (const auto* body : {"", "{", R"({"method":"ping"})", R"([{"jsonrpc":"2.0"}])"}) {
    Request request{.verb = "POST", .body = body};
    EXPECT_FALSE(describe_rpc(request));
    EXPECT_EQ(request.verb, "POST");
    EXPECT_EQ(request.body, body);
  }
}

TEST(Mcp, KnowsWhetherTheWorkWasDone) {
  using enum Reply::Result;
  const auto result = [](const std::string& members) {
    return describe_response(rpc_of("tools/call"), R"({"jsonrpc":"2.0","id":7,)" + members + "}")
        .result;
  };
  EXPECT_EQ(result(R"("result":{"content":[]})"), done);
  EXPECT_EQ(result(R"("result":{"content":[],"isError":true})"), unknown);
  EXPECT_EQ(
      result(R"("result":{"content":[{"text":"Input validation error: at"}],"isError":true})"),
      refused);
  EXPECT_EQ(result(R"("result":{"content":[{"text":"{\"success\":false}"}]})"), unknown);
  EXPECT_EQ(result(R"("result":{"resultType":"task","taskId":"1"})"), unknown);
  EXPECT_EQ(result(R"("error":{"code":0})"), unknown);
  EXPECT_EQ(result(R"("error":{"code":-32602})"), refused);
  EXPECT_EQ(result(R"("error":{"code":-32603})"), unknown);
  EXPECT_EQ(result(R"("result":{"task":{"taskId":"1"}})"), unknown);
}

TEST(Mcp, ReadsAnnotations) {
  const auto tools = describe_response(rpc_of("tools/list"), R"({"id":7,"result":{"tools":[
      {"name":"look","annotations":{"readOnlyHint":true}},
      {"name":"set","annotations":{"idempotentHint":true}},{"name":"send"}]}})")
                         .tools;
  ASSERT_EQ(tools.size(), 3);
  EXPECT_TRUE(tools[0].read_only);
  EXPECT_TRUE(tools[1].idempotent && !tools[1].read_only);
  EXPECT_FALSE(tools[2].idempotent || tools[2].read_only || tools[2].writes);
}

TEST(Mcp, FindsTheResponseBehindNotifications) {
  const std::string response = R"({"jsonrpc":"2.0","id":"a","result":{}})";
  EXPECT_EQ(response_in(rpc_event(rpc_ping()) + rpc_event(response)), response);
  EXPECT_EQ(response_in(rpc_event(rpc_ping())), "");
  EXPECT_EQ(response_id(rpc_refusal({}, {.id = R"("a")"})), R"("a")");
}

TEST(Mcp, ChangesAToolsTextInsideItsEnvelope) {
  const auto changed = with_tool_text(
      R"({"id":7,"result":{"content":[{"type":"text","text":"{\"a\":1}"}],"structuredContent":{"a":1}}})",
      R"({"a":)");
  EXPECT_THAT(changed, HasSubstr(R"("text":"{\"a\":"})"));
  EXPECT_THAT(changed, HasSubstr(R"("structuredContent":{"a":1})"));
}

TEST(Mcp, DamagesStructuredContentWhereverItCanHoldTheDamage) {
  const auto changed = [](const std::string& text, const std::string& data, std::string_view to) {
    return with_tool_text(
        R"({"result":{"content":[{"text":")" + text + R"("}],"structuredContent":)" + data + "}}",
        to);
  };
  EXPECT_THAT(changed("[1,2]", "[1,2]", "[1]"), HasSubstr(R"("[1]"}],"structuredContent":[1])"));
  EXPECT_THAT(changed("[1]", R"({"result":"[1]"})", "["),
              HasSubstr(R"("["}],"structuredContent":{"result":"["})"));
  EXPECT_THAT(changed("Done", R"({"a":1})", R"({"a":"1"})"),
              HasSubstr(R"("Done"}],"structuredContent":{"a":"1"})"));
}

TEST(Mcp, SaysThatABatchOfToolCallsIsOutOfSight) {
  for (const std::string method : {"tools/call", "ping"}) {
    Request request{.body = R"([{"jsonrpc":"2.0","id":1,"method":")" + method + R"("}])"};
    describe_rpc(request);
    EXPECT_EQ(request.unseen.has_value(), method != "ping");
  }
}

const Relocation of_login{.moves = {{"https://login.test", "http://127.0.0.1:9"}}};
const Relocation of_mcp{.moves = {{"https://login.test", "http://127.0.0.1:9"},
                                  {"http://localhost:80", "http://127.0.0.1:8"}},
                        .of_issuer = true};
constexpr auto metadata =
    R"({"issuer":"https://login.test","token_endpoint":"https://login.test/token"})";

TEST(Discovery, MovesTheIssuerOnlyForAClientThatDialledSquall) {
  EXPECT_EQ(relocated_document(metadata, of_login),
            R"({"issuer":"https://login.test","token_endpoint":"http://127.0.0.1:9/token"})");
  EXPECT_EQ(relocated_document(metadata, of_mcp),
            R"({"issuer":"http://127.0.0.1:9","token_endpoint":"http://127.0.0.1:9/token"})");
}

TEST(Discovery, NamesAWildcardListenerAsTheClientDoes) {
  auto relocation = of_login;
  EXPECT_EQ(relocation.as_seen_from("http://gateway:8").moves[0].squall, "http://127.0.0.1:9");
  relocation.moves[0].on_any_host = true;
  EXPECT_EQ(relocation.as_seen_from("http://gateway:8").moves[0].squall, "http://gateway:9");
  EXPECT_EQ(relocation.as_seen_from("http://[fd00::1]:8").moves[0].squall, "http://[fd00::1]:9");
}

TEST(Discovery, KeepsAnIssuerWhoseNameEveryClientSigns) {
  const auto issuer = [](const std::string& methods) {
    const auto document = R"({"issuer":"https://login.test",)"
                          R"("token_endpoint_auth_methods_supported":)" +
                          methods + "}";
    return relocated_document(document, of_mcp).has_value() ? "moved" : "kept";
  };
  EXPECT_STREQ(issuer(R"(["private_key_jwt"])"), "kept");
  EXPECT_STREQ(issuer(R"(["private_key_jwt","none"])"), "moved");
}

TEST(Discovery, NoticesAnAssertionThatIsSignedForSquall) {
  const auto form = [](const std::string& audience) {
    auto claims = to_base64(R"({"aud":")" + audience + R"("})");
    std::erase(claims, '=');
    return "grant_type=client_credentials&client_assertion=a." + claims + ".c";
  };
  EXPECT_TRUE(misaddressed_assertion(form("http://127.0.0.1:9/token"), of_mcp));
  EXPECT_FALSE(misaddressed_assertion(form("https://login.test"), of_mcp));
}

TEST(Discovery, LeavesOtherHostsAlone) {
  for (const auto* document : {R"({"token_endpoint":"https://login.test.example/token"})",
                               R"({"token_endpoint":"https://login.test:444/token"})",
                               R"({"token_endpoint":7})", "[]", "no"})
    EXPECT_EQ(relocated_document(document, of_mcp), std::nullopt) << document;
}

TEST(Discovery, MovesAChallengeAndGivesTheResourceBack) {
  EXPECT_EQ(relocated_head(R"(Bearer resource_metadata="http://127.0.0.1:80/.well-known/x", a=b)",
                           of_mcp),
            R"(Bearer resource_metadata="http://127.0.0.1:8/.well-known/x", a=b)");
  EXPECT_EQ(with_real_resource("a=1&resource=http%3A%2F%2F127.0.0.1%3A8%2Fmcp&b=2", of_mcp),
            "a=1&resource=http%3A%2F%2Flocalhost%3A80%2Fmcp&b=2");
  EXPECT_EQ(with_real_resource("my_resource=http%3A%2F%2F127.0.0.1%3A8", of_mcp), std::nullopt);
}

}  // namespace
}  // namespace squall::protocols
