#include "init/calls.h"

#include <gmock/gmock.h>

#include "base/words.h"
#include "process/sockets.h"
#include "protocols/http/call.h"

namespace squall::init {
namespace {

std::string_view looks_like(const std::string& line, const std::string& body,
                            const std::string& fields = "") {
  const auto bytes = line + " HTTP/1.1\r\nHost: a\r\n" + fields + "\r\n";
  const auto head = protocols::parse_request(bytes);
  const auto request =
      protocols::describe_request(head, "", body, *protocols::Protocol::named("mcp"));
  return call_of(*parse_url("http://a.test"), request, &head).protocol->name;
}

TEST(CallOf, TellsEachProtocolFromItsLookalike) {
  const std::string model = R"({"model": "m"})";
  EXPECT_EQ(looks_like("POST /v1/chat/completions", model), "openai");
  EXPECT_EQ(looks_like("POST /v1/responses", model), "openai");
  EXPECT_EQ(looks_like("POST /v1/responses", R"({"rating": 5})"), "http");
  EXPECT_EQ(looks_like("POST /v1/messages", model, "anthropic-version: 1\r\n"), "anthropic");
  EXPECT_EQ(looks_like("POST /v1/messages", R"({"text": "hi"})"), "http");
  EXPECT_EQ(looks_like("POST /v1beta/models/m:streamGenerateContent?alt=sse", "{}"), "gemini");
  EXPECT_EQ(looks_like("POST /x", R"({"jsonrpc": "2.0", "id": 1, "method": "initialize"})"), "mcp");
  EXPECT_EQ(looks_like("POST /x", R"({"jsonrpc": "2.0", "id": 1, "method": "call"})"), "http");
  EXPECT_EQ(looks_like("POST /token", "grant_type=client_credentials"), "oauth");
  EXPECT_EQ(looks_like("POST /token", "name=x"), "http");
}

TEST(ParseSockets, ReadsBothFamilies) {
  const auto sockets = process::parse_sockets(
      "  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt uid t inode\n"
      "   0: 0100007F:1F90 00000000:0000 0A 0:0 00:0 0 0 0 77 1\n"
      "   1: 00000000000000000000000001000000:9C40 0000000000000000FFFF00000200007F:1538 01 0:0 "
      "00:0 0 0 0 78 1\n");
  ASSERT_EQ(sockets.size(), 2U);
  EXPECT_EQ(sockets[0].local.text(), "127.0.0.1:8080");
  EXPECT_TRUE(sockets[0].listens);
  EXPECT_EQ(sockets[1].local.text(), "[::1]:40000");
  EXPECT_EQ(sockets[1].peer.text(), "127.0.0.2:5432");
  EXPECT_FALSE(sockets[1].listens);
}

}  // namespace
}  // namespace squall::init
