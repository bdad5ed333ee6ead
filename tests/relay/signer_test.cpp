#include "relay/signer.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/limits.h"
#include "protocols/aws/aws.h"

namespace squall::relay {
namespace signer_test {
namespace {

using testing::HasSubstr;

class Signing : public testing::Test {
 protected:
  static std::string head_for(const std::string& host, const std::string& fields,
                              const std::string& secret = "secret") {
    return protocols::aws::sign("POST / HTTP/1.1\r\nHost: " + host + "\r\n" + fields + "\r\n", "{}",
                                {"KEY", secret}, "eu-west-1", "sqs", {});
  }
  static std::string signature_in(const std::string& request) {
    return std::string(protocols::parse_request(request).field("authorization"));
  }

  Keyring keyring{plan::Pairs{{"AWS_ACCESS_KEY_ID", "KEY"}, {"AWS_SECRET_ACCESS_KEY", "secret"}}};
  const Url listener{.scheme = "http", .address = {"127.0.0.1", 9000}};
  const std::string upstream = "sqs.test";
  Signer signer{keyring, listener, upstream};
};

TEST_F(Signing, WaitsForTheWholeBodyHoweverItIsFramed) {
  const std::string fields = "Transfer-Encoding: chunked\r\nExpect: 100-continue\r\n";
  EXPECT_EQ(signer.take(head_for("127.0.0.1:9000", fields)), "");
  EXPECT_TRUE(signer.owes_continue());
  EXPECT_EQ(signer.take("1\r\n{\r\n"), "");
  EXPECT_FALSE(signer.owes_continue());
  const auto sent = signer.take("1\r\n}\r\n0\r\n\r\n");
  EXPECT_TRUE(sent.ends_with("\r\n\r\n1\r\n{\r\n1\r\n}\r\n0\r\n\r\n"));
  EXPECT_EQ(signature_in(sent), signature_in(head_for(upstream, fields)));
  signer.on_reply(protocols::parse_reply("HTTP/1.1 403 \r\n\r\n"), upstream);
  EXPECT_FALSE(signer.refusal());
}

TEST_F(Signing, PassesOnWhatAnotherSecretSignedAndExplainsItsRefusal) {
  const auto request = head_for("127.0.0.1:9000", "Content-Length: 2\r\n", "a guess") + "{}";
  EXPECT_EQ(signer.take(request), request);
  signer.on_reply(protocols::parse_reply("HTTP/1.1 403 \r\n\r\n"), upstream);
  EXPECT_THAT(signer.refusal().value_or(protocols::Unseen{}).reason, HasSubstr("squall's secret"));
}

TEST_F(Signing, BlamesNoRefusalOnAHostThatTheUpstreamHasServed) {
  const auto request = head_for("127.0.0.1:9001", "Content-Length: 2\r\n") + "{}";
  EXPECT_EQ(signer.take(request), request);
  signer.on_reply(protocols::parse_reply("HTTP/1.1 200 \r\n\r\n"), upstream);
  Signer next{keyring, listener, upstream};
  next.take(request);
  next.on_reply(protocols::parse_reply("HTTP/1.1 403 \r\n\r\n"), upstream);
  EXPECT_FALSE(next.refusal());
}

TEST_F(Signing, HoldsNoMoreThanItsLimit) {
  const auto head = head_for("127.0.0.1:9000", "Content-Length: 99000000\r\n");
  EXPECT_EQ(signer.take(head + std::string(limits::signed_body_bytes, 'x')).size(), 0U);
  EXPECT_TRUE(signer.take("x").starts_with(head));
  EXPECT_TRUE(signer.is_done());
}

}  // namespace
}  // namespace signer_test
}  // namespace squall::relay
