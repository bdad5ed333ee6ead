#include "report/site.h"

#include <algorithm>
#include <map>

#include "report/caveats.h"
#include "report/page/frame.h"
#include "report/site/files.h"

namespace squall::report {
namespace {

judge::ExperimentResult without_evidence(const judge::ExperimentResult& whole) {
  judge::ExperimentResult brief{.name = whole.name,
                                .question = whole.question,
                                .fingerprint = whole.fingerprint,
                                .verdict = whole.verdict,
                                .reason = whole.reason,
                                .status = whole.status,
                                .incomplete = whole.incomplete,
                                .tasks = sample_tasks(whole),
                                .stopped_by = whole.stopped_by,
                                .acceptance = whole.acceptance,
                                .fixes = whole.fixes,
                                .held_open = whole.held_open,
                                .file = whole.file,
                                .settled_us = whole.settled_us};
  brief.findings.reserve(whole.findings.size());
  for (const auto& finding : whole.findings)
    brief.findings.push_back(
        {.id = finding.id, .severity = finding.severity, .count = finding.count});
  return brief;
}

// An experiment that has left the file is told by its last run, which any run may turn out to be.
bool may_decide(const ledger::ExperimentStatuses& standings, const std::string& run,
                const std::string& experiment) {
  const auto standing =
      std::ranges::find(standings.experiments, experiment, &ledger::ExperimentStatus::name);
  return standing == standings.experiments.end() ||
         (standing->deciding() && standing->deciding()->run == run);
}

// `failed` has the fingerprint with which each experiment last failed.
void note_run(SiteContent& content, const judge::RunResult& run,
              std::map<std::string, std::string>& failed) {
  for (const auto& result : run.experiments) {
    if (!content.standing_of(result)) continue;
    const auto failure = failed.find(result.name);
    const bool fails =
        result.status == judge::Status::open || result.status == judge::Status::accepted;
    // Only a fix ends a failure, though a run that did not know of it may say "passed".
    if (!fails && !result.fixes && failure != failed.end() && failure->second == result.fingerprint)
      continue;
    if (fails && !result.held_open)
      failed[result.name] = result.fingerprint;
    else if (result.fixes)
      failed.erase(result.name);
    note_change(
        content.changes[result.name],
        {.experiment = result.name, .to = result.status, .at = run.started, .run = run.run});
  }
}

}  // namespace

std::string_view Decision::state(ledger::Date today) const {
  if (end != End::none) return end == End::replaced ? "replaced" : "withdrawn";
  return terms.retired ? "retired" : terms.until < today ? "lapsed" : "in force";
}

std::vector<Decision> decisions_of(
    const std::vector<std::pair<ledger::Acceptance, std::string>>& stored,
    const std::vector<ledger::Acceptance>& in_force) {
  std::vector<Decision> decisions;
  decisions.reserve(stored.size());
  for (const auto& [terms, at] : stored) decisions.push_back({terms, at});
  for (const auto& terms : in_force)
    if (std::ranges::count(decisions, terms, &Decision::terms) == 0) decisions.push_back({terms});
  for (auto one = decisions.begin(); one != decisions.end(); ++one) {
    if (std::ranges::count(in_force, one->terms) > 0) continue;
    const auto replaces = [&](const ledger::Acceptance& other) {
      return other.replaces(one->terms);
    };
    const bool replaced =
        std::ranges::any_of(one + 1, decisions.end(), replaces, &Decision::terms) ||
        std::ranges::any_of(in_force, replaces);
    one->end = replaced ? Decision::End::replaced : Decision::End::withdrawn;
  }
  return decisions;
}

const ledger::ExperimentStatus* SiteContent::standing_of(
    const judge::ExperimentResult& result) const {
  const auto found =
      std::ranges::find(standings.experiments, result.name, &ledger::ExperimentStatus::name);
  if (found == standings.experiments.end()) return nullptr;
  // A file that was renamed keeps its runs.
  const bool is_ours = file.empty() || result.file.empty() || result.file == file ||
                       (found->deciding() && found->deciding()->file == result.file);
  return is_ours ? &*found : nullptr;
}

Changes SiteContent::changes_by(const judge::RunResult& run) const {
  Changes made;
  for (const auto& result : run.experiments)
    if (const auto found = changes.find(result.name); found != changes.end())
      for (const auto& change : found->second)
        if (change.run == run.run && change.is_news()) made.push_back(change);
  rank_changes(made);
  return made;
}

Changes SiteContent::latest_changes() const {
  Changes latest;
  for (const auto& standing : standings.experiments) {
    const auto found = changes.find(standing.name);
    Changes last;
    if (found != changes.end() && !found->second.empty()) last = {found->second.back()};
    // A status can change with no run, as when an acceptance lapses.
    note_status(last, standing);
    const bool has_status = standing.status || standing.retirement;
    if (has_status && !last.empty() && last.back().is_news()) latest.push_back(last.back());
  }
  rank_changes(latest);
  return latest;
}

judge::RunResult brief_of(const judge::RunResult& run) {
  judge::RunResult brief{
      .run = run.run, .seed = run.seed, .started = run.started, .by = run.by, .commit = run.commit};
  brief.removed = run.removed;
  brief.unfinished = run.unfinished;
  brief.experiments.reserve(run.experiments.size());
  for (const auto& experiment : run.experiments)
    brief.experiments.push_back(without_evidence(experiment));
  return brief;
}

std::size_t write_site(SiteContent content, const EachRun& each_run, const WriteFile& write) {
  auto& runs = content.runs;
  std::set<std::string> ids;
  std::map<std::string, judge::ExperimentResult> deciding;  // by name
  std::map<std::string, std::string> failed;
  const auto write_run = [&](std::size_t which) {
    auto& run = runs[which];
    const auto path = "runs/" + slug(run.run);
    write(path + ".json", judge::to_json(run));
    write(path + ".html", run_page(content, which, &ids));
    for (const auto& result : run.experiments)
      if (may_decide(content.standings, run.run, result.name)) deciding[result.name] = result;
    run = brief_of(run);
  };
  // A run's page links to the next, so it waits for that one.
  each_run([&](judge::RunResult run) {
    ids.insert(run.run);
    note_run(content, run, failed);
    runs.push_back(std::move(run));
    if (runs.size() > 1) write_run(runs.size() - 2);
  });
  if (!runs.empty()) write_run(runs.size() - 1);

  auto subjects = subjects_of(content);
  for (auto& subject : subjects) {
    if (const auto* entry = subject.deciding())
      subject.entries[entry - subject.entries.data()].result = &deciding.at(subject.name);
    const auto path = "experiments/" + slug(subject.name);
    write(path + ".json", experiment_json(subject, content.today));
    write(path + ".html", experiment_page(subject, content.today, &ids));
  }
  write("feed.xml", feed(content));
  write("index.json", index_json(content, subjects));
  write("index.html", index_page(content, subjects));
  return runs.size();
}

}  // namespace squall::report
