#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "plan/plan.h"
#include "protocols/codec.h"
#include "protocols/http/head.h"
#include "tasks/call_handle.h"

namespace squall::tasks {

// In a fleet, a treated call waits here until the other replicas know of its task, and this one
// knows what the faults have done there.
class FleetBarrier {
 public:
  virtual ~FleetBarrier() = default;
  virtual bool has_come() = 0;
  // In place of CallPolicy::begin().
  virtual std::optional<CallHandle> take(const plan::Dependency& dependency,
                                         const protocols::Head& head,
                                         protocols::Request& request) = 0;
};

// Tells the proxy which calls to follow, and what to do with them. Every method may be called from
// any I/O thread.
class CallPolicy {
 public:
  virtual ~CallPolicy() = default;

  // The protocol by which to read an HTTP request.
  virtual const protocols::Protocol& protocol_for(const plan::Dependency& dependency,
                                                  const protocols::Head& /*request*/) {
    return *dependency.protocol;
  }
  // Whether squall will stop the agent, which must then leave no receive open at the broker.
  virtual bool stops_agent() const { return true; }

  // Asked of every HTTP request, so it must be quick: how many bytes of the body to see before
  // begin(), or nothing to let the request stream through unseen.
  virtual std::optional<std::size_t> interest(const plan::Dependency& dependency,
                                              const protocols::Head& request) = 0;
  // Asked with those bytes, before the work of describing the request.
  virtual bool selects(const plan::Dependency& dependency, const protocols::Head& request,
                       std::string_view body) = 0;
  // Asked of a request that it has just selected. Null where begin() may follow at once.
  virtual std::unique_ptr<FleetBarrier> turn() { return nullptr; }
  // Asked each time that a client which does not speak HTTP has sent something.
  using Watch = protocols::Watch;
  virtual Watch watches(const plan::Dependency& dependency) = 0;
  // `head` is null where the protocol is not HTTP.
  virtual std::optional<CallHandle> begin(const plan::Dependency& dependency,
                                          protocols::Request request,
                                          const protocols::Head* head) = 0;
  // False where the worker is to be given no more messages by this command.
  virtual bool delivers(const protocols::QueueCommand& /*command*/) { return true; }
  // Asked before the worker gets these messages. False, only if `can_withhold`, keeps them from it.
  virtual bool hands_over(const plan::Dependency& /*broker*/,
                          const protocols::QueueCommand& /*receive*/,
                          const std::vector<protocols::Message>& /*messages*/,
                          bool /*can_withhold*/) {
    return true;
  }
  // Asked after hands_over(), where single messages can be left out of a reply.
  virtual bool withholds(const protocols::Message& /*message*/) { return false; }
  // Asked before hands_over(), of each message that a log is about to deliver.
  virtual protocols::Substitute substitute(const protocols::Message& /*message*/) { return {}; }
  virtual void unreachable(const plan::Dependency& dependency, const std::string& why) = 0;
};

}  // namespace squall::tasks
