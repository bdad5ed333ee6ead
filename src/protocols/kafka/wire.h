#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

// Kafka's encodings. The layout of each message is in common/message/*.json of kafka-clients.
namespace squall::protocols::kafka {

enum class Key : std::int16_t {
  produce = 0,
  fetch = 1,
  list_offsets = 2,
  metadata = 3,
  offset_commit = 8,
  offset_fetch = 9,
  find_coordinator = 10,
  join_group = 11,
  heartbeat = 12,
  leave_group = 13,
  sync_group = 14,
  sasl_handshake = 17,
  api_versions = 18,
  sasl_authenticate = 36,
  describe_cluster = 60,
  consumer_group_heartbeat = 68,
  share_fetch = 78,
  share_acknowledge = 79,
};

// The versions of a request that squall reads.
struct Versions {
  Key key;
  int oldest;
  int newest;
  int flexible_from;
};
// Null for a request that it does not read.
const Versions* versions_of(Key key);

// After a mistake, `ok` is false and everything reads as zero or empty.
struct Reader {
  std::string_view rest;
  bool flexible = false;  // lengths are varints, and each structure ends in tagged fields
  bool ok = true;

  std::string_view take(std::int64_t size);
  std::int64_t number(int size);
  int int16() { return static_cast<int>(number(2)); }
  int int32() { return static_cast<int>(number(4)); }
  std::uint64_t unsigned_varint();
  std::int64_t varint();
  // What is null reads as empty.
  std::string_view text() { return take(length(2)); }
  std::string_view bytes() { return take(length(4)); }
  std::int64_t count() { return length(4); }
  // A name, or the 16 bytes of an id.
  std::string_view topic(bool by_id) { return by_id ? take(16) : text(); }
  void skip_tags();
  // Calls `read` for each structure of an array.
  template <class Read>
  void each(const Read& read) {
    for (auto left = count(); left > 0 && ok; --left) {
      read();
      skip_tags();
    }
  }
  // The bytes that `read` takes.
  template <class Read>
  std::string_view span(const Read& read) {
    const auto before = rest;
    read();
    return before.substr(0, before.size() - rest.size());
  }

 private:
  std::int64_t length(int fixed_size);
};

struct Writer {
  bool flexible = false;
  std::string out;

  Writer& raw(std::string_view bytes);
  Writer& number(std::int64_t value, int size);
  Writer& unsigned_varint(std::uint64_t value);
  Writer& varint(std::int64_t value);
  Writer& text(std::string_view text) { return length(std::ssize(text), 2).raw(text); }
  Writer& null_text() { return length(-1, 2); }
  Writer& bytes(std::string_view bytes) { return length(std::ssize(bytes), 4).raw(bytes); }
  Writer& count(std::int64_t count) { return length(count, 4); }
  Writer& topic(std::string_view topic, bool by_id) { return by_id ? raw(topic) : text(topic); }
  Writer& no_tags() { return flexible ? unsigned_varint(0) : *this; }

 private:
  Writer& length(std::int64_t value, int fixed_size);
};

// A message here is all of it, from the four bytes of its size.
struct Header {
  Key key{};
  int version = 0;
  int correlation = 0;

  static Header of(std::string_view request);
  bool is_readable() const;
  bool is_flexible() const;
  Reader request_body(std::string_view message) const;
  Reader reply_body(std::string_view message) const;
  std::string request(std::string_view body) const;
  std::string reply(std::string_view body) const;
};

// A message with some parts replaced. It copies nothing until the first is.
class Edited {
 public:
  explicit Edited(std::string_view message) : rest_(message) {}

  // `part` lies in the message, after its size and after every part before.
  void replace(std::string_view part, std::string_view with);
  bool changed() const { return !out_.empty(); }
  std::string take();

 private:
  std::string_view rest_;
  std::string out_;
};

}  // namespace squall::protocols::kafka
