#include "report/site.h"

#include <algorithm>
#include <map>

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
                                .acceptance = whole.acceptance,
                                .fixes = whole.fixes,
                                .held_open = whole.held_open,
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

}  // namespace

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
  const auto write_run = [&](std::size_t which) {
    auto& run = runs[which];
    const auto path = "runs/" + slug(run.run);
    write(path + ".json", judge::to_json(run));
    write(path + ".html", run_page(runs, which, &ids));
    for (const auto& result : run.experiments)
      if (may_decide(content.standings, run.run, result.name)) deciding[result.name] = result;
    run = brief_of(run);
  };
  // A run's page links to the next, so it waits for that one.
  each_run([&](judge::RunResult run) {
    ids.insert(run.run);
    runs.push_back(std::move(run));
    if (runs.size() > 1) write_run(runs.size() - 2);
  });
  if (!runs.empty()) write_run(runs.size() - 1);

  auto subjects = subjects_of(content);
  for (auto& subject : subjects) {
    if (const auto* entry = subject.deciding())
      subject.entries[entry - subject.entries.data()].result = &deciding.at(subject.name);
    const auto path = "experiments/" + slug(subject.name);
    write(path + ".json", experiment_json(subject));
    write(path + ".html", experiment_page(subject, content.today, &ids));
  }
  write("feed.xml", feed(content));
  write("index.json", index_json(content, subjects));
  write("index.html", index_page(content, subjects));
  return runs.size();
}

}  // namespace squall::report
