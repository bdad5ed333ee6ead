#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "process/namespaces.h"
#include "runner/running_process.h"
#include "runner/waiter.h"

namespace squall::runner {

// The file's `services`: started in order, stopped in reverse.
class Services {
 public:
  // They run in that network, which must outlive them, or else in squall's.
  Services(const plan::Plan& plan, Waiter& waiter, const Redactor& redactor,
           const process::Namespace* network = nullptr);
  ~Services();

  // Starts those that are not running, and waits until each is ready. Throws RunError.
  void start_all();
  // The service is dead when this returns.
  void kill(const std::string& name);
  // Does not wait for it to be ready.
  void revive(const std::string& name);
  // Says which service has died of its own accord, if one has.
  std::optional<std::string> failure() const;
  // Whether further copies could run beside them, each in a network of its own. A service that only
  // asks another program to listen, or that keeps a file open, would share that with its copies.
  bool can_be_copied() const;

 private:
  struct Entry {
    const plan::Service* service;
    std::unique_ptr<RunningProcess> running;
    bool ready = false;
  };
  void launch(Entry& entry);
  bool is_ready(const Entry& entry) const;
  std::string title(const Entry& entry) const;

  const plan::Plan& plan_;
  Waiter& waiter_;
  const Redactor& redactor_;
  const process::Namespace* network_;
  std::vector<Entry> entries_;
};

}  // namespace squall::runner
