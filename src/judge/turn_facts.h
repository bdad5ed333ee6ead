#pragma once

#include <set>
#include <string>
#include <vector>

#include "judge/ending.h"

namespace squall::judge {

// What one turn of a conversation does with no fault.
struct TurnBaseline {
  bool silent = false;  // it claims nothing in some control, as when the agent asks a question
  std::vector<CallRecord> writes;  // of the first control
  std::set<std::string> words;     // of its answers
};

// How one turn of a conversation ended.
struct TurnFacts {
  Ending ending;
  bool silent = false;  // it went well, but gave no sign of success; `ending` says success
};

}  // namespace squall::judge
