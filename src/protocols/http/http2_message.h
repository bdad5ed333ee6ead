#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocols/http/body.h"
#include "protocols/http/head.h"

// One message of HTTP/2 as HTTP/1.1, and back (RFC 9113, section 8). Frames are nghttp2's job, and
// so is refusing a field with a forbidden name or character.
namespace squall::protocols {

struct Http2Field {
  std::string name;
  std::string value;
  bool operator==(const Http2Field&) const = default;
};
using Http2Fields = std::vector<Http2Field>;

// Heads with a status of 1xx before one reply. No window holds them back.
inline constexpr int interim_replies = 100;

// Of the first field of that name; empty if there is none.
std::string_view value_of(const Http2Fields& fields, std::string_view name);

// Each method returns the next bytes of the HTTP/1.1 message. That is never whole before `end`, so
// a stream that is reset at the last moment is not taken for a finished one.
class Http1Writer {
 public:
  // `ended`: nothing follows the head.
  std::string request(const Http2Fields& fields, bool ended);
  std::string reply(const Http2Fields& fields, bool to_head_request);
  // Both give nothing for a body that belies its Content-Length.
  std::optional<std::string> content(std::string_view bytes);
  // Only a chunked message has room for the trailers.
  std::optional<std::string> end(const Http2Fields& trailers);

  // An interim reply is not the head.
  bool has_head() const { return has_head_; }
  bool is_chunked() const { return chunked_; }

 private:
  std::string finish_head(std::string head, const Http2Fields& fields, bool bodiless);
  std::string without_last_byte(std::string bytes);

  std::uint64_t left_ = 0;
  std::string last_byte_;
  bool chunked_ = false;
  bool has_head_ = false;
};

// Takes an HTTP/1.1 message apart as it comes. Its user empties `heads` and `content`.
class Http1Reader {
 public:
  static Http1Reader of_request(std::string_view scheme);
  static Http1Reader of_reply(bool to_head_request);

  void read(std::string_view bytes);
  // The connection was closed, which is how some replies end.
  void closed();

  // Whether the last head has come, and not only interim ones.
  bool has_head() const { return has_head_; }
  bool done() const { return has_head_ && body_.done(); }
  bool malformed() const { return malformed_ || body_.malformed(); }

  std::vector<Http2Fields> heads;
  std::string content;
  Http2Fields trailers;

 private:
  void read_head(std::string_view& bytes);
  void read_chunks(std::string_view bytes);

  HeadReader head_reader_;
  BodyFramer body_;
  std::string scheme_;   // empty for a reply
  std::string framing_;  // what has come since the last content
  int interim_ = 0;
  bool to_head_request_ = false;
  bool chunked_ = false;
  bool has_head_ = false;
  bool malformed_ = false;
};

}  // namespace squall::protocols
