#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "runner/running_process.h"
#include "runner/waiter.h"

namespace squall::runner {

// The file's `services`: started in order, stopped in reverse.
class Services {
 public:
  Services(const plan::Plan& plan, Waiter& waiter, const Redactor& redactor);
  ~Services();

  // Starts those that are not running, and waits until each is ready. Throws RunError.
  void start_all();
  // The service is dead when this returns.
  void kill(const std::string& name);
  // Does not wait for it to be ready.
  void revive(const std::string& name);
  // Says which service has died of its own accord, if one has.
  std::optional<std::string> failure() const;

 private:
  struct Entry {
    const plan::Service* service;
    std::unique_ptr<RunningProcess> running;
    bool ready = false;
  };
  void launch(Entry& entry);
  std::string title(const Entry& entry) const;

  const plan::Plan& plan_;
  Waiter& waiter_;
  const Redactor& redactor_;
  std::vector<Entry> entries_;
};

}  // namespace squall::runner
