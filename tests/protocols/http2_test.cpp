#include <gmock/gmock.h>

#include "protocols/http/http2_message.h"
#include "protocols/pieces.h"

namespace squall::protocols {
namespace {

const Http2Fields post2{
    {":method", "POST"}, {":scheme", "http"}, {":authority", "a"}, {":path", "/b?c"}};

Http2Fields plus(Http2Fields fields, const Http2Fields& more) {
  fields.insert(fields.end(), more.begin(), more.end());
  return fields;
}

Http1Reader reply_from(std::string_view bytes, bool to_head_request = false) {
  auto reader = Http1Reader::of_reply(to_head_request);
  reader.read(bytes);
  return reader;
}

TEST(Http1Writer, JoinsCookiesAndKeepsOneHost) {
  Http1Writer writer;
  const auto head = writer.request(
      plus(post2, {{"cookie", "a=1"}, {"host", "other"}, {"x", "y"}, {"cookie", "b=2"}}), true);
  EXPECT_EQ(head + *writer.end({}),
            "POST /b?c HTTP/1.1\r\nhost: a\r\nx: y\r\ncookie: a=1; b=2\r\n\r\n");
}

TEST(Http1Writer, LeavesAMessageUnfinishedUntilItsStreamEnds) {
  for (const auto& [more, body] : std::vector<std::pair<Http2Fields, std::string>>{
           {{}, "abc"}, {{{"content-length", "3"}}, "abc"}, {{{"content-length", "0"}}, ""}}) {
    Http1Writer writer;
    auto reader = Http1Reader::of_request("http");
    reader.read(writer.request(plus(post2, more), false));
    reader.read(*writer.content(body));
    reader.read(*writer.content(""));
    EXPECT_FALSE(reader.done());
    reader.read(*writer.end({}));
    EXPECT_TRUE(reader.done());
    EXPECT_THAT(reader.heads, testing::ElementsAre(plus(post2, more)));
    EXPECT_EQ(reader.content, body);
  }
}

TEST(Http1Writer, RefusesABodyThatBeliesItsLength) {
  Http1Writer writer;
  writer.request(plus(post2, {{"content-length", "3"}}), false);
  EXPECT_FALSE(writer.content("abcd"));
  EXPECT_EQ(writer.content("ab"), "ab");
  EXPECT_FALSE(writer.end({}));
}

TEST(Http1Writer, LetsNoTrailerReframeTheMessage) {
  Http1Writer writer;
  writer.request(post2, false);
  EXPECT_EQ(writer.end({{"content-length", "9"}, {"host", "b"}, {"digest", "d"}}),
            "0\r\ndigest: d\r\n\r\n");
}

TEST(Http1Writer, GivesNoBodyToAReplyThatCannotHaveOne) {
  for (const auto& [status, to_head] : {std::pair{"200", true}, {"204", false}, {"304", false}}) {
    Http1Writer writer;
    EXPECT_EQ(writer.reply({{":status", "103"}}, to_head), "HTTP/1.1 103 \r\n\r\n");
    EXPECT_FALSE(writer.has_head());
    const auto head = writer.reply({{":status", status}}, to_head);
    EXPECT_FALSE(writer.content("a"));
    EXPECT_EQ(head + *writer.end({}), std::string("HTTP/1.1 ") + status + " \r\n\r\n");
  }
}

TEST(Http1Reader, FindsHeadsContentAndTrailersHoweverTheBytesCome) {
  const std::string bytes =
      "HTTP/1.1 100 Continue\r\n\r\n"
      "HTTP/1.1 200 OK\r\nConnection: X-Hop\r\nX-Hop: 1\r\nKeep-Alive: timeout=5\r\nX-A: b\r\n"
      "Transfer-Encoding: chunked\r\n\r\n"
      "b;a=\"b:c\"\r\n0\r\nno: 1\r\n\n\r\n0;d=\":\"\r\nGrpc-Status: 0\r\nContent-Length: 1\r\n\r\n";
  for (const auto& pieces : splits_of(bytes)) {
    auto reader = Http1Reader::of_reply(false);
    for (const auto& piece : pieces) reader.read(piece);
    ASSERT_TRUE(reader.done());
    EXPECT_THAT(reader.heads, testing::ElementsAre(Http2Fields{{":status", "100"}},
                                                   Http2Fields{{":status", "200"}, {"x-a", "b"}}));
    EXPECT_EQ(reader.content, "0\r\nno: 1\r\n\n");
    EXPECT_EQ(reader.trailers, (Http2Fields{{"grpc-status", "0"}}));
  }
}

TEST(Http1Reader, DropsLengthsThatHttp2Refuses) {
  EXPECT_EQ(reply_from("HTTP/1.1 204 \r\nContent-Length: 4\r\n\r\n").heads.at(0),
            (Http2Fields{{":status", "204"}}));
  EXPECT_EQ(
      reply_from("HTTP/1.1 200 \r\nContent-Length: 4\r\nContent-Length: 4\r\n\r\n").heads.at(0),
      (Http2Fields{{":status", "200"}, {"content-length", "4"}}));
}

TEST(Http1Reader, TakesACloseForTheEndOnlyWhereNothingElseMarksIt) {
  for (const auto& [bytes, done] : {std::pair{"HTTP/1.1 200 \r\n\r\nab", true},
                                    {"HTTP/1.1 200 \r\nContent-Length: 3\r\n\r\nab", false},
                                    {"HTTP/1.1 200 \r\n", false}}) {
    auto reader = reply_from(bytes);
    EXPECT_FALSE(reader.done());
    reader.closed();
    EXPECT_EQ(reader.done(), done) << bytes;
  }
  EXPECT_TRUE(reply_from("HTTP/1.1 200 \r\nContent-Length: 3\r\n\r\n", true).done());
}

TEST(Http1Reader, RefusesEndlessInterimRepliesAndAnUpgrade) {
  auto reader = Http1Reader::of_reply(false);
  for (int i = 0; i < interim_replies; ++i) reader.read("HTTP/1.1 102 \r\n\r\n");
  EXPECT_FALSE(reader.malformed());
  reader.read("HTTP/1.1 102 \r\n\r\n");
  EXPECT_TRUE(reader.malformed());
  EXPECT_TRUE(reply_from("HTTP/1.1 101 \r\n\r\n").malformed());
}

}  // namespace
}  // namespace squall::protocols
