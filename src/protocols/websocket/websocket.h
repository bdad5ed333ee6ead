#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "protocols/message_stream.h"

// RFC 6455. A dependency of any protocol over HTTP may be asked for the upgrade.
namespace squall::protocols::websocket {

// Whether a request asks for the upgrade, or a reply grants it.
bool is_upgrade(const Head& head);

enum class Opcode : unsigned char { more, text, binary, close = 8, ping, pong };

struct Header {
  Opcode opcode = Opcode::more;
  bool is_final = false;
  bool extended = false;  // an extension, such as compression, has changed the payload
  bool masked = false;
  std::size_t size = 0;
  std::uint64_t payload_size = 0;

  bool is_control() const { return opcode >= Opcode::close; }
};

// Nothing until a frame's header is whole.
std::optional<Header> header_of(std::string_view start);
std::string payload_of(std::string_view frame, const Header& header);

// A whole message, as a server sends it.
std::string frame(Opcode opcode, std::string_view payload);
// A text message, as a client sends it.
std::string client_frame(std::string_view text);

inline constexpr unsigned going_away = 1001;
std::string close_frame(unsigned code);

std::unique_ptr<MessageStream> make_stream();

}  // namespace squall::protocols::websocket
