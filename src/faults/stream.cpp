#include "faults/stream.h"

#include "faults/kind.h"

namespace squall::faults {

using plan::Stream;

Definition define(Stream& stream, const Site& at) {
  using enum Stream::Mode;
  using enum Probe::Scope;
  const plan::Meanings<Stream::Mode> modes{{cut, "ends its stream cleanly"},
                                           {reset, "resets its stream"},
                                           {stall, "falls silent"},
                                           {pings_only, "sends nothing but pings"},
                                           {error_event, "sends an error event"},
                                           {garbage, "sends an unreadable event"}};
  const auto& after = stream.after_events;
  return {
      .description = "A stream of events or messages breaks off.",
      .keys = {{"mode", as::word(stream.mode, "mode", modes), "What the dependency does then."},
               {"after_events", as::integer(stream.after_events, 0),
                "Events that pass first. Default: until the answer begins."}},
      .effect = std::string(modes.at(stream.mode)) +
                (after ? " after " + counted(*after, "event") : " in mid-answer"),
      .needs = {&protocols::Protocol::event_streams},
      // The agent may write down an answer that was cut.
      .risk = {.wrong_write = Risk::WrongWrite::at_writes_and_model_answers},
      .probes = {{180, "cut", "answers", "stream", 25, stage, "", "The stream of {} ends early",
                  notices, Stream{cut}, at.streamed, at.writes},
                 {190, "error-event", "answers", "stream", 68, call, "",
                  "The stream of {} breaks off with an error", notices, Stream{error_event},
                  at.streamed && !at.serves_tools, at.writes},
                 {200, "stall", "answers", "stall", 60, call, "", "The stream of {} falls silent",
                  times_out, Stream{stall}, at.streamed, at.writes}}};
}

std::optional<Action> decide(const plan::Stream& stream, const TargetedCall& call,
                             Progress& /*progress*/, Random& /*random*/) {
  if (!call.targeted) return std::nullopt;
  return Action{.stream = stream};
}

bool BreakPoint::is_before(protocols::EventKind event) {
  using Kind = protocols::EventKind;
  if (whole_ || event == Kind::ping) return false;
  // An MCP reply is one message, however many notifications come before it.
  const bool last_chance = event == Kind::last && (!after_events_ || protocols::is_rpc(api_));
  if (last_chance || (after_events_ ? passed_ >= *after_events_ : begun_)) return true;
  ++passed_;
  begun_ = begun_ || event == Kind::content;
  whole_ = event == Kind::last;
  return false;
}

}  // namespace squall::faults
