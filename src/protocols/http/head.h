#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace squall::protocols {

enum class Framing : std::uint8_t { none, length, chunked, until_close };

struct Field {
  std::string_view name;
  std::string_view value;
};

// A request's or reply's start line and fields. The views point into the bytes that were read, or
// into `storage` where the head came in pieces.
struct Head {
  std::string_view raw;
  std::string_view method;
  std::string_view target;
  int status = 0;
  bool http10 = false;
  std::vector<Field> fields;
  Framing framing = Framing::none;
  std::uint64_t length = 0;
  bool keep_alive = false;
  bool upgrade = false;
  std::string storage;

  // The first field of that name, whatever its letter case; empty if there is none.
  std::string_view field(std::string_view name) const;
};

// Finds a head in a stream of bytes. A request that two servers might frame differently is refused,
// and such a reply is repaired where it can be.
class HeadReader {
 public:
  enum class State { more, done, malformed, too_large };

  // Both take what they use off the front of `input`.
  State read_request(std::string_view& input, Head& head);
  State read_reply(std::string_view& input, Head& head, bool to_head_request);

  bool started() const { return !pieces_.empty(); }
  void reset() { std::string().swap(pieces_); }

 private:
  template <bool is_request>
  State read(std::string_view& input, Head& head);

  std::string pieces_;
};

// Of bytes that are known to begin with a whole head.
Head parse_request(std::string_view bytes);
Head parse_reply(std::string_view bytes);

// Whether HTTP defines the method to change nothing.
bool is_safe_method(std::string_view method);
// Whether sending it twice does no more than sending it once (RFC 9110, section 9.2.2).
bool is_idempotent(const Head& request);
// NTLM and Negotiate sign in the connection, and so every later request on it.
bool signs_in_connection(const Head& request);

// Appends the request as it goes to the upstream: with that Host, and no hop-by-hop field.
void write_forwarded(const Head& request, std::string_view host, std::string& out);

// The reply's head with `Connection: close`.
std::string closing_head(const Head& reply);

// The reply's head for a stream of events that ends when the connection does.
std::string head_for_events(const Head& reply);

// A head's bytes without those fields and the blank line.
std::string head_without(const Head& head, std::initializer_list<std::string_view> names);

// The reply's head for a new, uncompressed body, but for the length and the blank line.
std::string head_for_new_body(const Head& reply);

}  // namespace squall::protocols
