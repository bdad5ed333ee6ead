#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

// AMQP 0-9-1, as RabbitMQ speaks it.
namespace squall::protocols::amqp {

inline constexpr std::string_view greeting{"AMQP\0\0\x09\x01", 8};

// A class's id and a method's, as they stand at the start of a method frame.
enum class Method : std::uint32_t {
  none = 0,
  start = 10 << 16 | 10,
  start_ok = 10 << 16 | 11,
  tune = 10 << 16 | 30,
  tune_ok = 10 << 16 | 31,
  open = 10 << 16 | 40,
  open_ok = 10 << 16 | 41,
  close = 10 << 16 | 50,
  close_ok = 10 << 16 | 51,
  channel_open = 20 << 16 | 10,
  channel_close = 20 << 16 | 40,
  channel_close_ok = 20 << 16 | 41,
  queue_declare = 50 << 16 | 10,
  queue_declare_ok = 50 << 16 | 11,
  queue_bind = 50 << 16 | 20,
  qos = 60 << 16 | 10,
  consume = 60 << 16 | 20,
  consume_ok = 60 << 16 | 21,
  cancel = 60 << 16 | 30,
  cancel_ok = 60 << 16 | 31,
  publish = 60 << 16 | 40,
  returned = 60 << 16 | 50,
  deliver = 60 << 16 | 60,
  get = 60 << 16 | 70,
  get_ok = 60 << 16 | 71,
  get_empty = 60 << 16 | 72,
  ack = 60 << 16 | 80,
  reject = 60 << 16 | 90,
  recover_async = 60 << 16 | 100,
  recover = 60 << 16 | 110,
  nack = 60 << 16 | 120,
  confirm_select = 85 << 16 | 10,
  tx_select = 90 << 16 | 10,
  commit_ok = 90 << 16 | 21,
  rollback_ok = 90 << 16 | 31
};

// Takes a method's arguments in order. Past the end it gives zeros and empty text.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : bytes_(bytes) {}

  std::uint64_t number(std::size_t size);
  std::string short_text() { return std::string(take(number(1))); }
  // The entries of a field table whose values are text or whole numbers, as text.
  std::map<std::string, std::string> table();

 private:
  std::string_view take(std::uint64_t size);

  std::string_view bytes_;
};

class Writer {
 public:
  Writer& number(std::uint64_t value, std::size_t size);
  Writer& short_text(std::string_view text);
  // Also a field table, given its entries' bytes.
  Writer& long_text(std::string_view text);

  std::string bytes;
};

struct Frame {
  enum class Type : std::uint8_t { method = 1, header = 2, body = 3, heartbeat = 8 };
  Type type = Type::method;
  std::uint16_t channel = 0;
  std::string_view payload;
  std::string_view bytes;

  Method method() const;
  Reader arguments() const;
};

// Cuts a connection's bytes into frames.
class Framer {
 public:
  // A client's bytes begin with the greeting, which comes out as a frame with no type.
  explicit Framer(bool greets) : greets_(greets) {}

  // Takes bytes off the front of `input`. The frame is good until the next call, and while the
  // input is.
  std::optional<Frame> take(std::string_view& input);

  // Once malformed, nothing more is taken. rest() gives the bytes that are in no whole frame.
  bool malformed() const { return malformed_; }
  std::string rest();

 private:
  std::size_t wanted(std::string_view start);

  std::string held_;
  bool given_ = false;  // `held_` is the last frame
  bool greets_;
  bool malformed_ = false;
};

// The header frame and body frames that follow a publish, a delivery or a return.
struct Content {
  std::optional<std::uint64_t> left;  // of the body, once the header has come
  std::string properties;             // with their flags
  std::string body;

  // Keeps at most `most` bytes of the body.
  void add(const Frame& frame, std::size_t most);
  bool whole() const { return left == 0; }
  std::map<std::string, std::string> headers() const;
  // The message's own time to live, in milliseconds; empty if it has none.
  std::string expiration() const;
};

std::string method_frame(std::uint16_t channel, Method method, const Writer& arguments = {});
std::string content_frames(std::uint16_t channel, std::string_view properties,
                           std::string_view body);
// A basic.ack or basic.nack.
std::string settle_frame(std::uint16_t channel, Method method, std::uint64_t tag,
                         bool multiple = false);
// The connection.close with which a client says goodbye.
std::string goodbye_frame();

}  // namespace squall::protocols::amqp
