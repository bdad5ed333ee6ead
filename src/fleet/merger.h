#pragma once

#include <map>
#include <string>
#include <vector>

#include "history/log.h"

namespace squall::fleet {

// Makes one history of the events that the leader and the members saw.
class Merger {
 public:
  void add_own(history::Event event) { add(std::move(event), true); }
  void add_reported(history::Event event) { add(std::move(event), false); }
  // Some replica's calls went unseen between these times, so no task that was open can be judged.
  void mark_unobserved(Duration from, Duration until, std::string why);
  // Returns the events before `time`, sorted and numbered. Every member must have reported up to
  // it.
  history::Events release(Duration time);

 private:
  struct Waiting {
    history::Event event;
    bool own = false;
  };
  struct Unobserved {
    Duration from;
    Duration until;
    std::string why;
  };
  void add(history::Event event, bool own);
  bool belongs(const Waiting& next);
  void emit(history::Event event, history::Events& events);

  std::multimap<Duration, Waiting> waiting_;
  std::map<std::string, Duration> open_;  // when each began
  std::vector<Unobserved> unobserved_;
  std::uint64_t seq_ = 0;
  Duration latest_{};
  bool lifted_ = false;
};

}  // namespace squall::fleet
