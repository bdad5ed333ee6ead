#include "protocols/aws/aws.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/text.h"
#include "protocols/apis.h"
#include "protocols/events.h"
#include "protocols/exchange.h"
#include "protocols/http/binary_events.h"
#include "protocols/http/sse.h"
#include "protocols/models/model.h"
#include "protocols/signature.h"

namespace squall::protocols {
namespace aws_test {
namespace {

using testing::HasSubstr;
using testing::Not;

// The key and the time of AWS's own test suite for signatures.
const aws::Credentials suite_key{"AKIDEXAMPLE", "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY"};
constexpr std::chrono::sys_seconds suite_time{1440938160s};

std::string signed_for(std::string_view host, std::string_view body = "{}",
                       std::string_view fields = "", std::string_view service = "sqs") {
  return aws::sign(fmt::format("POST /a%3Ab?z=1&a HTTP/1.1\r\nHost: {}\r\n{}\r\n", host, fields),
                   body, suite_key, "eu-west-1", service, suite_time);
}

Request signed_call(std::string_view service, const std::string& fields, std::string_view body) {
  return describe_request(parse_request(signed_for("a.test", body, fields, service)), "", body,
                          http_protocol);
}

std::string event(std::string_view type, std::string_view data) {
  return fmt::format("event: {}\ndata: {}\n\n", type, data);
}

TEST(Signature, IsTheOneThatAwsPublishes) {
  EXPECT_THAT(aws::sign("GET / HTTP/1.1\r\nHost: example.amazonaws.com\r\n\r\n", "", suite_key,
                        "us-east-1", "service", suite_time),
              HasSubstr("=5fa00fa31553b73ebf1942676e86291e8372ff2a2260956d9b8aae1d763fbf31\r\n"));
}

TEST(Signature, IsMadeAgainAsItsSenderWouldHaveMadeIt) {
  const auto again =
      signed_again(parse_request(signed_for("127.0.0.1:9000")), "{}", "a.test", suite_key.secret)
          .value_or("");
  EXPECT_EQ(parse_request(again).field("host"), "a.test");
  EXPECT_EQ(parse_request(again).field("authorization"),
            parse_request(signed_for("a.test")).field("authorization"));
}

TEST(Signature, IsNotMadeForASenderWhoLacksTheSecret) {
  const auto head = signed_for("127.0.0.1:9000");
  const auto is_signed = [](const std::string& text, std::string_view body,
                            std::string_view secret) {
    return signed_again(parse_request(text), body, "a.test", secret).has_value();
  };
  EXPECT_FALSE(is_signed(head, "{}", "another secret"));
  EXPECT_FALSE(is_signed(head, "{ }", suite_key.secret));
  EXPECT_FALSE(is_signed(replace_all(head, "z=1", "z=2"), "{}", suite_key.secret));
  EXPECT_FALSE(is_signed(replace_all(head, ":9000", ":9001"), "{}", suite_key.secret));
  EXPECT_FALSE(is_signed(replace_all(head, "T123600Z", "T133600Z"), "{}", suite_key.secret));
}

TEST(Signature, IsReplacedOnlyIfItWasMadeForTheListener) {
  const auto obstacle = [](const std::string& head, std::uint16_t port) {
    return obstacle_to_signing(parse_request(head),
                               {.scheme = "https", .address = {"127.0.0.1", port}});
  };
  EXPECT_EQ(obstacle(signed_for("squall.internal:9000"), 9000), std::nullopt);
  EXPECT_EQ(obstacle(signed_for("squall.internal"), 443), std::nullopt);
  EXPECT_EQ(obstacle(signed_for("squall.internal:9001"), 9000), NotSignedAgain::other_host);
  EXPECT_EQ(obstacle(signed_for("other.s3.amazonaws.com"), 443), NotSignedAgain::other_host);
  const auto* chained = "X-Amz-Content-Sha256: STREAMING-AWS4-HMAC-SHA256-PAYLOAD\r\n";
  EXPECT_EQ(obstacle(signed_for("squall.internal", "", chained), 443), NotSignedAgain::method);
}

TEST(Signature, ExplainsOnlyARefusalThatTheHostCanCause) {
  const auto explains = [](int status, std::string_view host) {
    return may_refuse_host(parse_reply(fmt::format("HTTP/1.1 {} \r\n\r\n", status)), host);
  };
  EXPECT_TRUE(explains(403, "localhost"));
  EXPECT_TRUE(explains(404, "s3.eu-west-1.amazonaws.com"));
  EXPECT_FALSE(explains(404, "localhost"));
  EXPECT_FALSE(explains(503, "s3.eu-west-1.amazonaws.com"));
}

TEST(SigningKeys, ComeFromVariablesAndFromEveryWholeProfile) {
  const auto keys = signing_keys(
      [](const std::string& name) { return name == "AWS_SHARED_CREDENTIALS_FILE" ? "" : name; },
      [](const std::string& path) {
        EXPECT_EQ(path, "HOME/.aws/credentials");
        return "[a]\naws_access_key_id=A\n[b]\naws_secret_access_key = s\r\naws_access_key_id = B";
      });
  ASSERT_EQ(keys.size(), 2U);
  EXPECT_EQ(keys[0].secret, "AWS_SECRET_ACCESS_KEY");
  EXPECT_EQ(keys[1].id + keys[1].secret, "Bs");
}

TEST(AwsOperation, HappensOnceOnlyWithATokenOrAsAPut) {
  const auto key_of = [](const std::string& operation, std::string_view body) {
    return signed_call("dynamodb", "X-Amz-Target: D." + operation + "\r\n", body).repeat_key;
  };
  EXPECT_EQ(key_of("UpdateItem", "{}"), "");
  EXPECT_NE(key_of("PutItem", R"({"a":1})"), "");
  EXPECT_NE(key_of("PutItem", R"({"a":1})"), key_of("PutItem", R"({"a":2})"));
  EXPECT_THAT(key_of("TransactWriteItems", R"({"ClientRequestToken":"t1"})"), HasSubstr("t1"));
  EXPECT_EQ(signed_call("sqs", "amz-sdk-request: attempt=3; max=3\r\n", "").sdk_retry, 2);
}

TEST(AwsRefusal, HasTheFormOfTheRequestsProtocol) {
  const auto throttled = [](const Request& request) {
    return http_protocol.refuse({Refusal::Kind::rate, 429, 1s}, request).bytes(false);
  };
  const std::string form = "Content-Type: application/x-www-form-urlencoded\r\n";
  EXPECT_THAT(throttled(signed_call("ec2", form, "Action=RunInstances")),
              HasSubstr("<Errors><Error><Code>RequestLimitExceeded<"));
  EXPECT_THAT(throttled(signed_call("sts", form, "Action=AssumeRole")),
              HasSubstr("<Type>Sender</Type><Code>Throttling<"));
  EXPECT_THAT(throttled(posted("/", "{}")), Not(HasSubstr("Throttling")));
}

TEST(BinaryEvents, AreSplitAnywhereAndReadAsTheirText) {
  const auto text = event("chunk", R"({"a":1})") + event("throttlingException", "{\ndata: }");
  const auto frames = text_as_frames(text);
  EXPECT_THAT(frames, HasSubstr(R"({"bytes":"eyJhIjoxfQ=="})"));
  EventSplitter splitter(true);
  std::vector<std::string> found;
  for (const char byte : frames)
    for (auto& frame : splitter.feed({&byte, 1})) found.push_back(std::move(frame));
  ASSERT_EQ(found.size(), 2U);
  EXPECT_EQ(splitter.as_text(join(found, "")), text);
  EXPECT_EQ(kind_of(&invoke_api, splitter.as_text(found[1])), EventKind::last);
}

TEST(BinaryEvents, ThatAreDamagedPassUnchangedAndSupportNoVerdict) {
  const auto frames = text_as_frames(event("messageStart", "{}"));
  const auto type = fmt::format("Content-Type: {}\r\n", binary_events_type);
  EXPECT_FALSE(answered_with({}, frames + frames.substr(0, 20), type).unseen);
  for (std::size_t i = 0; i < frames.size(); ++i) {
    auto damaged = frames;
    damaged[i] ^= 1;
    EXPECT_EQ(join(EventSplitter(true).feed(damaged), ""), damaged);
    EXPECT_TRUE(answered_with({}, damaged, type).unseen) << i;
  }
}

TEST(InvokeModel, IsChangedInTheFormOfEachModel) {
  const auto chunks = [](std::string_view first, std::string_view last) {
    return event("chunk", first) + event("chunk", last);
  };
  const std::vector<std::string> bodies{
      R"({"generation":"a b","stop_reason":"stop"})",
      R"({"results":[{"outputText":"a b","completionReason":"FINISH"}]})",
      R"({"output":{"message":{"content":[{"text":"a b"}]}},"stopReason":"end_turn"})",
      R"({"choices":[{"message":{"content":"a b"},"finish_reason":"stop"}]})",
      chunks(R"({"outputs":[{"text":"a"}]})",
             R"({"outputs":[{"text":" b","stop_reason":"stop"}]})"),
      chunks(R"({"contentBlockDelta":{"contentBlockIndex":0,"delta":{"text":"a b"}}})",
             R"({"messageStop":{"stopReason":"end_turn"}})")};
  for (const auto& body : bodies) {
    EXPECT_EQ(read_turn(&invoke_api, body).value_or(ModelAnswer{}).text, "a b") << body;
    const auto changed = with_turn(&invoke_api, body, {"c d", {}, ModelAnswer::Stop::length});
    const auto read = read_turn(&invoke_api, changed).value_or(ModelAnswer{});
    EXPECT_EQ(read.text, "c d") << changed;
    EXPECT_EQ(read.stop, ModelAnswer::Stop::length) << changed;
  }
  EXPECT_FALSE(read_turn(&invoke_api, R"({"embedding":[1]})"));
  EXPECT_EQ(model_api("POST", "/model/amazon.titan-embed-text-v2%3A0/invoke"), nullptr);
}

TEST(Bedrock, DoesNotHideAnotherServicesWrite) {
  const auto unseen = [](const std::string& operation) {
    const auto head = signed_for("a.test", "{}", "X-Amz-Target: D." + operation + "\r\n");
    return describe_request(parse_request(head), "", "{}", *Protocol::named("bedrock")).unseen;
  };
  EXPECT_TRUE(unseen("SendMessage"));
  EXPECT_FALSE(unseen("GetQueueUrl"));
}

}  // namespace
}  // namespace aws_test
}  // namespace squall::protocols
