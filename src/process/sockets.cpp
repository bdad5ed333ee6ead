#include "process/sockets.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <sstream>

#include "base/limits.h"
#include "base/map_to.h"
#include "base/text.h"
#include "process/proc.h"

namespace squall::process {
namespace {

std::vector<pid_t> descendants(const std::vector<pid_t>& ancestors) {
  std::multimap<pid_t, pid_t> children;
  for (const auto& name : proc_entries("/proc"))
    if (const auto process = parse_number<pid_t>(name))
      children.emplace(parent_of_process(*process), *process);
  auto found = ancestors;
  for (std::size_t i = 0; i < found.size(); ++i)
    while (auto child = children.extract(found[i])) found.push_back(child.mapped());
  found.erase(found.begin(), found.begin() + std::ssize(ancestors));
  return found;
}

std::set<std::uint64_t> socket_inodes_of(pid_t process) {
  std::set<std::uint64_t> inodes;
  for (const auto& socket : sockets_of(process)) inodes.insert(socket.inode);
  return inodes;
}

// "0100007F:1F90": the address as words in the machine's order, and the port.
Address address_in(const std::string& text) {
  const auto hex = [&](std::size_t at, std::size_t size) {
    return static_cast<std::uint32_t>(std::strtoul(text.substr(at, size).c_str(), nullptr, 16));
  };
  const auto colon = text.find(':');
  if (colon != 8 && colon != 32) return {};
  std::array<std::uint32_t, 4> words{};
  for (std::size_t i = 0; i < colon / 8; ++i) words[i] = hex(i * 8, 8);
  std::array<char, INET6_ADDRSTRLEN> host{};
  inet_ntop(colon == 8 ? AF_INET : AF_INET6, words.data(), host.data(), host.size());
  const std::string_view shown = host.data();
  return {std::string(shown.substr(shown.starts_with("::ffff:") ? 7 : 0)),
          static_cast<std::uint16_t>(hex(colon + 1, 4))};
}

std::string tcp_table() { return proc_text("/proc/net/tcp") + proc_text("/proc/net/tcp6"); }

void add_once(std::vector<Address>& addresses, const Address& address) {
  if (addresses.size() < 2 * limits::init_hosts && std::ranges::count(addresses, address) == 0)
    addresses.push_back(address);
}

}  // namespace

std::vector<Socket> parse_sockets(std::string_view table) {
  std::vector<Socket> sockets;
  for (const auto line : split(table, '\n')) {
    std::istringstream words{std::string(line)};
    std::array<std::string, 10> fields;
    for (auto& field : fields) words >> field;
    if (const auto inode = parse_number<std::uint64_t>(fields[9]))
      sockets.push_back({address_in(fields[1]), address_in(fields[2]), fields[3] == "0A", *inode});
  }
  return sockets;
}

std::vector<Socket> sockets_on(const std::set<std::uint16_t>& ports) {
  if (ports.empty()) return {};
  const auto marks =
      map_to<std::string>(ports, [](auto port) { return fmt::format(":{:04X} ", port); });
  // A busy machine has many thousands of lines, and only these are worth parsing.
  const auto table = tcp_table();
  std::string wanted;
  for (const auto line : split(table, '\n'))
    if (std::ranges::any_of(marks, [&](const auto& mark) { return contains(line, mark); }))
      wanted.append(line).append("\n");
  return parse_sockets(wanted);
}

std::vector<Socket> listeners_beside(pid_t process) {
  const auto table = fmt::format("/proc/{}/net/tcp", process);
  auto sockets = parse_sockets(proc_text(table) + proc_text(table + "6"));
  std::erase_if(sockets, [](const Socket& socket) { return !socket.listens; });
  return sockets;
}

bool writes_a_file_under(pid_t ancestor) {
  for (const auto process : descendants({ancestor})) {
    const auto folder = fmt::format("/proc/{}/fd/", process);
    for (const auto& name : proc_entries(folder)) {
      // The link's own permissions say how the file was opened.
      struct stat link{}, file{};
      const auto path = folder + name;
      if (lstat(path.c_str(), &link) == 0 && (link.st_mode & S_IWUSR) != 0 &&
          stat(path.c_str(), &file) == 0 && S_ISREG(file.st_mode) && file.st_nlink > 0 &&
          proc_link(path).starts_with('/'))
        return true;
    }
  }
  return false;
}

std::set<std::uint64_t> sockets_held_under(const std::vector<pid_t>& ancestors) {
  std::set<std::uint64_t> held;
  for (const auto process : descendants(ancestors)) held.merge(socket_inodes_of(process));
  // A child shares squall's own until it has started its program.
  for (const auto inode : own_sockets()) held.erase(inode);
  return held;
}

std::set<std::uint64_t> own_sockets() { return socket_inodes_of(getpid()); }

void SocketWatch::sample() {
  const auto held = sockets_held_under({getpid()});
  std::erase_if(placed_, [&](std::uint64_t inode) { return !held.contains(inode); });
  if (held == placed_) return;
  auto sockets = parse_sockets(tcp_table());
  std::erase_if(sockets, [&](const Socket& socket) { return !held.contains(socket.inode); });
  for (const auto& [local, peer, listens, inode] : sockets) {
    placed_.insert(inode);
    const bool anywhere = local.host == "0.0.0.0" || local.host == "::";
    if (listens) add_once(listening_, anywhere ? Address{"127.0.0.1", local.port} : local);
  }
  const auto own = [&](const Address& end) {
    return std::ranges::count(listening_, end.port, &Address::port) > 0;
  };
  for (const auto& socket : sockets)
    if (!own(socket.local) && !own(socket.peer)) add_once(peers_, socket.peer);
}

}  // namespace squall::process
