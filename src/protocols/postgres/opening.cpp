#include "protocols/postgres/opening.h"

#include "protocols/postgres/messages.h"

namespace squall::protocols::postgres {
namespace {

// A packet begins with its length and one of these, or the protocol's version.
constexpr std::uint64_t cancel_request = 80877102;
constexpr std::uint64_t ssl_request = 80877103;
constexpr std::uint64_t gss_request = 80877104;
constexpr std::size_t packet_head_bytes = 8;

std::uint64_t packet_size(std::string_view bytes) { return Reader{bytes}.number(4); }

// 0 if the bytes begin no packet.
std::uint64_t packet_code(std::string_view bytes) {
  const auto size = packet_size(bytes);
  if (bytes.size() < packet_head_bytes || size < packet_head_bytes ||
      size > limits::sql_startup_bytes)
    return 0;
  return Reader{bytes.substr(4)}.number(4);
}

}  // namespace

Packet kind_of_packet(std::string_view bytes) {
  const auto code = packet_code(bytes);
  return code >> 16U == 3         ? Packet::startup
         : code == cancel_request ? Packet::cancel
                                  : Packet::other;
}

bool is_opening(std::string_view bytes) {
  const auto code = packet_code(bytes);
  return code == ssl_request || code == gss_request || kind_of_packet(bytes) != Packet::other;
}

void give_up(Sink& sink, const std::string& why) {
  sink.unreachable(why);
  const auto text = "squall cannot use the database: " + why;
  sink.pass(Side::client, ServerError{"08001", text, true}.bytes());
  sink.finish();
}

std::optional<std::string> Opening::feed(Side from, std::string_view bytes) {
  if (server_ == Server::unusable) return std::nullopt;
  if (from == Side::client)
    unsent_ += bytes;
  else if (server_ == Server::asked)
    read_answer(bytes);
  else
    sink_.pass(Side::client, bytes);
  if (server_ == Server::asked && unsent_.size() > limits::sql_startup_bytes) {
    server_ = Server::unusable;
    give_up(sink_, "the client sent too much before TLS was settled");
  }
  return advance();
}

void Opening::read_answer(std::string_view bytes) {
  if (bytes == "S") {
    server_ = Server::encrypted;
    static_cast<ServerFacts&>(sink_.shared_state()).has_tls = true;
    return sink_.start_tls(Side::server);
  }
  const bool required = sink_.tls_settings().use == NegotiatedTls::Use::required;
  server_ = bytes == "N" && !required ? Server::plain : Server::unusable;
  // Bytes that come with the answer are not encrypted, and anybody may have put them there.
  if (server_ == Server::unusable)
    give_up(sink_, bytes == "N" ? "its URL requires TLS, and the server has none"
                                : "the server did not answer the request for TLS");
}

bool Opening::asks_server(bool client_asks) {
  using Use = NegotiatedTls::Use;
  if (server_ != Server::unasked) return false;
  const auto use = sink_.tls_settings().use;
  const bool wanted = use == Use::as_client
                          ? client_asks || static_cast<ServerFacts&>(sink_.shared_state()).has_tls
                          : use != Use::never;
  server_ = wanted ? Server::asked : Server::plain;
  if (wanted)
    sink_.pass(Side::server, big_endian(packet_head_bytes, 4) + big_endian(ssl_request, 4));
  return wanted;
}

std::optional<std::string> Opening::advance() {
  while (!unsent_.empty() && server_ != Server::asked && server_ != Server::unusable) {
    if (unsent_[0] == '\0' && unsent_.size() < packet_head_bytes) break;
    const auto code = packet_code(unsent_);
    if (code != 0 && unsent_.size() < packet_size(unsent_)) break;
    // A client must wait for the answer to either request before it sends more.
    const bool alone = unsent_.size() == packet_head_bytes && !client_has_tls_;
    if (code == gss_request && alone) {
      // squall could not read what GSSAPI encrypts. The client goes on without it.
      unsent_.clear();
      sink_.pass(Side::client, "N");
    } else if (asks_server(code == ssl_request)) {
      break;
    } else if (code == ssl_request && alone) {
      unsent_.clear();
      client_has_tls_ = server_ == Server::encrypted || sink_.tls_settings().offered;
      sink_.pass(Side::client, client_has_tls_ ? "S" : "N");
      if (client_has_tls_) sink_.start_tls(Side::client);
    } else {
      return take_unsent();
    }
  }
  return std::nullopt;
}

}  // namespace squall::protocols::postgres
