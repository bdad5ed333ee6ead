#include "runner/services.h"

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"

namespace squall::runner {
namespace {

// A command that exits 0 may have left its server running in the background.
bool has_failed(const RunningProcess& running) {
  return running.status() && !running.status()->ok();
}

}  // namespace

Services::Services(const plan::Plan& plan, Waiter& waiter, const Redactor& redactor)
    : plan_(plan), waiter_(waiter), redactor_(redactor) {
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
  entry.running = std::make_unique<RunningProcess>(
      waiter_.loop(), spec_for(plan_, entry.service->command, entry.service->env));
}

void Services::start_all() {
  for (auto& entry : entries_) {
    const auto& address = entry.service->ready;
    if (!entry.running) {
      if (address && accepts(*address))
        throw RunError(
            "cannot start {}: {} is already in use. Stop the program that has "
            "the port, or choose another.",
            title(entry), address->text());
      launch(entry);
    }
    const auto settled = [&] {
      return has_failed(*entry.running) || !address || accepts(*address);
    };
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
