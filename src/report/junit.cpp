#include "report/junit.h"

#include <algorithm>
#include <map>

#include "base/words.h"
#include "report/grid.h"
#include "report/markup.h"
#include "report/phrases.h"
#include "report/terminal.h"

namespace squall::report {
namespace {

using judge::ExperimentResult;
using judge::Status;

// Trials run one after another, and the tasks of one trial overlap.
Duration elapsed(const ExperimentResult& experiment) {
  std::map<std::pair<int, judge::Group>, Duration> ends;
  for (const auto& task : experiment.tasks) {
    auto& end = ends[{task.trial, task.group}];
    end = std::max(end, task.sent + task.duration);
  }
  Duration total{};
  for (const auto& [trial, end] : ends) total += end;
  return total;
}

std::string in_seconds(Duration duration) { return fmt::format("{:.3f}", seconds(duration)); }

// GitLab shows an element's body and GitHub's actions its message, so each stands alone.
Markup result_of(const ExperimentResult& experiment) {
  const auto text = terminal(experiment, {}, {});
  const auto lines = split(trim(text), '\n');
  const auto body = lines_of({lines.begin(), lines.end()});
  const auto verdict = word(experiment.verdict);
  const auto message = experiment.held_open
                           ? "held open by the failure of " + describe(experiment.held_open->by)
                           : fmt::format("{}: {}", verdict, experiment.reason);
  if (experiment.status == Status::open)
    return markup(R"(<failure type="{}" message="{}">{}</failure>)", verdict, message, body);
  if (experiment.status == Status::inconclusive)
    return markup(R"(<error type="inconclusive" message="{}">{}</error>)", message, body);
  Markup result;
  if (experiment.status == Status::accepted)
    result = markup(R"(<skipped message="accepted {}"/>)",
                    experiment.acceptance ? describe(*experiment.acceptance) : message);
  return result += markup("<system-out>{}</system-out>", body);
}

Markup test_case(std::string_view name, Duration took, const Markup& result) {
  return markup(R"(    <testcase classname="squall" name="{}" time="{}">
      {}
    </testcase>
)",
                name, in_seconds(took), result);
}

}  // namespace

std::string junit(const judge::RunResult& run) {
  Markup cases;
  Duration total{};
  for (const auto& experiment : run.experiments) {
    const auto took = elapsed(experiment);
    total += took;
    cases += test_case(experiment.name, took, result_of(experiment));
  }
  for (const auto& removed : run.removed)
    cases += test_case(removed.name, {},
                       markup(R"(<failure type="{0}" message="{1}">{1}</failure>)",
                              word(removed.verdict), removed.note));
  const auto undone = left_undone(run);
  if (undone)
    cases += test_case("exploration", {},
                       markup(R"(<error type="inconclusive" message="{0}">{0}</error>)", *undone));
  const auto count = [&](Status status) {
    return static_cast<std::size_t>(
        std::ranges::count(run.experiments, status, &ExperimentResult::status));
  };
  const auto totals = markup(R"(name="squall" tests="{}" failures="{}" errors="{}" time="{}")",
                             run.experiments.size() + run.removed.size() + (undone ? 1 : 0),
                             count(Status::open) + run.removed.size(),
                             count(Status::inconclusive) + (undone ? 1 : 0), in_seconds(total));
  // The format's timestamp has no time zone.
  const auto started = run.started.substr(0, run.started.find('Z'));
  return markup(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites {0}>
  <testsuite {0} skipped="{1}" timestamp="{2}">
    <properties>
      <property name="run" value="{3}"/>
      <property name="seed" value="{4}"/>
      <property name="commit" value="{5}"/>
    </properties>
{6}  </testsuite>
</testsuites>
)",
                totals, count(Status::accepted), started, run.run, run.seed, run.commit, cases)
      .text;
}

}  // namespace squall::report
