#include "runner/services.h"

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "process/sockets.h"

namespace squall::runner {
namespace {

// A command that exits 0 may have left its server running in the background.
bool has_failed(const RunningProcess& running) {
  return running.status() && !running.status()->ok();
}

bool holds_listener(pid_t keeper, std::uint16_t port) {
  return std::ranges::any_of(process::listeners_beside(keeper), [&](const process::Socket& socket) {
    return socket.local.port == port &&
           process::sockets_held_under({keeper}).contains(socket.inode);
  });
}

}  // namespace

Services::Services(const plan::Plan& plan, Waiter& waiter, const Redactor& redactor,
                   const process::Namespace* network)
    : plan_(plan), waiter_(waiter), redactor_(redactor), network_(network) {
  for (const auto& service : plan.services) entries_.push_back({&service});
}

Services::~Services() {
  for (; !entries_.empty(); entries_.pop_back())
    if (entries_.back().running) entries_.back().running->stop(3s);
}

std::string Services::title(const Entry& entry) const {
  const auto& service = *entry.service;
  return "the service " + (service.name.empty()
                               ? "`" + redactor_.evidence(service.command.written) + "`"
                               : printable(service.name));
}

void Services::launch(Entry& entry) {
  entry.ready = false;
  auto spec = spec_for(plan_, entry.service->command, entry.service->env);
  if (network_ != nullptr) spec.namespaces = network_->to_join();
  entry.running = std::make_unique<RunningProcess>(waiter_.loop(), spec);
}

bool Services::is_ready(const Entry& entry) const {
  const auto& address = entry.service->ready;
  if (!address || network_ == nullptr) return !address || accepts(*address);
  return holds_listener(entry.running->keeper(), address->port);
}

bool Services::can_be_copied() const {
  return std::ranges::all_of(entries_, [](const Entry& entry) {
    const auto& address = entry.service->ready;
    const auto keeper = entry.running->keeper();
    return address && holds_listener(keeper, address->port) &&
           !process::writes_a_file_under(keeper);
  });
}

void Services::start_all() {
  for (auto& entry : entries_) {
    const auto& address = entry.service->ready;
    if (!entry.running) {
      if (address && network_ == nullptr && accepts(*address))
        throw RunError(
            "cannot start {}: {} is already in use. Stop the program that has "
            "the port, or choose another.",
            title(entry), address->text());
      launch(entry);
    }
    const auto settled = [&] { return has_failed(*entry.running) || is_ready(entry); };
    if (!entry.ready && !waiter_.until(settled, limits::service_ready))
      throw RunError(
          "{} did not accept connections on {} within {}. Check its `command` "
          "and its `ready` address.",
          title(entry), address->text(), show(limits::service_ready));
    entry.ready = true;
    if (const auto why = failure())
      throw RunError(*why + "\nCheck its `command` by running it by hand.");
  }
}

void Services::kill(const std::string& name) {
  for (auto& entry : entries_)
    if (entry.service->name == name) entry.running.reset();
}

void Services::revive(const std::string& name) {
  for (auto& entry : entries_)
    if (entry.service->name == name && !entry.running) launch(entry);
}

std::optional<std::string> Services::failure() const {
  for (const auto& entry : entries_)
    if (entry.running && has_failed(*entry.running))
      return title(entry) + " " + entry.running->outcome(redactor_);
  return std::nullopt;
}

}  // namespace squall::runner
