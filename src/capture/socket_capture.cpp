#include "capture/socket_capture.h"

#include <algorithm>

#include "base/limits.h"
#include "base/map_to.h"
#include "base/text.h"

namespace squall::capture {

bool is_loopback(const std::string& host) {
  return host.starts_with("127.") || host == "::1" || host == "0.0.0.0" || host == "::";
}

namespace {

// A server on this machine usually answers at all of these.
std::string canonical(const std::string& number) {
  return number == "::1" || number == "0.0.0.0" || number == "::" ? "127.0.0.1" : number;
}

}  // namespace

SocketCapture::SocketCapture(net::Loop& loop, Ports& ports)
    : loop_(loop),
      ports_(ports),
      supervisor_(
          {.redirect = std::bind_front(&SocketCapture::redirect, this),
           .move_listener =
               [this](std::uint16_t port) {
                 return port != 0 && port == moved_port.first ? std::optional(moved_port.second)
                                                              : std::nullopt;
               },
           .redirected = [this](std::uint16_t from, const Address& to) { meant_for_[from] = to; },
           .missed = [this] { missed_any_ = true; }}) {
  auto socket = net::listen_on({"127.0.0.1", 0}, "`agent.capture`");
  address_ = net::local_address(socket.get());
  listener_.emplace(loop, std::move(socket), std::bind_front(&SocketCapture::accept, this));
}

bool SocketCapture::leads_to(const Address& upstream, const Address& to) {
  if (upstream.port != to.port) return false;
  const auto [known, is_new] = numbers_.try_emplace(upstream.host);
  if (is_new)
    known->second = map_to<std::string>(net::resolve(upstream).endpoints, [](const auto& endpoint) {
      return canonical(net::address_of(endpoint).host);
    });
  return std::ranges::count(known->second, canonical(to.host)) > 0;
}

std::string SocketCapture::name_for(const Address& to, const std::string& name) {
  return !name.empty() && leads_to({name, to.port}, to) ? name : to.host;
}

// DNS may have given the agent another of a host's addresses, so only the name that it sends tells.
bool SocketCapture::may_be_for(const plan::Dependency& dependency, const Address& to) {
  const auto& upstream = dependency.upstream.address;
  return dependency.protocol->over_http && upstream.port == to.port &&
         (!is_loopback(to.host) || leads_to(upstream, to));
}

std::optional<std::uint16_t> SocketCapture::redirect(const Address& to) {
  if (const Address local{canonical(to.host), to.port}; local == address_ || ports_.is_own(local))
    return std::nullopt;
  if (to.port == moved_port.first && is_loopback(to.host)) return moved_port.second;
  for (const auto& [dependency, port] : ports_.served()) {
    if (!on_unknown && may_be_for(dependency, to)) return address_.port;
    // Its own port speaks the same as its upstream, unless one of them has TLS.
    if (!dependency.protocol->over_http && !dependency.upstream.tls() && !dependency.tls &&
        canonical(port.host) == address_.host && leads_to(dependency.upstream.address, to))
      return port.port;
  }
  if (!wants_unknown) return std::nullopt;
  // Asking is slow, and a client that opens many connections at once can send nothing meanwhile.
  if (!wanted_.contains(to.text()) && !wants_unknown(to)) return std::nullopt;
  if (wanted_.size() < limits::init_hosts) wanted_.insert(to.text());
  return address_.port;
}

void SocketCapture::accept(Fd client) {
  net::Endpoint from;
  getpeername(client.get(), reinterpret_cast<sockaddr*>(&from.storage), &from.size);
  auto found = meant_for_.extract(net::address_of(from).port);
  if (!found) return;
  readers_.remove_if([](const OpeningReader& reader) { return reader.finished(); });
  readers_.emplace_back(
      loop_, std::move(client), found.mapped(), static_cast<bool>(on_unknown),
      on_unknown ? on_unknown : OpeningReader::Done(std::bind_front(&SocketCapture::route, this)));
}

void SocketCapture::route(Dialled dialled) {
  const auto& to = dialled.to;
  const auto& opening = dialled.opening;
  // A name that leads to this address, and is no dependency's, is another site on the same server.
  const bool names_other_site = !opening.host.empty() && !is_loopback(to.host) &&
                                opening.host != to.host && leads_to({opening.host, to.port}, to);
  std::optional<Url> origin;
  for (const auto& [dependency, port] : ports_.served()) {
    const auto& upstream = dependency.upstream;
    // A client of any protocol may leave out ALPN, so TLS to an https:// upstream is taken for
    // HTTP.
    if (!may_be_for(dependency, to) || upstream.tls() != opening.tls ||
        (!opening.tls && opening.scheme != upstream.scheme))
      continue;
    const bool named = equal_nocase(upstream.address.host, opening.host);
    if (named || (!origin && !names_other_site && leads_to(upstream.address, to) &&
                  (!opening.tls || opening.host.empty())))
      origin = Url{.scheme = upstream.scheme, .address = upstream.address};
  }
  auto& forward_proxy = ports_.interception()->forward_proxy;
  if (origin) return forward_proxy.connect(*origin, std::move(dialled.client));
  forward_proxy.pass_on(to, std::move(dialled.client));
}

}  // namespace squall::capture
