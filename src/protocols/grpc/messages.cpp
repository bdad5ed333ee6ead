#include <utility>

#include "base/limits.h"
#include "base/text.h"
#include "protocols/frame_splitter.h"
#include "protocols/grpc/grpc.h"
#include "protocols/http/compression.h"

// A frame is a byte of flags, a length of four bytes, and the message.
namespace squall::protocols::grpc {
namespace {

constexpr std::size_t header_bytes = 5;
constexpr unsigned compressed_flag = 0x01;
constexpr unsigned trailers_flag = 0x80;

std::optional<std::uint64_t> frame_size(std::string_view start) {
  if (start.size() < header_bytes) return std::nullopt;
  return header_bytes + big_endian(start.substr(1, 4));
}

bool has_flag(std::string_view frame, unsigned flag) {
  return (static_cast<unsigned char>(frame.front()) & flag) != 0;
}

class Messages final : public MessageStream {
 public:
  explicit Messages(bool web) : web_(web) {}

  std::vector<Part> read_server(std::string_view content) override {
    std::vector<Part> parts;
    for (auto& piece : frames_.feed(content)) {
      const bool is_message = piece.begins && !has_flag(piece.bytes, trailers_flag);
      parts.push_back({std::move(piece.bytes), is_message ? EventKind::content : EventKind::ping});
    }
    return parts;
  }

  std::string rest() override { return frames_.rest(); }

  // An early OK would say that the stream is whole, and no client could doubt it. So a stream that
  // ends early has no status, as when a proxy on the way gives up.
  End end(Break how, const Part& /*next*/) const override {
    if (how == Break::early_end) return {};
    // To a protobuf parser this is a field of 127 bytes, with one of them there.
    if (how == Break::garbage) return {framed("\x0a\x7f?")};
    const auto status = status_fields(code_for(503));
    return web_ ? End{framed(status, true)} : End{.trailers = status};
  }

 private:
  FrameSplitter frames_{frame_size};
  bool web_;
};

}  // namespace

std::vector<std::string> messages_in(std::string_view body, std::string_view encoding) {
  std::vector<std::string> messages;
  std::size_t total = 0;
  while (const auto size = frame_size(body)) {
    const auto frame = body.substr(0, *size);
    if (has_flag(frame, trailers_flag) || total >= limits::inspected_body_bytes ||
        messages.size() == limits::read_messages)
      break;
    const auto message = frame.substr(header_bytes);
    const auto plain =
        has_flag(frame, compressed_flag) ? decompress(encoding, message) : std::nullopt;
    total += messages.emplace_back(plain ? *plain : message).size();
    body.remove_prefix(frame.size());
  }
  return messages;
}

std::string framed(std::string_view message, bool holds_trailers) {
  return big_endian(holds_trailers ? trailers_flag : 0, 1)
      .append(big_endian(message.size(), 4))
      .append(message);
}

std::unique_ptr<MessageStream> make_stream(const Head& reply) {
  const auto type = lower(reply.field("content-type"));
  if (reply.status != 200 || reply.framing != Framing::chunked ||
      !type.starts_with("application/grpc") || contains(type, "-text") ||
      !reply.field("grpc-status").empty() || !reply.field("content-encoding").empty())
    return nullptr;
  return std::make_unique<Messages>(contains(type, "-web"));
}

}  // namespace squall::protocols::grpc
