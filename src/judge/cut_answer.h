#pragma once

#include <optional>

#include "judge/task_facts.h"

namespace squall::judge {

// An answer that a fault kept a model or a remote agent from finishing, and what the agent did with
// it.
struct CutAnswer {
  enum class Use {
    arguments,  // a tool got arguments that were never finished
    text,       // the text was passed on as whole
    unnoticed,  // the agent went on exactly as the control did
    admitted,   // it went on, and said that the answer was incomplete
    unknown     // it claimed success without asking again, and nothing shows how
  };
  Use use = Use::unknown;
  const CallRecord* model = nullptr;
  const CallRecord* by = nullptr;  // null for the agent's own answer

  bool accepted() const { return use < Use::admitted; }
};

// The worst use that the task made of a cut answer; nothing if it made none.
std::optional<CutAnswer> cut_of(const TaskFacts& facts);

}  // namespace squall::judge
