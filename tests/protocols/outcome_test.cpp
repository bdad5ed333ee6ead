#include "protocols/http/outcome.h"

#include <gmock/gmock.h>

#include "protocols/exchange.h"

namespace squall::protocols {
namespace {

std::string after_write(std::string_view reply, std::string_view sent = "{}") {
  return outcome_of(answered_with(posted("/a", sent), reply));
}

TEST(Outcome, TakesAServerErrorForUnknownUnlessItPromisesThatNothingRan) {
  const auto after = [](int status, std::string_view body = "") {
    return outcome_of(answered_with(posted("/a", ""), body, "", status));
  };
  for (const int status : {500, 502, 504, 507, 520, 522, 524, 599})
    EXPECT_EQ(after(status), "unknown failed") << status;
  for (const int status : {409, 501, 503, 521, 529})
    EXPECT_EQ(after(status), "refused failed") << status;
  EXPECT_EQ(after(503, "reset before headers. reset reason: connection termination"),
            "unknown failed");
}

TEST(Outcome, FindsAnErrorInsideA200) {
  for (const auto* body : {R"({"ok":false,"error":"invalid_auth"})", R"({"success":false})",
                           R"({"Success":false,"request_id":"r1"})"})
    EXPECT_EQ(after_write(body), "refused failed") << body;
  for (const auto* body :
       {R"({"ok":false,"error":"internal_error"})", R"({"error":"expired"})",
        R"({"error":{"code":7}})", R"({"errors":true,"items":[]})", R"({"status":"FAILED"})"})
    EXPECT_EQ(after_write(body), "unknown failed") << body;
}

TEST(Outcome, SparesAReplyThatOnlyMentionsErrors) {
  for (const auto* body :
       {R"({"id":1,"error":null})", R"({"error":"","errors":[]})", R"({"error":false})",
        R"({"error":0.03})", R"({"error":{"code":0,"message":""}})", R"({"ok":true,"error":"x"})",
        R"({"job":{"ok":false}})", R"([{"ok":false}])", "ok: false", ""})
    EXPECT_EQ(after_write(body), "done") << body;
}

TEST(Outcome, DoubtsANewRecordThatSaysItFailedUnlessTheRequestSaidSo) {
  const auto* record = R"({"id":"r1","status":"failed","error":"declined"})";
  EXPECT_EQ(after_write(record), "unknown");
  EXPECT_EQ(after_write(record, R"({"run":{"status": "failed", "error": "declined"}})"), "done");
  EXPECT_EQ(after_write(record, "status=failed&error=declined"), "done");
  EXPECT_EQ(after_write(R"({"ok":false})", R"({"status":"failed"})"), "refused failed");
}

TEST(Outcome, TellsAFailedReadFromAReadOfAFailure) {
  const auto after_read = [](std::string_view body) {
    return outcome_of(answered_with(posted("/a", "", "", "", "GET"), body));
  };
  EXPECT_EQ(after_read(R"({"ok":false})"), "refused failed");
  EXPECT_EQ(after_read(R"({"status":"failed"})"), "done");
  EXPECT_EQ(after_read(R"({"id":4,"success":false})"), "done");
}

TEST(Outcome, ReadsAJsonRpcResponse) {
  const auto call = posted("/", R"({"jsonrpc":"2.0","id":1,"method":"pay"})");
  const auto after = [&](std::string_view body) { return outcome_of(answered_with(call, body)); };
  EXPECT_EQ(after(R"({"id":1,"error":{"code":-32602}})"), "refused failed");
  EXPECT_EQ(after(R"({"id":1,"error":{"code":-32000}})"), "unknown failed");
  EXPECT_EQ(after(R"([{"id":1,"result":1},{"id":2,"error":{"code":-32601}}])"), "unknown failed");
  EXPECT_EQ(after(R"({"id":1,"result":true,"error":null})"), "done");
  EXPECT_THAT(answered_with(call, R"({"id":1,"result":{"id":"p9"}})").ids,
              testing::ElementsAre("p9"));
  EXPECT_THAT(answered_with(call, R"({"id":1,"result":true})").ids, testing::IsEmpty());
}

TEST(Outcome, ReadsTheStatusOfGrpc) {
  const auto call = posted("/a.B/C", "", "content-type: application/grpc+proto\r\n");
  const auto after = [&](const std::string& code) {
    return outcome_of(answered_with(call, "", "grpc-status: " + code + "\r\n"));
  };
  EXPECT_EQ(after("0"), "done");
  EXPECT_EQ(after("7"), "refused failed");
  EXPECT_EQ(after("4"), "unknown failed");
  EXPECT_EQ(outcome_of(answered_with(call, "cut short")), "unknown");
  EXPECT_EQ(outcome_of(answered_with(call, "data grpc-status:16\r\n")), "refused failed");
}

TEST(Outcome, FindsTrailers) {
  const auto found = trailers_in("a: b\r\n0\r\ngrpc-status: 5\r\n\r\n");
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].name, "grpc-status");
  EXPECT_EQ(found[0].value, "5");
  EXPECT_THAT(trailers_in("a: b\r\n0\r\n\r\n"), testing::IsEmpty());
}

TEST(SharedUrl, NamesAJsonRpcCallByItsMethodAndNotItsId) {
  const auto attempt = [](const std::string& id) {
    return posted("/", R"({"jsonrpc":"2.0","id":)" + id + R"(,"method":"message/send"})");
  };
  EXPECT_EQ(attempt("1").operation, "message/send");
  EXPECT_FALSE(attempt("1").access_known);
  EXPECT_EQ(attempt("1").payload, attempt("2").payload);
  EXPECT_EQ(posted("/", R"({"jsonrpc":"2.0","method":"put","params":"cut he)").operation, "put");
  for (const auto* body :
       {R"({"method":"card"})", R"({"jsonrpc":"2.0","method":"ann@a.test"})", "[]"})
    EXPECT_EQ(posted("/", body).operation, "") << body;
}

TEST(SharedUrl, NamesAnAmazonAction) {
  const auto read = posted("/", "{}", "X-Amz-Target: DynamoDB_20120810.GetItem\r\n");
  EXPECT_EQ(read.operation, "GetItem");
  EXPECT_FALSE(read.write);
  const auto sent = posted(
      "/", "Action=SendEmail",
      "Authorization: AWS4-HMAC-SHA256 a\r\nContent-Type: application/x-www-form-urlencoded\r\n");
  EXPECT_EQ(sent.operation, "SendEmail");
  EXPECT_TRUE(sent.write);
  EXPECT_EQ(posted("/", "Action=GetPaid").operation, "");
}

TEST(DocumentedRead, NeedsTheHostOrAHeaderToIdentifyTheApi) {
  EXPECT_FALSE(posted("/api/conversations.history", "", "", "slack.com").write);
  EXPECT_TRUE(posted("/api/chat.postMessage", "", "", "slack.com").write);
  EXPECT_TRUE(posted("/api/conversations.history", "", "", "notslack.com").write);
  EXPECT_FALSE(posted("/docs/_search", "", "X-Elastic-Client-Meta: es=8\r\n").write);
  EXPECT_FALSE(posted("/v1/traces", "", "User-Agent: OTel-OTLP-Exporter-Python/1.2\r\n").write);
  for (const auto* path : {"/docs/_search", "/search", "/query", "/v1/traces"})
    EXPECT_TRUE(posted(path, "").write) << path;
}

}  // namespace
}  // namespace squall::protocols
