#include "protocols/http/addresses.h"

#include <gmock/gmock.h>

#include "base/limits.h"
#include "base/text.h"

namespace squall::protocols {
namespace {

const Origins before_api{.client = "http://squall:81", .upstream = "https://api.example.com"};

// The fields as the client gets them, or "same".
std::string for_client(const std::string& fields, const Origins& origins = before_api) {
  const std::string start = "HTTP/1.1 302 Found\r\n";
  const auto bytes = start + fields + "\r\n\r\n";
  const auto reply = parse_reply(bytes);
  const auto changed = reply_has_addresses(reply) ? reply_for_client(reply, origins) : std::nullopt;
  return changed ? std::string(trim(changed->substr(start.size()))) : "same";
}

TEST(Addresses, MovesEachFormOfTheUpstreamsOwnUrl) {
  for (const auto& [url, moved] :
       {std::pair("https://api.example.com/a/?b=https://api.example.com#c",
                  "http://squall:81/a/?b=https://api.example.com#c"),
        std::pair("HTTPS://API.example.com:443", "http://squall:81"),
        std::pair("//api.example.com?a b", "http://squall:81?a b"),
        std::pair("https://ann:pw@api.example.com/", "http://ann:pw@squall:81/")})
    EXPECT_EQ(for_client(std::string("Location: ") + url), std::string("Location: ") + moved);
  EXPECT_EQ(for_client("location: http://127.0.0.1:9/a", {"http://s", "http://localhost:9"}),
            "location: http://s/a");
}

TEST(Addresses, LeavesOtherUrls) {
  for (const std::string url :
       {"/a", "", "a//api.example.com", "/to?https://api.example.com", "http://api.example.com/",
        "https://api.example.com:8443/", "https://api.example.com.other.test/",
        "https://api.example.com@other.test/", "https://example.com/"})
    EXPECT_EQ(for_client("Location: " + url), "same") << url;
  EXPECT_EQ(for_client("X-Self: https://api.example.com/"), "same");
}

TEST(Addresses, FindsUrlsInLinkAndRefresh) {
  EXPECT_EQ(for_client("Link: <https://api.example.com/2>; rel=next, <https://other.test/>, "
                       "<https://api.example.com/9,9>\r\nA: b\r\n"
                       "Refresh: 5; URL='https://api.example.com/r'\r\n"
                       "Refresh: 0,https://api.example.com\r\nRefresh: 5\r\n"
                       "Content-Location: https://api.example.com/c"),
            "Link: <http://squall:81/2>; rel=next, <https://other.test/>, "
            "<http://squall:81/9,9>\r\nA: b\r\n"
            "Refresh: 5; URL='http://squall:81/r'\r\n"
            "Refresh: 0,http://squall:81\r\nRefresh: 5\r\n"
            "Content-Location: http://squall:81/c");
}

TEST(Addresses, DropsOnlyWhatWouldLoseACookie) {
  EXPECT_EQ(
      for_client("Set-Cookie: a=1; domain=.Example.com; Path=/v1; Secure; SameSite=None; HttpOnly"),
      "Set-Cookie: a=1; Path=/v1; HttpOnly");
  EXPECT_EQ(for_client("Set-Cookie: __Host-a=1; Secure; Path=/"),
            "Set-Cookie: __Host-a=1; Path=/; Secure\r\nSet-Cookie: __Host-a=1; Path=/");
  for (const std::string cookie :
       {"a=1; Domain=ample.com", "domain=example.com; SameSite=Lax", "secure", ""})
    EXPECT_EQ(for_client("Set-Cookie: " + cookie), "same") << cookie;
  EXPECT_EQ(for_client("Set-Cookie: a=1; Domain=example.com; Secure",
                       {"https://squall.example.com", "https://api.example.com"}),
            "same");
  EXPECT_EQ(for_client("Set-Cookie: a=1; Secure", {"http://squall", "http://api"}), "same");
}

TEST(Addresses, GiveTheUserOfAnAgentTheSchemeThatTheyCalled) {
  const Origins entry{"https://help.test", "http://127.0.0.1:9", true};
  for (const std::string origin : {"http://help.test", "http://127.0.0.1:9"})
    EXPECT_EQ(for_client("Location: " + origin + "/a", entry), "Location: https://help.test/a");
  EXPECT_EQ(for_client("Location: https://help.test/a", {"http://help.test", entry.upstream, true}),
            "same");
  EXPECT_EQ(for_client("Set-Cookie: a=1; Domain=127.0.0.1; Secure", entry), "same");
}

TEST(Addresses, GiveTheUpstreamItsOwnOriginButNotAnotherSites) {
  const auto request = parse_request(
      "GET / HTTP/1.1\r\nOrigin: http://other.test\r\nReferer: http://squall:81/a\r\n\r\n");
  EXPECT_TRUE(request_has_addresses(request));
  EXPECT_EQ(
      request_for_upstream(request, before_api),
      "GET / HTTP/1.1\r\nOrigin: http://other.test\r\nReferer: https://api.example.com/a\r\n\r\n");
}

// The upstream's Host can make a head longer than the one that was read.
TEST(Addresses, StayInAHeadThatHasOutgrownItsLimit) {
  const auto bytes = "GET / HTTP/1.1\r\nOrigin: http://squall:81\r\nA: " +
                     std::string(limits::http_head_bytes, 'a') + "\r\n\r\n";
  EXPECT_FALSE(request_for_upstream(parse_request(bytes), before_api));
}

TEST(Addresses, AreFoundInAnyText) {
  EXPECT_THAT(
      linked_addresses(
          R"({"a":"http:\/\/one:81\/x","b":"See https://u:p@two. Or http://[::1]:9?q",)"
          R"("c":"{\"d\":\"http:\\/\\/three\"}","e":"http://one:81","f":"http:/x httpd http://)"),
      testing::ElementsAre(Address{"one", 81}, Address{"two", 443}, Address{"::1", 9},
                           Address{"three", 80}, Address{"one", 81}));
}

}  // namespace
}  // namespace squall::protocols
