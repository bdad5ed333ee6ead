#include "protocols/amqp/frames.h"

#include <algorithm>
#include <utility>

#include "base/limits.h"
#include "base/text.h"

namespace squall::protocols::amqp {
namespace {

constexpr std::size_t frame_head = 7;
constexpr char frame_end = '\xCE';
constexpr std::uint64_t basic_class = 60;
// Every peer must accept frames of 4096 bytes, whatever it has negotiated.
constexpr std::size_t safe_payload = 4096 - frame_head - 1;

std::string framed(Frame::Type type, std::uint16_t channel, std::string_view payload) {
  return Writer()
             .number(static_cast<std::uint8_t>(type), 1)
             .number(channel, 2)
             .long_text(payload)
             .bytes +
         frame_end;
}

// RabbitMQ's field types, which differ from the specification's.
std::optional<std::size_t> fixed_size(std::string_view type) {
  if (type == "V") return 0;
  if (contains("tbB", type)) return 1;
  if (contains("suU", type)) return 2;
  if (contains("Iif", type)) return 4;
  if (type == "D") return 5;
  if (contains("lLdT", type)) return 8;
  return std::nullopt;
}

}  // namespace

std::string_view Reader::take(std::uint64_t size) {
  const auto taken = bytes_.substr(0, size);
  bytes_.remove_prefix(taken.size());
  return taken;
}

std::uint64_t Reader::number(std::size_t size) {
  std::uint64_t value = 0;
  for (const char byte : take(size)) value = value << 8 | static_cast<unsigned char>(byte);
  return value;
}

std::map<std::string, std::string> Reader::table() {
  std::map<std::string, std::string> texts;
  for (Reader entries(take(number(4))); !entries.bytes_.empty();) {
    const auto name = entries.short_text();
    const auto type = entries.take(1);
    const auto size = fixed_size(type);
    if (!size && !contains("SxAF", type)) break;
    const auto value = entries.take(size ? *size : entries.number(4));
    if (type == "S") texts[name] = value;
    const bool negative = contains("bsUIlL", type) && Reader(value).number(1) >= 0x80;
    if (size && contains("bBsuUIilL", type) && !negative)
      texts[name] = std::to_string(Reader(value).number(*size));
  }
  return texts;
}

Writer& Writer::number(std::uint64_t value, std::size_t size) {
  for (auto left = size; left > 0; --left) bytes += static_cast<char>(value >> (8 * (left - 1)));
  return *this;
}

Writer& Writer::short_text(std::string_view text) {
  text = text.substr(0, 255);
  number(text.size(), 1).bytes += text;
  return *this;
}

Writer& Writer::long_text(std::string_view text) {
  number(text.size(), 4).bytes += text;
  return *this;
}

Method Frame::method() const {
  return type == Type::method ? static_cast<Method>(Reader(payload).number(4)) : Method::none;
}

Reader Frame::arguments() const {
  return Reader(payload.substr(std::min<std::size_t>(4, payload.size())));
}

// How long the frame that starts so is, as far as can be told yet.
std::size_t Framer::wanted(std::string_view start) {
  if (greets_) {
    malformed_ = !greeting.starts_with(start.substr(0, greeting.size()));
    return greeting.size();
  }
  malformed_ = !start.empty() && !contains("\x01\x02\x03\x08", start.substr(0, 1));
  if (start.size() < frame_head) return frame_head;
  const auto size = Reader(start.substr(3)).number(4);
  malformed_ = malformed_ || size > limits::broker_frame_bytes;
  return frame_head + size + 1;
}

std::optional<Frame> Framer::take(std::string_view& input) {
  if (std::exchange(given_, false)) std::string().swap(held_);
  if (malformed_) return std::nullopt;
  std::string_view bytes;
  if (const auto size = wanted(input); held_.empty() && !malformed_ && size <= input.size()) {
    bytes = input.substr(0, size);
    input.remove_prefix(size);
  } else {
    for (auto need = wanted(held_); held_.size() < need; need = wanted(held_)) {
      if (malformed_ || input.empty()) return std::nullopt;
      const auto piece = input.substr(0, need - held_.size());
      held_ += piece;
      input.remove_prefix(piece.size());
    }
    bytes = held_;
  }
  malformed_ = malformed_ || (!greets_ && bytes.back() != frame_end);
  if (malformed_) {
    held_ = std::string(bytes);
    return std::nullopt;
  }
  given_ = !held_.empty();
  if (std::exchange(greets_, false)) return Frame{.type = {}, .bytes = bytes};
  return Frame{static_cast<Frame::Type>(bytes.front()),
               static_cast<std::uint16_t>(Reader(bytes.substr(1)).number(2)),
               bytes.substr(frame_head, bytes.size() - frame_head - 1), bytes};
}

std::string Framer::rest() {
  if (std::exchange(given_, false)) held_.clear();
  return std::exchange(held_, {});
}

void Content::add(const Frame& frame, std::size_t most) {
  constexpr std::size_t before_properties = 12;
  if (frame.type == Frame::Type::header) {
    Reader header(frame.payload);
    header.number(4);
    left = header.number(8);
    if (most > 0)
      properties = frame.payload.substr(std::min(before_properties, frame.payload.size()));
  } else if (left) {
    *left -= std::min<std::uint64_t>(*left, frame.payload.size());
    body += frame.payload.substr(0, most - std::min(most, body.size()));
  }
}

// The highest three flags stand for content-type, content-encoding and headers.
std::map<std::string, std::string> Content::headers() const {
  Reader reader(properties);
  const auto flags = reader.number(2);
  if ((flags & 0x8000) != 0) reader.short_text();
  if ((flags & 0x4000) != 0) reader.short_text();
  return (flags & 0x2000) != 0 ? reader.table() : std::map<std::string, std::string>{};
}

// Delivery-mode, priority, correlation-id and reply-to come between the headers and this.
std::string Content::expiration() const {
  Reader reader(properties);
  const auto flags = reader.number(2);
  const auto has = [&](std::uint64_t flag) { return (flags & flag) != 0; };
  if (has(0x8000)) reader.short_text();
  if (has(0x4000)) reader.short_text();
  if (has(0x2000)) reader.table();
  reader.number((has(0x1000) ? 1U : 0U) + (has(0x800) ? 1U : 0U));
  if (has(0x400)) reader.short_text();
  if (has(0x200)) reader.short_text();
  return has(0x100) ? reader.short_text() : "";
}

std::string method_frame(std::uint16_t channel, Method method, const Writer& arguments) {
  return framed(Frame::Type::method, channel,
                Writer().number(static_cast<std::uint32_t>(method), 4).bytes + arguments.bytes);
}

std::string content_frames(std::uint16_t channel, std::string_view properties,
                           std::string_view body) {
  Writer header;
  header.number(basic_class, 2).number(0, 2).number(body.size(), 8).bytes += properties;
  auto frames = framed(Frame::Type::header, channel, header.bytes);
  for (std::size_t at = 0; at < body.size(); at += safe_payload)
    frames += framed(Frame::Type::body, channel, body.substr(at, safe_payload));
  return frames;
}

std::string settle_frame(std::uint16_t channel, Method method, std::uint64_t tag, bool multiple) {
  return method_frame(channel, method, Writer().number(tag, 8).number(multiple ? 1 : 0, 1));
}

std::string goodbye_frame() {
  return method_frame(0, Method::close, Writer().number(200, 2).short_text("").number(0, 4));
}

}  // namespace squall::protocols::amqp
