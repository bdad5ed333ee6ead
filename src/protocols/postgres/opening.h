#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "protocols/codec.h"

namespace squall::protocols::postgres {

struct ServerFacts : SharedState {
  // Once the server has agreed to TLS, a client that falls back to plain text does not make squall
  // do the same.
  std::atomic<bool> has_tls = false;
};

// What the first packet after the requests for encryption is.
enum class Packet { startup, cancel, other };
Packet kind_of_packet(std::string_view bytes);
// Whether a connection's first bytes are any of a client's packets.
bool is_opening(std::string_view bytes);
// Ends the connection with an error that says why squall cannot serve it.
void give_up(Sink& sink, const std::string& why);

// Settles TLS, with the client and with the server apart, until the client's next packet can go on.
class Opening {
 public:
  explicit Opening(Sink& sink) : sink_(sink) {}

  // Returns, once, all that the client has sent after its requests for encryption. That begins with
  // a whole packet, unless it is `other`.
  std::optional<std::string> feed(Side from, std::string_view bytes);
  std::string take_unsent() { return std::exchange(unsent_, {}); }
  bool under_way() const { return !unsent_.empty(); }
  bool client_has_tls() const { return client_has_tls_; }

 private:
  enum class Server { unasked, asked, plain, encrypted, unusable };
  std::optional<std::string> advance();
  void read_answer(std::string_view bytes);
  bool asks_server(bool client_asks);

  Sink& sink_;
  std::string unsent_;
  Server server_ = Server::unasked;
  bool client_has_tls_ = false;
};

}  // namespace squall::protocols::postgres
