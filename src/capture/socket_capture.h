#pragma once

#include <list>
#include <map>
#include <set>

#include "capture/opening_reader.h"
#include "capture/ports.h"
#include "capture/socket_supervisor.h"

namespace squall::capture {

bool is_loopback(const std::string& host);

// Brings the connections that an agent makes straight to a dependency's own address to the relay.
class SocketCapture {
 public:
  // The ports must already intercept.
  SocketCapture(net::Loop& loop, Ports& ports);

  void answer(process::HeldCall& call) { supervisor_.answer(call); }
  const Address& address() const { return address_; }
  // Whether some process made a socket that could not be captured.
  bool missed_any() const { return missed_any_; }

  // The agent listens at the second of these ports where it asks for the first, and reaches itself
  // there.
  std::pair<std::uint16_t, std::uint16_t> moved_port;

  // For finding dependencies. If set, these choose the other addresses whose connections are taken
  // too, and are handed those connections.
  std::function<bool(const Address& to)> wants_unknown;
  OpeningReader::Done on_unknown;

  // The name, if it leads to that address, and else the address.
  std::string name_for(const Address& to, const std::string& name);

 private:
  bool leads_to(const Address& upstream, const Address& to);
  bool may_be_for(const plan::Dependency& dependency, const Address& to);
  std::optional<std::uint16_t> redirect(const Address& to);
  void accept(Fd client);
  void route(Dialled dialled);

  net::Loop& loop_;
  Ports& ports_;
  SocketSupervisor supervisor_;
  std::list<OpeningReader> readers_;
  std::map<std::uint16_t, Address> meant_for_;               // by the client's port
  std::map<std::string, std::vector<std::string>> numbers_;  // the IP addresses of each host
  std::set<std::string> wanted_;  // the unknown addresses that have been taken
  Address address_;
  std::optional<net::Listener> listener_;
  bool missed_any_ = false;
};

}  // namespace squall::capture
