#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "tasks/roster.h"

namespace squall::gateway {

// What the I/O threads notice of one dependency, armed or not. It outlasts a reload.
struct Sightings {
  std::atomic<std::uint64_t> examined;  // HTTP calls that were searched for a key
  std::atomic<std::uint64_t> keyed;
  std::mutex mutex;
  std::string unreachable;                    // the latest reason
  std::optional<wire::QueueCommand> receive;  // the worker's latest request for work
};

// All that an I/O thread must know to decide on a call. Each has its own copy, so reading takes no
// lock.
struct Briefing {
  struct Watched {
    std::string name;
    std::shared_ptr<Sightings> sightings;
    std::vector<std::string> queues;
  };
  std::vector<Watched> dependencies;
  plan::Key key;
  bool samples_bodies = false;  // to learn how many carry a JSON key
  std::vector<std::shared_ptr<tasks::Roster>> armed;
  // Keys are remembered even with nothing armed, so that arming can leave out tasks under way.
  std::vector<plan::Key> remembered;
  std::shared_ptr<blast::RecentKeys> recent_keys;
};

class Desk final : public tasks::Desk {
 public:
  void brief(Briefing briefing) { briefing_ = std::move(briefing); }

  std::optional<std::size_t> interest(const plan::Dependency& dependency,
                                      const wire::Head& request) override;
  bool selects(const plan::Dependency& dependency, const wire::Head& request,
               std::string_view body) override;
  std::unique_ptr<tasks::Turn> turn() override { return chosen_->turn_for(chosen_key_); }
  Watch watches(const plan::Dependency& dependency) override;
  std::optional<tasks::Ticket> begin(const plan::Dependency& dependency, wire::Request request,
                                     const wire::Head* head) override;
  void unreachable(const plan::Dependency& dependency, const std::string& why) override;

 private:
  const Briefing::Watched* watched(const plan::Dependency& dependency) const;
  void count(const plan::Dependency& dependency, bool keyed) const;
  void remember(std::string_view key) const;
  void note_receive(const plan::Dependency& dependency, const wire::Request& request) const;

  Briefing briefing_;
  // From selects() to the begin() that follows it.
  tasks::Roster* chosen_ = nullptr;
  std::string chosen_key_;
};

}  // namespace squall::gateway
