#pragma once

#include <set>
#include <string>

#include "base/redact.h"
#include "plan/plan.h"
#include "protocols/call.h"

namespace squall::tasks {

// Gives each call the name under which it is stored: the template of its path or key. Rules match
// the real name, and the judge tells calls apart by digests.
class CallNames {
 public:
  explicit CallNames(const plan::Experiment& experiment);

  // For a task that squall sent: words stay, and are from then on known to be no user's. The
  // redactor learns the tokens, which the agent may go on to print.
  plan::CallName of_canary(const plan::CallName& name, const protocols::Api* api,
                           Redactor& redactor);
  // For a user's task, where any word may be a name or a search: only known words stay.
  plan::CallName of_user(const plan::CallName& name, const protocols::Api* api,
                         const Redactor& redactor) const;

 private:
  void remember(std::string_view path);

  std::set<std::string, std::less<>> known_;  // parts of the file's patterns and canaries' paths
};

}  // namespace squall::tasks
