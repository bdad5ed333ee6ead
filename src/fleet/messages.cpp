#include "fleet/messages.h"

#include <fmt/core.h>

#include "base/json_fields.h"
#include "base/random.h"
#include "history/format.h"

namespace squall::blast {

BOOST_DESCRIBE_STRUCT(Stop, (), (reason, abort, ordered));

}  // namespace squall::blast

namespace squall::fleet {

BOOST_DESCRIBE_STRUCT(Replica, (), (id, label));
BOOST_DESCRIBE_STRUCT(ExperimentSpec, (), (experiment, terms, seed, by, started));
BOOST_DESCRIBE_STRUCT(ProgressReport, (),
                      (treated_room, control_room, older_tasks_open, stopped_by, treated, controls,
                       open, bad, faults_fired));
void fields(ProgressReport& x, auto&& f) {
  f("wraps_payload", x.profile.wraps_payload);
  f("stores_results", x.profile.stores_results);
}

BOOST_DESCRIBE_STRUCT(Enrolment, (),
                      (tag, id, key_bytes, group, live, fronted, mutation, key_hash));
void fields(Enrolment& x, auto&& f) { f("at_us", x.at); }

BOOST_DESCRIBE_STRUCT(FaultCount, (), (passed, fired, refused_credential, renewed));
void fields(FaultCount& x, auto&& f) { f("since_us", x.since); }

BOOST_DESCRIBE_STRUCT(FaultCounts, (), (tag, faults, traces));
BOOST_DESCRIBE_STRUCT(LeaderMessage, (), (kind, run, seq, task, member, tally));
void fields(LeaderMessage& x, auto&& f) {
  f("at_us", x.at);
  f("standing", x.progress_report);
  f("charter", x.spec);
}

// `events` is left out: they follow the JSON, as lines of a history.
BOOST_DESCRIBE_STRUCT(MemberMessage, (),
                      (run, from, seq, state, awaits_baseline, older_tasks_open, stop, claims,
                       following, missed, busy, tallies, turns_done, turns_wanted));
void fields(MemberMessage& x, auto&& f) {
  f("through_us", x.through);
  f("watch_for_us", x.aftermath.watch_for);
  f("doubt", x.aftermath.doubt);
  f("wraps_payload", x.profile.wraps_payload);
  f("stores_results", x.profile.stores_results);
}

// Replicas exchange events, so they must also agree on the history's format.
std::string terms_of(const plan::Experiment& experiment) {
  const auto radius = experiment.blast_radius.value_or(plan::BlastRadius{});
  auto text = fmt::format("{} {} {} {} {} {} {} {}", history::format_version, experiment.name,
                          experiment.fingerprint, radius.max_tasks, radius.duration.count(),
                          radius.percent.value_or(0), radius.allow_live_writes,
                          radius.allow_shared_credentials);
  for (const auto& [name, value] : radius.match_headers)
    text += fmt::format("\n{} {}", name, value);
  return digest(text, 12);
}

LeaderMessage halt_order(const std::string& experiment, const std::string& reason) {
  return {.kind = LeaderMessage::Kind::halt,
          .progress_report = {.stopped_by = reason},
          .spec = ExperimentSpec{.experiment = experiment}};
}

std::string to_json(const LeaderMessage& order) { return json::to_text(order); }

std::string to_json(const MemberMessage& report) {
  auto text = json::to_text(report);
  for (const auto& event : report.events) text.append("\n").append(history::to_line(event));
  return text;
}

LeaderMessage order_from(std::string_view text) {
  return json::from_text<LeaderMessage>(text, "a replica's message");
}

MemberMessage report_from(std::string_view text) {
  const auto lines = split(text, '\n');
  auto report = json::from_text<MemberMessage>(lines.front(), "a replica's message");
  for (std::size_t i = 1; i < lines.size(); ++i)
    report.events.push_back(history::event_from(lines[i]));
  return report;
}

}  // namespace squall::fleet
