#include "fleet/messages.h"

#include <fmt/core.h>

#include <boost/json/serialize.hpp>

#include "base/json_fields.h"
#include "base/random.h"
#include "history/format.h"

namespace squall::blast {

void fields(Stop& x, auto&& f) {
  f("reason", x.reason);
  f("abort", x.abort);
  f("ordered", x.ordered);
}

}  // namespace squall::blast

namespace squall::fleet {

void fields(Replica& x, auto&& f) {
  f("id", x.id);
  f("label", x.label);
}

void fields(ExperimentSpec& x, auto&& f) {
  f("experiment", x.experiment);
  f("terms", x.terms);
  f("seed", x.seed);
  f("by", x.by);
  f("started", x.started);
}

void fields(ProgressReport& x, auto&& f) {
  f("treated_room", x.treated_room);
  f("control_room", x.control_room);
  f("older_tasks_open", x.older_tasks_open);
  f("wraps_payload", x.profile.wraps_payload);
  f("stores_results", x.profile.stores_results);
  f("stopped_by", x.stopped_by);
  f("treated", x.treated);
  f("controls", x.controls);
  f("open", x.open);
  f("bad", x.bad);
  f("faults_fired", x.faults_fired);
}

void fields(Enrolment& x, auto&& f) {
  f("tag", x.tag);
  f("id", x.id);
  f("key_bytes", x.key_bytes);
  f("group", x.group);
  f("live", x.live);
  f("fronted", x.fronted);
  f("mutation", x.mutation);
  f("key_hash", x.key_hash);
  f("at_us", x.at);
}

void fields(FaultCount& x, auto&& f) {
  f("passed", x.passed);
  f("fired", x.fired);
  f("since_us", x.since);
  f("refused_credential", x.refused_credential);
  f("renewed", x.renewed);
}

void fields(FaultCounts& x, auto&& f) {
  f("tag", x.tag);
  f("faults", x.faults);
  f("traces", x.traces);
}

void fields(LeaderMessage& x, auto&& f) {
  f("kind", x.kind);
  f("run", x.run);
  f("seq", x.seq);
  f("at_us", x.at);
  f("standing", x.progress_report);
  f("charter", x.spec);
  f("task", x.task);
  f("member", x.member);
  f("tally", x.tally);
}

// The events apart, which follow as lines of a history.
void fields(MemberMessage& x, auto&& f) {
  f("run", x.run);
  f("from", x.from);
  f("seq", x.seq);
  f("state", x.state);
  f("through_us", x.through);
  f("awaits_baseline", x.awaits_baseline);
  f("watch_for_us", x.aftermath.watch_for);
  f("doubt", x.aftermath.doubt);
  f("older_tasks_open", x.older_tasks_open);
  f("wraps_payload", x.profile.wraps_payload);
  f("stores_results", x.profile.stores_results);
  f("stop", x.stop);
  f("claims", x.claims);
  f("following", x.following);
  f("missed", x.missed);
  f("busy", x.busy);
  f("tallies", x.tallies);
  f("turns_done", x.turns_done);
  f("turns_wanted", x.turns_wanted);
}

namespace {

template <class Message>
Message message_from(std::string_view text) {
  return json::from_text<Message>(text, "a replica's message");
}

}  // namespace

std::string terms_of(const plan::Experiment& experiment) {
  const auto radius = experiment.blast_radius.value_or(plan::BlastRadius{});
  auto text = fmt::format("{} {} {} {} {} {} {}", experiment.name, experiment.fingerprint,
                          radius.max_tasks, radius.duration.count(), radius.percent.value_or(0),
                          radius.allow_live_writes, radius.allow_shared_credentials);
  for (const auto& [name, value] : radius.match_headers)
    text += fmt::format("\n{} {}", name, value);
  return digest(text, 12);
}

LeaderMessage halt_order(const std::string& experiment, const std::string& reason) {
  return {.kind = LeaderMessage::Kind::halt,
          .progress_report = {.stopped_by = reason},
          .spec = ExperimentSpec{.experiment = experiment}};
}

std::string to_json(const LeaderMessage& order) {
  return boost::json::serialize(json::write(order));
}

std::string to_json(const MemberMessage& report) {
  auto text = boost::json::serialize(json::write(report));
  for (const auto& event : report.events) text.append("\n").append(history::to_line(event));
  return text;
}

LeaderMessage order_from(std::string_view text) { return message_from<LeaderMessage>(text); }

MemberMessage report_from(std::string_view text) {
  const auto lines = split(text, '\n');
  auto report = message_from<MemberMessage>(lines.front());
  for (std::size_t i = 1; i < lines.size(); ++i)
    report.events.push_back(history::event_from(lines[i]));
  return report;
}

}  // namespace squall::fleet
