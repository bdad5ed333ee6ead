#include <algorithm>

#include "base/text.h"
#include "tasks/tracker.h"

// What MCP adds to a call: annotations, sessions, and giving up without hanging up.
namespace squall::tasks {
namespace {

// Sooner than this, the same request again is a parallel one.
constexpr Duration shortest_timeout = 100ms;

}  // namespace

bool Tracker::session_is_dead(const OpenCall& call) const {
  return dead_sessions_.contains({call.name.dependency, call.request.rpc.session});
}

// Returns whether the message, though no task's work, must be followed.
bool Tracker::rpc_begins(OpenCall& call) {
  auto& request = call.request;
  if (!request.rpc.cancels.empty()) {
    const auto cancelled = std::find_if(calls_.rbegin(), calls_.rend(), [&](const auto& open) {
      const auto& rpc = open.second.request.rpc;
      return open.second.name.dependency == call.name.dependency &&
             rpc.session == request.rpc.session && rpc.id == request.rpc.cancels;
    });
    if (cancelled != calls_.rend()) give_up(cancelled->first, cancelled->second);
  }
  if (const auto tool = scope_.profile.tools.find({call.name.dependency, request.path});
      request.verb == "call" && tool != scope_.profile.tools.end()) {
    request.write = !tool->second.read_only;
    if (tool->second.idempotent && request.repeat_key.empty())
      request.repeat_key = request.path + " " + request.body;
  }
  // The handshake and the listings meet only a fault that names them.
  if (!request.rpc.id.empty() &&
      std::ranges::any_of(scope_.experiment.faults, [&](const plan::Fault& fault) {
        return !fault.target.verb.empty() && !contains(fault.target.verb, "*") &&
               fault.target.matches(call.name);
      }))
    request.housekeeping = false;
  return request.verb == "list" || session_is_dead(call);
}

void Tracker::learn_tools(const OpenCall& call, const protocols::Reply& reply) {
  for (const auto& tool : reply.tools)
    if (scope_.profile.tools.size() < limits::listed_tools)
      scope_.profile.tools[{call.name.dependency, tool.name}] = tool;
}

// Some clients time out without a word, and the only sign of it is that they ask again. A call
// that differs even by an id may be a parallel one, and a stream not yet broken has held up nobody.
void Tracker::supersede(const OpenCall& retry) {
  for (auto& [id, open] : calls_)
    if (open.task == retry.task && open.exact == retry.exact && open.held &&
        (open.answered || !open.action.stream) && retry.began - open.began >= shortest_timeout)
      give_up(id, open);
}

void Tracker::give_up(std::uint64_t id, OpenCall& call) {
  history::CallEnd end{.call = id,
                       .outcome = history::CallEnd::Outcome::abandoned,
                       .forwarded = call.action.forwards()};
  if (call.answered && call.action.delay > 0us && !call.action.stream &&
      call.action.breaks == faults::Action::Break::none)
    end.due_in = std::max(*call.answered + call.action.delay - scope_.log.now(), 0us);
  ended(std::move(end));
}

}  // namespace squall::tasks
