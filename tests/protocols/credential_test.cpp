#include "protocols/http/credential.h"

#include <gmock/gmock.h>

#include "base/text.h"

namespace squall::protocols {
namespace {

std::string head_with(const std::string& fields, const std::string& target = "/") {
  return "GET " + target + " HTTP/1.1\r\nHost: h\r\n" + fields + "\r\n\r\n";
}

Request credential_in(const std::string& head) {
  Request request;
  find_credential(parse_request(head), request);
  return request;
}

std::string aws_signed(const std::string& key, const std::string& session,
                       const std::string& moment) {
  return head_with("Authorization: AWS4-HMAC-SHA256 Credential=" + key + "/" + moment +
                   "/eu-west-1/sqs/aws4_request, SignedHeaders=host, Signature=ab" + moment +
                   "\r\nX-Amz-Security-Token: " + session);
}

TEST(Credential, OfASignedRequestIsItsKeyAndSession) {
  const auto usual = credential_in(aws_signed("ASIAONE", "session", "20260101")).credential;
  EXPECT_EQ(credential_in(aws_signed("ASIAONE", "session", "20260102")).credential, usual);
  EXPECT_NE(credential_in(aws_signed("ASIATWO", "session", "20260101")).credential, usual);
  EXPECT_NE(credential_in(aws_signed("ASIAONE", "another", "20260101")).credential, usual);
}

TEST(Credential, LeavesOutTheSignatureInOtherSchemesToo) {
  for (const auto& head :
       {head_with("Accept: */*", "/o?X-Amz-Credential=KEY%2F20260101%2Fs3&X-Amz-Signature=f00"),
        head_with(
            R"(Authorization: OAuth oauth_nonce="1", oauth_token="KEY", oauth_signature="f")"),
        head_with("Authorization: SharedKey KEY:c2ln"),
        head_with("X-Api-Key: KEY\r\nX-Signature: f00")})
    EXPECT_EQ(credential_in(head).credential, "KEY") << head;
}

TEST(Credential, IsSpoiledInPlaceAndKeepsItsForm) {
  EXPECT_EQ(spoiled("xoxb-12-af9Z_z9=="), "xoxb-12-ba1U_u1==");
  for (const auto& head :
       {head_with("Authorization: Bearer TOKEN"), head_with("X-Api-Key: TOKEN"),
        head_with("Cookie: sid=TOKEN"), head_with("Accept: */*", "/a?x=1&access_token=TOKEN")})
    EXPECT_EQ(with_spoiled_tokens(parse_request(head)), replace_all(head, "TOKEN", "UPLFO"));
}

TEST(Credential, IsNeverSpoiledIfItIsAPassword) {
  for (const auto& head :
       {head_with("Authorization: Basic YW5uOmh1bnRlcjI="), head_with("X-Password: hunter2"),
        head_with(R"(Authorization: Digest username="ann", response="f00")"),
        head_with("Authorization: NTLM TlRMTVNT"),
        head_with("Accept: */*", "/?user=ann&pass=hunter2&client_secret=s3cret")}) {
    EXPECT_NE(credential_in(head).credential, "") << head;
    EXPECT_THAT(credential_in(head).tokens, testing::IsEmpty()) << head;
    EXPECT_EQ(with_spoiled_tokens(parse_request(head)), head);
  }
}

}  // namespace
}  // namespace squall::protocols
