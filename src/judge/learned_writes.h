#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "judge/learned_write.h"
#include "judge/trial.h"

namespace squall::judge {

// Whether the call may change something that matters, as far as its protocol and the file tell.
bool may_be_effect(const CallRecord& call);

// What tasks that met no fault wrote, and how often.
class LearnedWrites {
 public:
  struct Control {
    const Trial* trial;
    const TaskHistory* task;
  };
  // With what the judge needs to compare a treated task.
  struct Write : LearnedWrite {
    bool doubted_by_name = false;      // named like a lookup, a log or a cache
    bool returns_data = false;         // so a repeat that gets the same reply changed nothing
    bool admits_failure = false;       // its body reads so even with no fault
    bool repeats_exactly = false;      // a control sent one request twice
    bool repeats_alike = false;        // or two that differ only in ids
    std::set<std::string> made;        // the ids that the replies named
    std::set<std::string> reply_keys;  // the outermost fields that every reply has
  };

  LearnedWrites() = default;
  explicit LearnedWrites(const std::vector<Control>& controls);

  int controls() const { return controls_; }
  const std::deque<Write>& all() const { return writes_; }
  // Null for a call that no control made.
  const Write* find(const CallRecord& call) const;
  // Calls that differ only in ids share it.
  std::string key_of(const CallRecord& call) const;
  // The upstream accepted the call, but with a reply unlike every control's.
  bool has_strange_reply(const CallRecord& call) const;
  // Its reply names ids that no control's did.
  bool names_something_new(const CallRecord& call) const;

 private:
  void learn_names(const std::vector<Control>& controls);
  std::string template_of(const CallRecord& call) const;

  int controls_ = 0;
  std::set<std::string, std::less<>> steady_words_;  // parts of paths that are not ids
  std::set<std::string>
      named_by_ids_;  // templates whose hidden parts are the same in every control
  std::deque<Write> writes_;
  std::map<std::string, std::size_t> by_key_;
};

}  // namespace squall::judge
