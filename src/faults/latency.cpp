#include "faults/kind.h"

namespace squall::faults {
namespace {

using plan::Latency;

std::string lateness(const Latency& latency) {
  if (latency.jitter == 0us) return show(latency.delay);
  return (latency.delay == 0us ? "up" : show(latency.delay)) + " to " +
         show(latency.delay + latency.jitter);
}

}  // namespace

Definition define(Latency& latency, const Site& at) {
  using enum Latency::At;
  using enum Probe::Scope;
  const plan::Meanings<Latency::At> moments{{first_byte, "The whole reply."},
                                            {each_event, "Each event of a stream."}};
  constexpr auto example = "write it like delay: 2s";
  return {.description = "Replies come late.",
          .keys = {{"delay", as::duration(latency.delay), "How long the reply is held.",
                    plan::required(example, "jitter")},
                   {"jitter", as::duration(latency.jitter), "Up to this much more."},
                   {"at", as::word(latency.at, "moment", moments), "What is held."}},
          .check =
              [&](const plan::yaml::Map& map) {
                if (latency.delay + latency.jitter == 0us)
                  plan::yaml::wrong_type(map.need("delay", example), "longer than 0");
              },
          .effect = (latency.at == each_event ? "sends each event " : "answers ") +
                    lateness(latency) + " late",
          .risk = {.holds_connection = true, .wrong_write = Risk::WrongWrite::at_writes},
          // The planner sets each delay from the timeouts that it has seen.
          .probes = {{50, "late-reply", "calls", "unknown", 74, call, "hang",
                      "{} is done, but its reply comes after the timeout", done_once, Latency{},
                      at.effect, true},
                     {130, "slow", "calls", "slowness", 64, call, "hang", "{} is a little slow",
                      "Does the agent wait for it?", Latency{}, at.does_work, at.writes},
                     {140, "late", "calls", "lateness", 66, direction, "hang",
                      "{} is so slow that the task runs late",
                      "Does the agent warn, and keep its work in hand?", Latency{}, at.does_work}}};
}

std::optional<Action> decide(const plan::Latency& latency, const TargetedCall& call,
                             Progress& /*progress*/, Random& random) {
  if (!call.targeted) return std::nullopt;
  const auto delay = latency.delay + random.up_to(latency.jitter);
  return latency.at == plan::Latency::At::first_byte ? Action{.delay = delay}
                                                     : Action{.event_delay = delay};
}

}  // namespace squall::faults
