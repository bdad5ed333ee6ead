#include "capture/tunnel.h"

#include <fmt/core.h>

namespace squall::capture {

void Tunnel::open(const Address& to, bool awaited) {
  to_ = to;
  awaited_ = awaited;
  proxy_ = links_.upstream_proxies.proxy_for(
      {.scheme = to.port == 80 ? "http" : "https", .address = to});
  asking_ = proxy_ != nullptr && !awaited;
  dial(proxy_ != nullptr ? *proxy_ : Url{.scheme = "http", .address = to});
  if (proxy_ != nullptr)
    send(fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n{1}\r\n", to.text(),
                     proxy_login(*proxy_)));
  regulate();
}

void Tunnel::open_directly(const Address& to, Fd server) {
  to_ = to;
  note_other_host();
  if (server)
    far_ = std::make_unique<net::Stream>(links_.loop, static_cast<Link&>(*this), std::move(server),
                                         nullptr);
  else
    dial(Url{.scheme = "http", .address = to});
  regulate();
}

// The first call means that the far connection is established. If the far end is a proxy, that
// proxy answers the CONNECT.
void Tunnel::on_drained(net::Stream& from) {
  if (&from != &near_ && std::exchange(awaited_, false) && proxy_ == nullptr)
    near_.write(tunnel_ready);
  regulate();
}

void Tunnel::on_data(net::Stream& from, std::string_view bytes) {
  if (&from == &near_) {
    send(bytes);
  } else {
    if (asking_) read_answer(bytes);
    near_.write(bytes);
  }
  regulate();
}

void Tunnel::read_answer(std::string_view& bytes) {
  protocols::Head head;
  const auto state = answer_.read_reply(bytes, head, true);
  if (state == protocols::HeadReader::State::more) return;
  asking_ = false;
  if (state != protocols::HeadReader::State::done) return on_unreachable("its answer is not HTTP");
  if (head.status / 100 != 2) on_unreachable(fmt::format("it answered {}", head.status));
}

void Tunnel::on_unreachable(const std::string& why) {
  const auto cause =
      proxy_ == nullptr ? why : fmt::format("through the proxy {}: {}", proxy_->origin(), why);
  if (awaited_) return complain(502, fmt::format("cannot reach {}: {}", to_.text(), cause));
  links_.last_refusal = {to_, cause};
  abort();
}

}  // namespace squall::capture
