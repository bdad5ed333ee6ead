#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "blast/slice.h"
#include "tasks/admission.h"

namespace squall::gateway {

// What the I/O threads notice of one dependency, armed or not. It outlasts a reload.
struct ObservedTraffic {
  std::atomic<std::uint64_t> examined;  // HTTP calls that were searched for a key
  std::atomic<std::uint64_t> keyed;
  blast::Arrivals arrivals;
  std::mutex mutex;
  std::string unreachable;                         // the latest reason
  std::optional<protocols::QueueCommand> receive;  // the worker's latest request for work
};

// All that an I/O thread must know to decide on a call. Each has its own copy, so reading takes no
// lock.
struct PolicySnapshot {
  struct Watched {
    std::string name;
    std::shared_ptr<ObservedTraffic> observed_traffic;
    std::vector<std::string> queues;
  };
  std::vector<Watched> dependencies;
  plan::Key key;
  bool samples_bodies = false;  // to learn how many carry a JSON key
  bool counts_arrivals = false;
  std::vector<std::shared_ptr<tasks::Admission>> armed;
  // Keys are remembered even with nothing armed, so that arming can leave out tasks under way.
  std::vector<plan::Key> remembered;
  std::shared_ptr<blast::RecentKeys> recent_keys;
};

class GatewayPolicy final : public tasks::CallPolicy {
 public:
  void set_policy(PolicySnapshot snapshot) { snapshot_ = std::move(snapshot); }

  std::optional<std::size_t> interest(const plan::Dependency& dependency,
                                      const protocols::Head& request) override;
  bool selects(const plan::Dependency& dependency, const protocols::Head& request,
               std::string_view body) override;
  std::unique_ptr<tasks::FleetBarrier> turn() override {
    return chosen_ == nullptr ? nullptr : chosen_->turn_for(chosen_key_);
  }
  bool stops_agent() const override { return false; }
  Watch watches(const plan::Dependency& dependency) override;
  std::optional<tasks::CallHandle> begin(const plan::Dependency& dependency,
                                         protocols::Request request,
                                         const protocols::Head* head) override;
  void unreachable(const plan::Dependency& dependency, const std::string& why) override;

 private:
  const PolicySnapshot::Watched* watched(const plan::Dependency& dependency) const;
  bool is_queue_call(const plan::Dependency& dependency, const protocols::Head& request) const;
  void count(const plan::Dependency& dependency, bool keyed) const;
  void remember(std::string_view key) const;
  void note_receive(const plan::Dependency& dependency, const protocols::Request& request) const;

  PolicySnapshot snapshot_;
  // Set by selects(), for the begin() that follows it. Null for a call to a queue.
  tasks::Admission* chosen_ = nullptr;
  std::string chosen_key_;
};

}  // namespace squall::gateway
