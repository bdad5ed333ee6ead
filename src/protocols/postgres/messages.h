#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "base/limits.h"
#include "protocols/database_error.h"

// Version 3 of PostgreSQL's protocol. A message is a type byte, a length that counts itself, and a
// body. The packets that open a connection have no type byte.
namespace squall::protocols::postgres {

inline constexpr std::size_t head_bytes = 5;
inline constexpr std::string_view client_types = "BEDSQPCHXpdcfF";
inline constexpr std::string_view server_types = "DCZT12EnNtsSI3RKAGHWdcVv";

// Takes a body apart. Past the end, it gives zeros and empty texts.
struct Reader {
  std::string_view rest;

  std::string_view take(std::size_t size) {
    const auto taken = rest.substr(0, size);
    rest.remove_prefix(taken.size());
    return taken;
  }
  std::uint64_t number(std::size_t bytes) {
    std::uint64_t value = 0;
    for (const char byte : take(bytes)) value = value << 8U | static_cast<unsigned char>(byte);
    return value;
  }
  // Up to a zero byte, which is dropped.
  std::string_view text() {
    const auto taken = take(rest.find('\0'));
    take(1);
    return taken;
  }
  // A value after its length. NULL, whose length is -1, reads as empty.
  std::string_view value() {
    const auto size = number(4);
    return take(size == 0xffff'ffff ? 0 : size);
  }
};

inline Reader body_of(std::string_view message) { return {message.substr(head_bytes)}; }

std::string big_endian(std::uint64_t value, std::size_t bytes);
std::string message(char type, std::string_view body);
// A message whose body is one text.
std::string text_message(char type, std::string_view text);

struct ServerError {
  std::string_view code;  // SQLSTATE
  std::string_view text;
  bool fatal = false;  // the server closes the connection after it

  static ServerError read(std::string_view message);
  // What the real server says, to a login or to a statement.
  static ServerError of(DatabaseError error, bool at_login);
  std::string bytes() const;
  // Whether it tells of the server's health, and not of the statement.
  bool is_outage() const;
};

// Finds the messages in one direction of a connection. One that comes in one piece is not copied.
class Framer {
 public:
  explicit Framer(std::string_view types) : types_(types) {}

  // Gives each message's start to `on_message`, and what follows of it to `on_rest`. Of a message
  // that comes in pieces the start is its head alone, unless `reads` wants that type: then it is
  // all of it, up to a limit. Returns the bytes from the first that begins no message.
  template <class Reads, class OnMessage, class OnRest>
  std::string feed(std::string_view bytes, Reads reads, OnMessage on_message, OnRest on_rest) {
    for (Reader input{bytes}; !input.rest.empty();) {
      if (malformed_) return std::string(input.rest);
      if (rest_ > 0) {
        const auto piece = input.take(rest_);
        rest_ -= piece.size();
        on_rest(piece);
      } else if (const auto size = start_.empty() ? size_of(input.rest) : 0;
                 size != 0 && size <= input.rest.size()) {
        on_message(input.take(size));
      } else if (collect(input, reads(start_.empty() ? input.rest[0] : start_[0]))) {
        on_message(std::string_view(std::exchange(start_, {})));
      } else if (malformed_) {
        return std::exchange(start_, {}).append(input.rest);
      }
    }
    return {};
  }

  bool between_messages() const { return start_.empty() && rest_ == 0; }
  bool malformed() const { return malformed_; }
  // Gives up on the connection, and returns what has come of a message that was not yet reported.
  std::string abandon() {
    malformed_ = true;
    return std::exchange(start_, {});
  }

 private:
  // With its type byte. 0 unless the bytes begin with a valid head.
  std::size_t size_of(std::string_view bytes) const {
    if (bytes.size() < head_bytes || std::ranges::find(types_, bytes[0]) == types_.end()) return 0;
    const auto length = Reader{bytes.substr(1)}.number(4);
    return length >= 4 && length <= 0x7fff'ffff ? length + 1 : 0;
  }
  // Returns whether the message's start is now complete.
  bool collect(Reader& input, bool whole);

  std::string_view types_;
  std::string start_;
  std::size_t rest_ = 0;
  bool malformed_ = false;
};

}  // namespace squall::protocols::postgres
