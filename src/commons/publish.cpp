#include "commons/publish.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/limits.h"
#include "base/random.h"
#include "commons/json.h"
#include "ledger/detail.h"
#include "ledger/order.h"
#include "report/page/frame.h"

namespace squall::commons {
namespace {

std::string key_of(const ledger::Acceptance& acceptance) {
  return digest(ledger::to_detail(acceptance), 32);
}

// Counted to bound memory: each "{}" becomes a whole struct with default members.
std::size_t objects_in(const bj::value& value) {
  std::size_t count = value.is_object() ? 1 : 0;
  if (const auto* object = value.if_object())
    for (const auto& member : *object) count += objects_in(member.value());
  if (const auto* array = value.if_array())
    for (const auto& item : *array) count += objects_in(item);
  return count;
}

void check_name(const std::string& name, std::string_view what) {
  if (name.empty() || characters(name) > limits::name_bytes || printable(name) != name)
    throw UsageError("{} must be 1 to {} printable characters", what, limits::name_bytes);
}

void check_run(const judge::RunResult& run) {
  if (run.version != 1) throw UsageError("the run is in a newer format; upgrade the commons");
  check_name(run.run, "a run's id");
  if (!ledger::parse_time(run.started))
    throw UsageError("\"started\" must be a time such as 2030-01-31T09:00:00Z");
  if (run.experiments.empty()) throw UsageError("the run has no experiment");
  std::set<std::string> names;
  for (const auto& experiment : run.experiments) {
    check_name(experiment.name, "an experiment's name");
    if (!names.insert(experiment.name).second)
      throw UsageError("the run has {} twice", experiment.name);
    if (experiment.trials < 1 || experiment.trials > limits::trials)
      throw UsageError("\"trials\" must be from 1 to {}", limits::trials);
  }
}

ledger::Acceptance checked_acceptance(const bj::value& value) {
  auto acceptance = ledger::acceptance_from_detail(bj::serialize(value));
  check_name(acceptance.experiment, "an acceptance's experiment");
  if (acceptance.retired && !ledger::parse_time(acceptance.retired->at))
    throw UsageError("a retirement's \"at\" must be a time such as 2030-01-31T09:00:00Z");
  if (acceptance.by.empty() || acceptance.reason.empty() || acceptance.accepts.empty() ||
      acceptance.until == ledger::Date{})
    throw UsageError("an acceptance needs \"by\", \"reason\", \"accepts\" and a date in \"until\"");
  return acceptance;
}

void check_room(const ProjectWriter& writer, const Publication& publication) {
  std::set<std::string> names;
  for (const auto& experiment : publication.run.experiments)
    names.insert(report::slug(experiment.name));
  if (publication.acceptances)
    for (const auto& acceptance : *publication.acceptances)
      names.insert(report::slug(acceptance.experiment));
  const auto known = writer.database.query(
      "SELECT experiment FROM commons_courses WHERE project = $1", {writer.project.name});
  for (const auto& row : known) names.insert(row[0]);
  if (names.size() > std::max(limits::project_experiments, known.size()))
    throw Refused(422, fmt::format("a project holds at most {} experiments; start another",
                                   limits::project_experiments));
  if (writer.project.entries == 0 &&
      all_projects(writer.database).size() >= limits::commons_projects)
    throw Refused(422, "the commons has no room for another project");
}

// Whether `run` is the stored run, published again. After a removal the two differ, but the repeat
// must still succeed without restoring the text.
bool is_repeat(const Entry& stored, judge::RunResult run) {
  run.by = stored.result->by;
  run.history = stored.result->history;
  return !stored.removals.empty() || (run.unfinished && run.started == stored.result->started) ||
         to_json(run) == to_json(*stored.result);
}

// Only a run withdraws an acceptance. A checkout that has that run, or a later one, has been
// without the acceptance, so it did not keep it from before.
bool is_accepted_again(const StatusSummary& summary, const judge::RunResult& run,
                       const ledger::Acceptance& acceptance) {
  return summary.has_none_after(run) &&
         std::ranges::none_of(summary.acceptances, [&](const auto& held) {
           return acceptance.replaces(held.acceptance);
         });
}

int withdraw_missing(ProjectWriter& writer, const Author& author, const Publication& publication) {
  std::set<std::string> keys;
  for (const auto& acceptance : *publication.acceptances) keys.insert(key_of(acceptance));
  int withdrawn = 0;
  for (const auto& experiment : publication.run.experiments)
    for (const auto& held : std::vector(writer.summary_of(experiment.name).acceptances)) {
      if (keys.contains(held.key) ||
          !writer.summary_of(experiment.name).is_latest(publication.run.run))
        continue;
      withdraw(writer, author, experiment.name, held.key);
      ++withdrawn;
    }
  return withdrawn;
}

}  // namespace

std::string publication_text(const Publication& publication) {
  bj::object object{{"version", 1}, {"run", json::parse(to_json(publication.run))}};
  if (publication.acceptances) {
    auto& items = object["acceptances"].emplace_array();
    for (const auto& acceptance : *publication.acceptances)
      items.push_back(json::parse(ledger::to_detail(acceptance)));
  }
  return bj::serialize(object);
}

Publication publication_from(std::string_view text) {
  const auto value = json::parse(text);
  const auto* object = value.if_object();
  if (!object || !object->contains("run") || !object->contains("version"))
    throw UsageError("it must be an object with \"version\" and \"run\"");
  if (object->at("version") != 1) throw UsageError("only version 1 is known; upgrade the commons");
  if (objects_in(value) > limits::published_objects)
    throw Refused(413, fmt::format("the run has more than {} tasks, marks and findings",
                                   limits::published_objects));
  Publication publication{judge::result_from_json(bj::serialize(object->at("run")))};
  check_run(publication.run);
  if (const auto* acceptances = object->if_contains("acceptances")) {
    if (!acceptances->is_array() || acceptances->get_array().size() > limits::project_experiments)
      json::wrong_type("acceptances");
    publication.acceptances.emplace();
    for (const auto& item : acceptances->get_array())
      publication.acceptances->push_back(checked_acceptance(item));
  }
  return publication;
}

Receipt publish(ProjectWriter& writer, const Author& author, const Publication& publication) {
  check_room(writer, publication);
  const auto earlier = entry_for(writer, publication.run);
  if (earlier && !is_repeat(*writer.whole(*earlier), publication.run))
    throw Refused(409, fmt::format("another run is on record as {}, and a run is never replaced. "
                                   "Add a correction to entry {} instead",
                                   publication.run.run, *earlier));
  Receipt receipt{earlier ? *earlier : add_run(writer, author, publication.run), !earlier};
  if (!publication.acceptances) return receipt;
  // A repeat, or a run that is published after a later one, may come from an old checkout. So it
  // can add an acceptance and never undo one.
  const bool is_newest =
      receipt.created &&
      std::ranges::any_of(publication.run.experiments, [&](const auto& experiment) {
        return writer.summary_of(experiment.name).is_latest(publication.run.run);
      });
  std::set<std::string> stale, keys;
  for (const auto& acceptance : *publication.acceptances) {
    const auto& summary = writer.summary_of(acceptance.experiment);
    const auto& key = *keys.insert(key_of(acceptance)).first;
    if (add_acceptance(writer, author, acceptance,
                       is_newest || is_accepted_again(summary, publication.run, acceptance)))
      ++receipt.acceptances;
    else if (!summary.holds(key))
      stale.insert(acceptance.experiment);
  }
  if (is_newest) receipt.acceptances += withdraw_missing(writer, author, publication);
  for (const auto& experiment : publication.run.experiments)
    for (const auto& held : writer.summary_of(experiment.name).acceptances)
      if (!keys.contains(held.key)) stale.insert(experiment.name);
  receipt.not_updated.assign(stale.begin(), stale.end());
  receipt.not_updated.resize(std::min(stale.size(), limits::listed_entries));
  return receipt;
}

std::optional<Number> entry_for(const ProjectReader& reader, const judge::RunResult& run) {
  const auto number = reader.last_in(topic::run(report::slug(run.run)));
  if (!number) return std::nullopt;
  const auto stored = *reader.brief(*number);
  // Text that was removed must not come back.
  const bool is_outdated = stored.result->started == run.started && stored.removals.empty() &&
                           ledger::supersedes(run, *stored.result);
  return is_outdated ? std::nullopt : number;
}

Number add_run(ProjectWriter& writer, const Author& author, const judge::RunResult& run) {
  Entry entry{.kind = Entry::Kind::run, .author = author, .run = run.run, .result = run};
  entry.result->by = describe(author);
  return writer.append(std::move(entry));
}

bool add_acceptance(ProjectWriter& writer, const Author& author,
                    const ledger::Acceptance& acceptance, bool revives) {
  const auto key = key_of(acceptance);
  if (writer.summary_of(acceptance.experiment).holds(key)) return false;
  const auto earlier = writer.last_in(topic::acceptance(key));
  if (earlier && !revives) return false;
  // The stored wording is the one from which any leak has been removed.
  auto entry = earlier ? *writer.brief(*earlier)
                       : Entry{.kind = Entry::Kind::acceptance,
                               .experiment = acceptance.experiment,
                               .key = key,
                               .acceptance = acceptance};
  entry.author = author;
  entry.at.clear();
  writer.append(std::move(entry));
  return true;
}

void withdraw(ProjectWriter& writer, const Author& author, const std::string& experiment,
              const std::string& key) {
  writer.append(
      {.kind = Entry::Kind::withdrawal, .author = author, .experiment = experiment, .key = key});
}

}  // namespace squall::commons
