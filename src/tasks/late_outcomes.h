#pragma once

#include <map>
#include <optional>
#include <string>

#include "tasks/open_call.h"

namespace squall::tasks {

// The calls whose outcome comes in the reply to another request: one that became a background task
// on its server, or one that is answered on a stream of its session.
class LateOutcomes {
 public:
  struct Settled {
    OpenCall call;
    protocols::Reply reply;
  };

  // A stream may bring the response before the request's own reply comes, so the call is awaited
  // from its start.
  void begun(const OpenCall& call);
  // Takes a call's own reply. Returns false if the call has been settled, and this says less.
  bool answered(const OpenCall& call, const protocols::Reply& reply);
  // The earlier call whose outcome this reply holds, if any.
  std::optional<Settled> settled_by(const OpenCall& call, const protocols::Reply& reply);

 private:
  using Key = std::pair<std::string, std::string>;  // with the dependency
  void await(const OpenCall& call, const std::string& key);

  std::map<Key, OpenCall> awaited_;
};

}  // namespace squall::tasks
