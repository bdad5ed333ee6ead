#include "net/connector.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/limits.h"
#include "net/own_ports.h"

namespace squall::net {
namespace {

// Addresses that failed lately on this thread, and when each failure expires. They are kept by
// address, since the forward proxy makes a new Destination for each connection.
thread_local std::map<std::string, Duration> failed_addresses;

std::string bytes_of(const Endpoint& endpoint) {
  return {reinterpret_cast<const char*>(endpoint.address()), endpoint.size};
}

bool failed_lately(const Endpoint& endpoint, Duration now) {
  const auto found = failed_addresses.find(bytes_of(endpoint));
  return found != failed_addresses.end() && now < found->second;
}

void note_failure(const Endpoint& endpoint, Duration now) {
  std::erase_if(failed_addresses, [&](const auto& entry) { return entry.second <= now; });
  if (failed_addresses.size() < limits::failed_addresses)
    failed_addresses[bytes_of(endpoint)] = now + limits::failed_address;
}

}  // namespace

Fd start_connecting(const Endpoint& endpoint) {
  Fd made(socket(endpoint.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!made) return made;
  if (connect(made.get(), endpoint.address(), endpoint.size) != 0 && errno != EINPROGRESS) {
    const int reason = errno;
    made.close();
    errno = reason;
    return made;
  }
  const int on = 1;
  setsockopt(made.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(made.get(), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
  note_own_port(made.get());
  return made;
}

Connector::Connector(Loop& loop, std::shared_ptr<const Resolved> resolved, Done done)
    : loop_(loop),
      resolved_(std::move(resolved)),
      done_(std::move(done)),
      failure_(resolved_->failure) {
  for (const bool failed : {false, true})
    for (const auto& endpoint : resolved_->endpoints)
      if (failed_lately(endpoint, loop_.now()) == failed) untried_.push_back(&endpoint);
  if (!start_next()) timer_.after(0us);
}

Connector::~Connector() {
  for (auto& attempt : attempts_) end(attempt);
}

// Returns whether an attempt has begun.
bool Connector::start_next() {
  while (!untried_.empty()) {
    const auto& endpoint = *untried_.front();
    untried_.pop_front();
    auto& attempt = attempts_.emplace_back(*this, endpoint, start_connecting(endpoint));
    if (attempt.socket && loop_.add(attempt.socket.get(), attempt, EPOLLOUT)) {
      timer_.after(untried_.empty() ? Duration(limits::connect) : limits::next_address);
      return true;
    }
    failure_ = system_reason();
    attempts_.pop_back();
  }
  return false;
}

bool Connector::connecting() const {
  return std::ranges::any_of(attempts_, [](const Attempt& one) { return bool(one.socket); });
}

Fd Connector::end(Attempt& attempt) {
  if (attempt.socket) loop_.remove(attempt.socket.get(), attempt);
  return std::move(attempt.socket);
}

void Connector::on_answer(Attempt& attempt, std::uint32_t events) {
  int error = 0;
  socklen_t size = sizeof error;
  if ((events & EPOLLERR) != 0)
    getsockopt(attempt.socket.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  auto socket = end(attempt);
  if (error != 0) {
    failure_ = system_reason(error);
    note_failure(attempt.endpoint, loop_.now());
    if (!start_next() && !connecting()) timer_.after(0us);
    return;
  }
  bool began_earlier = true;
  for (auto& other : attempts_) {
    began_earlier = began_earlier && &other != &attempt;
    if (!end(other)) continue;
    if (began_earlier) note_failure(other.endpoint, loop_.now());
    untried_.push_back(&other.endpoint);
  }
  failed_addresses.erase(bytes_of(attempt.endpoint));
  timer_.cancel();
  chosen_ = &attempt.endpoint;
  done_(std::move(socket));
}

void Connector::on_timer() {
  const bool was_head_start = !untried_.empty();
  if (start_next()) return;
  if (connecting()) {
    if (was_head_start) return timer_.after(limits::connect);
    failure_ = "connecting timed out";
  }
  for (auto& attempt : attempts_) end(attempt);
  done_(Fd());
}

void Connector::reject(std::string why) {
  failure_ = std::move(why);
  note_failure(*chosen_, loop_.now());
  if (!start_next()) timer_.after(0us);
}

}  // namespace squall::net
