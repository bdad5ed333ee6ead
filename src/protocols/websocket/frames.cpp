#include <algorithm>
#include <utility>

#include "base/random.h"
#include "base/text.h"
#include "protocols/frame_splitter.h"
#include "protocols/websocket/websocket.h"

namespace squall::protocols::websocket {
namespace {

constexpr unsigned internal_error = 1011;
constexpr std::size_t mask_bytes = 4;

std::optional<std::uint64_t> frame_size(std::string_view start) {
  const auto header = header_of(start);
  return header ? std::optional(header->size + header->payload_size) : std::nullopt;
}

// Masking twice gives the text back.
std::string masked(std::string_view text, std::string_view mask) {
  std::string result(text);
  for (std::size_t i = 0; i < result.size(); ++i)
    result[i] = static_cast<char>(result[i] ^ mask[i % mask_bytes]);
  return result;
}

class Messages final : public MessageStream {
 public:
  std::vector<Part> read_server(std::string_view content) override {
    std::vector<Part> parts;
    for (auto& piece : server_.feed(content)) {
      const auto header = piece.begins ? header_of(piece.bytes) : std::nullopt;
      const bool begins_message = header && !header->is_control() && header->opcode != Opcode::more;
      parts.push_back(
          {std::move(piece.bytes), begins_message ? EventKind::content : EventKind::ping});
    }
    return parts;
  }

  std::string rest() override { return server_.rest(); }

  End end(Break how, const Part& next) const override {
    if (how == Break::early_end) return {close_frame(going_away)};
    if (how == Break::garbage) return {half_of(next.bytes) + close_frame(going_away)};
    return {close_frame(internal_error)};
  }

  std::string ping() const override { return frame(Opcode::ping, ""); }

  Owed read_client(std::string_view bytes) override {
    Owed owed;
    for (const auto& piece : client_.feed(bytes)) {
      const auto header = piece.whole ? header_of(piece.bytes) : std::nullopt;
      // Of several pings, only the latest needs an answer.
      if (header && header->opcode == Opcode::ping)
        owed.pongs = frame(Opcode::pong, payload_of(piece.bytes, *header));
      if (header && header->opcode == Opcode::close)
        owed.close = frame(Opcode::close, payload_of(piece.bytes, *header).substr(0, 2));
    }
    return owed;
  }

 private:
  static std::string half_of(std::string_view bytes) {
    const auto header = header_of(bytes).value_or(Header{});
    const auto payload = payload_of(bytes, header);
    // Text that is not UTF-8 would be refused before the agent's own code saw it.
    if (header.opcode == Opcode::text && !header.extended)
      return frame(Opcode::text, first_bytes(payload, payload.size() / 2));
    return frame(Opcode::binary, std::string_view(payload).substr(0, payload.size() / 2));
  }

  FrameSplitter server_{frame_size};
  FrameSplitter client_{frame_size};
};

}  // namespace

bool is_upgrade(const Head& head) {
  return (head.status == 101 || (head.status == 0 && head.upgrade)) &&
         equal_nocase(head.field("upgrade"), "websocket");
}

std::optional<Header> header_of(std::string_view start) {
  if (start.size() < 2) return std::nullopt;
  const auto bits = big_endian(start.substr(0, 2));
  const auto length = bits & 0x7fU;
  const std::size_t length_bytes = length == 127 ? 8 : length == 126 ? 2 : 0;
  Header header{.opcode = static_cast<Opcode>(bits >> 8U & 0xfU),
                .is_final = (bits & 0x8000U) != 0,
                .extended = (bits & 0x7000U) != 0,
                .masked = (bits & 0x80U) != 0};
  header.size = 2 + length_bytes + (header.masked ? mask_bytes : 0);
  if (start.size() < header.size) return std::nullopt;
  // The highest bit of a length must be zero.
  header.payload_size = length_bytes == 0 ? length
                                          : std::min(big_endian(start.substr(2, length_bytes)),
                                                     std::uint64_t{1} << 63U);
  return header;
}

std::string payload_of(std::string_view frame, const Header& header) {
  const auto payload = frame.substr(header.size);
  return header.masked ? masked(payload, frame.substr(header.size - mask_bytes))
                       : std::string(payload);
}

std::string frame(Opcode opcode, std::string_view payload) {
  const auto size = payload.size();
  const auto length = size < 126       ? big_endian(size, 1)
                      : size < 0x10000 ? big_endian(126, 1) + big_endian(size, 2)
                                       : big_endian(127, 1) + big_endian(size, 8);
  return big_endian(0x80U | static_cast<unsigned>(opcode), 1).append(length).append(payload);
}

std::string client_frame(std::string_view text) {
  const auto mask = random_hex(mask_bytes);
  auto bytes = frame(Opcode::text, masked(text, mask));
  bytes[1] = static_cast<char>(static_cast<unsigned char>(bytes[1]) | 0x80U);
  return bytes.insert(bytes.size() - text.size(), mask);
}

std::string close_frame(unsigned code) { return frame(Opcode::close, big_endian(code, 2)); }

std::unique_ptr<MessageStream> make_stream() { return std::make_unique<Messages>(); }

}  // namespace squall::protocols::websocket
