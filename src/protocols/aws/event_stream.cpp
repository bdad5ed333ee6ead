#include <fmt/core.h>
#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <cstdint>
#include <map>
#include <optional>

#include "base/base64.h"
#include "base/limits.h"
#include "base/text.h"
#include "protocols/http/binary_events.h"
#include "protocols/http/sse.h"
#include "protocols/json.h"

// A frame is its total length, its headers' length and a CRC-32 of those two; then the headers, the
// payload, and a CRC-32 of all that came before. Numbers are big-endian.
namespace squall::protocols {
namespace event_stream {
namespace {

constexpr std::size_t number_bytes = 4;
constexpr std::size_t bytes_type = 6;
constexpr std::size_t string_type = 7;

using Headers = std::map<std::string_view, std::string_view>;

std::size_t number_in(std::string_view bytes) {
  std::size_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<std::uint8_t>(byte);
  return number;
}

std::string big_endian(std::size_t number, std::size_t width) {
  std::string bytes;
  while (width-- > 0) bytes += static_cast<char>(number >> (8 * width));
  return bytes;
}

std::string checksum(std::string_view bytes) {
  return big_endian(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()),
                    number_bytes);
}

bool ends_with_checksum(std::string_view bytes) {
  return bytes.ends_with(checksum(bytes.substr(0, bytes.size() - number_bytes)));
}

std::optional<Headers> read_headers(std::string_view bytes) {
  // By type: true, false, four integers, bytes and a string (which give their length), time, UUID.
  constexpr std::array<std::size_t, 10> widths{0, 0, 1, 2, 4, 8, 0, 0, 8, 16};
  bool short_of_bytes = false;
  const auto take = [&](std::size_t count) {
    short_of_bytes = short_of_bytes || count > bytes.size();
    const auto taken = bytes.substr(0, count);
    bytes.remove_prefix(taken.size());
    return taken;
  };
  Headers headers;
  while (!bytes.empty()) {
    const auto name = take(number_in(take(1)));
    const auto type = number_in(take(1));
    if (type >= widths.size()) return std::nullopt;
    const auto value =
        take(type == bytes_type || type == string_type ? number_in(take(2)) : widths[type]);
    if (short_of_bytes) return std::nullopt;
    if (name == ":event-type" || name == ":exception-type" || name == ":message-type")
      headers[name] = value;
  }
  return headers;
}

std::optional<std::string> as_text(std::string_view frame) {
  if (!ends_with_checksum(frame)) return std::nullopt;
  const auto header_bytes = number_in(frame.substr(number_bytes, number_bytes));
  frame.remove_prefix(frame_prelude_bytes);
  frame.remove_suffix(number_bytes);
  auto headers = read_headers(frame.substr(0, header_bytes));
  if (!headers) return std::nullopt;
  const auto kind = (*headers)[":message-type"];
  const auto type = kind == "event"       ? (*headers)[":event-type"]
                    : kind == "exception" ? (*headers)[":exception-type"]
                                          : "error";
  if (contains(type, "\n")) return std::nullopt;
  if (type == "ping") return ": ping\n\n";
  std::string data(frame.substr(header_bytes));
  if (const auto chunk = type == "chunk" ? parsed(data) : nullptr; at(chunk, "/bytes").is_string())
    data = from_base64(text_at(chunk, "/bytes"));
  return fmt::format("event: {}\ndata: {}\n\n", type, replace_all(data, "\n", "\ndata: "));
}

std::string header(std::string_view name, std::string_view value) {
  value = first_bytes(value, limits::name_bytes);
  return fmt::format("{}{}{}{}{}", big_endian(name.size(), 1), name, big_endian(string_type, 1),
                     big_endian(value.size(), 2), value);
}

std::string_view type_of(std::string_view event) {
  constexpr std::string_view field = "event:";
  if (!event.starts_with(field)) return "";
  return trim(event.substr(field.size(), event.find('\n') - field.size()));
}

std::string as_frame(std::string_view event) {
  auto type = type_of(event);
  auto payload = whole_event_data(event);
  if (type.empty()) type = "ping";
  if (type == "ping") payload = "{}";
  if (type == "chunk") payload = bj::serialize(bj::object{{"bytes", to_base64(payload)}});
  if (type == "error") {
    type = "internalServerException";
    payload = R"({"message":"The system encountered an unexpected error during processing."})";
  }
  const bool fails = is_exception_event(event);
  const auto headers = header(fails ? ":exception-type" : ":event-type", type) +
                       header(":content-type", "application/json") +
                       header(":message-type", fails ? "exception" : "event");
  const auto length = frame_prelude_bytes + headers.size() + payload.size() + number_bytes;
  auto frame = big_endian(length, number_bytes) + big_endian(headers.size(), number_bytes);
  frame += checksum(frame) + headers + payload;
  return frame + checksum(frame);
}

}  // namespace
}  // namespace event_stream

bool has_binary_events(const Head& reply) {
  return contains_nocase(reply.field("content-type"), binary_events_type);
}

std::size_t frame_length(std::string_view prelude) {
  using event_stream::number_bytes;
  if (prelude.size() != frame_prelude_bytes || !event_stream::ends_with_checksum(prelude)) return 0;
  const auto length = event_stream::number_in(prelude.substr(0, number_bytes));
  const auto headers = event_stream::number_in(prelude.substr(number_bytes, number_bytes));
  const bool fits =
      length < limits::event_frame_bytes && frame_prelude_bytes + headers + number_bytes <= length;
  return fits ? length : 0;
}

EventText frames_as_text(std::string_view frames) {
  EventText events;
  while (frames.size() >= frame_prelude_bytes) {
    const auto length = frame_length(frames.substr(0, frame_prelude_bytes));
    if (length > frames.size()) break;
    const auto event = length == 0 ? std::nullopt : event_stream::as_text(frames.substr(0, length));
    events.malformed = !event;
    if (!event) break;
    events.text += *event;
    frames.remove_prefix(length);
  }
  return events;
}

std::string text_as_frames(std::string_view text) {
  std::string frames;
  for (const auto& event : EventSplitter().feed(text)) frames += event_stream::as_frame(event);
  return frames;
}

bool is_exception_event(std::string_view event) {
  const auto type = event_stream::type_of(event);
  return type == "error" || type.ends_with("Exception");
}

}  // namespace squall::protocols
