#pragma once

#include "capture/link.h"
#include "protocols/http/head.h"

namespace squall::capture {

inline constexpr std::string_view tunnel_ready = "HTTP/1.1 200 Connection established\r\n\r\n";

// Carries bytes to a host and back without looking at them.
class Tunnel final : public Link {
 public:
  Tunnel(Links& links, Fd socket) : Link(links, std::move(socket), nullptr) {}

  // `awaited`: the client has yet to hear the answer to its CONNECT.
  void open(const Address& to, bool awaited);
  // For a client that asked for no proxy, and so gets none of the user's either.
  void open_directly(const Address& to, Fd server);

 private:
  void on_data(net::Stream& from, std::string_view bytes) override;
  void on_drained(net::Stream& from) override;
  void on_unreachable(const std::string& why) override;
  bool holds_input() const override { return asking_; }
  void read_answer(std::string_view& bytes);

  Address to_;
  const Url* proxy_ = nullptr;
  protocols::HeadReader answer_;
  bool awaited_ = false;
  bool asking_ = false;  // awaiting the user's proxy's answer to squall's CONNECT
};

}  // namespace squall::capture
