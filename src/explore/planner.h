#pragma once

#include <deque>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "explore/case.h"
#include "explore/probes.h"
#include "judge/exploration.h"

namespace squall::explore {

// Decides what to try next from what has been seen. It runs nothing and reads no clock.
class Planner {
 public:
  Planner(const plan::Plan& plan, CallInventory inventory);

  // The remaining case that is likeliest to fail. Nothing if all the rest depend on a running case.
  std::optional<Case> next();
  // May be called again for a case, when a rerun has shown otherwise.
  void settle(std::size_t id, const Observation& seen, const std::string& experiment);
  // For a pass that a late retry could still have spoiled. It guides the search, but the case
  // counts as untried until it has run again with the full wait, after all the others.
  void settle_provisionally(std::size_t id, const Observation& seen);

  std::size_t left() const;
  std::size_t tried() const;
  std::vector<judge::GridRow> grid() const;
  int single_faults() const;
  // One trial for each single fault, and one for each pair that a file could hold.
  long exhaustive_trials() const;

 private:
  struct Entry {
    Case made;
    const Probe* probe = nullptr;
    InjectionPoint point;  // of the task, only `call` is set
    std::size_t row = 0;
    int rank = 0;
    std::optional<std::size_t> parent;  // the case that revealed the point
    bool retry = false;                 // the point is the second attempt at the parent's
    bool running = false;
    bool provisional = false;
    judge::Cell cell;
    Observation seen;

    bool open() const { return cell.state == judge::Cell::State::untried; }
  };

  // planner.cpp
  Entry& add(const Probe& probe, const InjectionPoint& point, std::size_t row, Faults faults,
             const std::string& subject);
  void add_point(const InjectionPoint& point);
  void add_task();
  const Entry* alone(const InjectionPoint& point, std::string_view probe) const;
  bool is_ready(const Entry& entry) const;
  std::optional<Case> next_provisional();

  // equivalence.cpp. Each gives the reason not to run the case, if there is one.
  std::optional<std::string> out_of_scope(const Entry& entry) const;
  std::optional<std::string> foregone(const Entry& entry) const;
  std::optional<std::string> shape(Entry& entry) const;
  std::optional<std::string> shape_lateness(Entry& entry, const Observation& hang) const;

  // pairs.cpp
  void add_revealed(const Entry& parent);
  void add_retry(const Entry& parent);
  void add_pairs(const Entry& parent, const plan::Fault& first, const InjectionPoint& point,
                 bool retry, std::initializer_list<std::string_view> probes);

  const plan::Plan& plan_;
  CallInventory inventory_;
  std::deque<Entry> entries_;
  std::vector<judge::GridRow> rows_;
  std::set<std::string> names_;
  std::set<std::string> revealed_;
};

}  // namespace squall::explore
