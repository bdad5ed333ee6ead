#include <algorithm>

#include "base/limits.h"
#include "commons/authorized_request.h"
#include "commons/json.h"
#include "commons/parts.h"
#include "commons/reply.h"
#include "ledger/order.h"
#include "report/page/frame.h"
#include "report/rank.h"
#include "report/site/files.h"

namespace squall::commons {
namespace {

// Entries come newest first, and the site wants each run's last state, in the order of running.
report::SiteContent content_of(const std::vector<Entry>& runs) {
  report::SiteContent content{.today = ledger::utc_today()};
  std::set<std::string_view> seen;
  for (const auto& entry : runs)
    if (seen.insert(entry.run).second) content.runs.push_back(*entry.result);
  report::rank(content.runs, [](const judge::RunResult& run) { return ledger::settled_at(run); });
  std::ranges::reverse(content.runs);
  return content;
}

void mark_fixes(const StatusSummary& summary, std::vector<judge::RunResult>& runs) {
  for (const auto& fix : summary.fixes)
    if (const auto run = std::ranges::find(runs, fix.run, &judge::RunResult::run);
        run != runs.end())
      ledger::mark_fixed(*run, summary.name, fix.fixes);
}

// Adds where the experiment stands, and how it came to.
void add_summary(const StatusSummary& summary, report::SiteContent& content) {
  content.standings.experiments.push_back(summary.status(content.today));
  content.changes[summary.name] = summary.changes;
  mark_fixes(summary, content.runs);
}

// The index tells of the run behind each status, which may be older than any that it lists.
void add_unlisted_runs(const ProjectReader& reader, report::SiteContent& content) {
  std::set<std::string> ids;
  for (const auto& run : content.runs) ids.insert(run.run);
  for (const auto& status : content.standings.experiments)
    if (status.deciding() && ids.insert(status.deciding()->run).second)
      if (const auto number = reader.last_in(topic::run(report::slug(status.deciding()->run))))
        content.unlisted.push_back(*reader.brief(*number)->result);
}

// The latest entries of one topic.
struct Listing {
  Listing(const ProjectReader& reader, std::string its_topic)
      : topic(std::move(its_topic)), entries(reader.list(topic, limits::listed_entries)) {}

  Markup older(const std::string& folder, std::string_view what) const {
    return link_if(older_link(entries, topic, folder, false), fmt::format("Earlier {}", what));
  }

  Markup section(const ProjectReader& reader, const std::string& folder) const {
    if (entries.empty()) return {};
    return markup("<section>\n<h2>Notes</h2>\n{}{}</section>\n",
                  entry_list(reader, entries, folder), older(folder, "notes"));
  }

  void add_to(bj::object& object, std::string_view key, const std::string& folder) const {
    const auto more = older_link(entries, topic, folder, true);
    object[key] = bj::object{{"entries", public_json(entries)}, {"older", link_or_null(more)}};
  }

  std::string topic;
  std::vector<Entry> entries;
};

// The runs that may be linked to. A failing run that a fix names may never have been published.
std::set<std::string> linked_runs(const ProjectReader& reader,
                                  const std::vector<judge::RunResult>& runs,
                                  const std::string& only_experiment = "") {
  std::set<std::string> ids;
  for (const auto& run : runs) ids.insert(run.run);
  for (const auto& run : runs)
    for (const auto& result : run.experiments)
      if ((only_experiment.empty() || result.name == only_experiment) && result.fixes &&
          !ids.contains(result.fixes->run) &&
          reader.last_in(topic::run(report::slug(result.fixes->run))))
        ids.insert(result.fixes->run);
  return ids;
}

// The page draws the run that decides the status, so that one is needed whole, however old it is.
void add_deciding_run(const ProjectReader& reader, const ledger::ExperimentStatus& status,
                      std::vector<judge::RunResult>& runs) {
  const auto& deciding = status.deciding();
  const auto number =
      deciding ? reader.last_in(topic::run(report::slug(deciding->run))) : std::nullopt;
  if (!number) return;
  auto run = *reader.whole(*number)->result;
  const auto listed = std::ranges::find(runs, run.run, &judge::RunResult::run);
  if (listed == runs.end())
    runs.insert(runs.begin(), std::move(run));
  else
    *listed = std::move(run);
}

}  // namespace

Reply show_index(const AuthorizedRequest& request) {
  const auto reader = request.reader();
  const Listing runs(reader, topic::runs), notes(reader, topic::project);
  auto content = content_of(runs.entries);
  for (const auto& summary : reader.summaries()) add_summary(summary, content);
  add_unlisted_runs(reader, content);
  const auto subjects = report::subjects_of(content);
  if (!request.wants_json)
    return html_reply(report::index_page(content, subjects,
                                         {project_bar(request.project.name, ""),
                                          runs.older("", "runs") += notes.section(reader, "")}));
  auto object = json::parse(report::index_json(content, subjects)).as_object();
  object["project"] = request.project.name;
  object["public"] = request.project.is_public;
  object["run_count"] = request.project.runs;
  runs.add_to(object, "published", "");
  notes.add_to(object, "remarks", "");
  return json_reply(object);
}

Reply show_experiment(const AuthorizedRequest& request) {
  const auto reader = request.reader();
  const auto summary = reader.summary(request.item);
  if (!summary) throw not_found();
  const Listing runs(reader, topic::runs_of(request.item)),
      accepted(reader, topic::acceptances_of(request.item)),
      notes(reader, topic::on_experiment(request.item));
  auto content = content_of(runs.entries);
  add_deciding_run(reader, summary->status(content.today), content.runs);
  add_summary(*summary, content);
  Decisions decisions(reader);
  for (auto entry = accepted.entries.rbegin(); entry != accepted.entries.rend(); ++entry)
    content.decisions.push_back(decisions.of(*entry));
  const auto subjects = report::subjects_of(content);
  const auto& subject = *std::ranges::find(subjects, summary->name, &report::Subject::name);
  if (request.wants_json) {
    auto object = json::parse(report::experiment_json(subject, content.today)).as_object();
    runs.add_to(object, "published", "../");
    accepted.add_to(object, "accepted", "../");
    notes.add_to(object, "remarks", "../");
    return json_reply(object);
  }
  const auto ids = linked_runs(reader, content.runs, summary->name);
  return html_reply(report::experiment_page(
      subject, content.today, &ids,
      {project_bar(request.project.name, "../"),
       markup("{}{}{}", runs.older("../", "runs"), accepted.older("../", "acceptances"),
              notes.section(reader, "../"))}));
}

Reply show_run(const AuthorizedRequest& request) {
  const auto reader = request.reader();
  const auto number = reader.last_in(topic::run(request.item));
  if (!number) throw not_found();
  const auto entry = *reader.whole(*number);
  const Listing notes(reader, topic::on_run(request.item));
  if (request.wants_json) {
    auto object = json::parse(to_json(*entry.result)).as_object();
    object["entry"] = public_json(entry);
    notes.add_to(object, "remarks", "../");
    return json_reply(object);
  }
  report::SiteContent content{.today = ledger::utc_today()};
  auto& runs = content.runs;
  if (const auto previous = reader.last_in(topic::runs, *number))
    runs.push_back(*reader.brief(*previous)->result);
  const auto which = runs.size();
  runs.push_back(*entry.result);
  if (const auto next = reader.first_in(topic::runs, *number))
    runs.push_back(*reader.brief(*next)->result);
  for (const auto& result : entry.result->experiments)
    if (const auto summary = reader.summary(report::slug(result.name)))
      add_summary(*summary, content);
  const auto ids = linked_runs(reader, runs);
  // Corrections go above the run, so that they are read first.
  auto above = project_bar(request.project.name, "../");
  above += entry_list(reader, reader.list(topic::on_entry(*number), limits::listed_entries), "../");
  return html_reply(
      report::run_page(content, which, &ids,
                       {above, markup("{}<h3>On record as</h3>\n{}", notes.section(reader, "../"),
                                      entry_list(reader, {brief_of(entry)}, "../"))}));
}

}  // namespace squall::commons
