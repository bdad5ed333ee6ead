#pragma once

#include <map>
#include <set>
#include <string>

#include "judge/result.h"
#include "judge/timeouts.h"
#include "ledger/status.h"
#include "report/markup.h"

// The sections of a run's page. Each file beside this one draws one or two of them.
namespace squall::report {

// The ids of the runs that have a page in the same site; null for a page that stands alone.
using SiteRuns = const std::set<std::string>*;

// Where a run's experiments stand today, by name.
using Standings = std::map<std::string, const ledger::ExperimentStatus*>;

// The whole body of a run's page. `lead` comes before all else.
Markup run_body(const judge::RunResult& run, SiteRuns site, const Standings& today = {},
                const Markup& lead = {});

// An experiment's verdict, with its findings and notes.
Markup answer(const judge::ExperimentResult& experiment, SiteRuns site);

// The commands that move an experiment on from where it stands `today`, which may be null.
Markup next_steps(const judge::ExperimentResult& experiment, const ledger::ExperimentStatus* today);

// One line that says where the experiment ran and, for a pass, its warnings and what was not seen.
Markup caveat_line(const judge::ExperimentResult& experiment);

// The id of a finding's element in a run's page.
std::string finding_anchor(const std::string& experiment, const std::string& finding);

// Drawings, outcomes and the agent's output. What does not fit in `bytes` is left out, the least
// useful first, and the page says so.
Markup evidence(const judge::ExperimentResult& experiment, std::size_t bytes);

// "run ID at commit HASH", as a link if the site has that run.
Markup link_to(const judge::RunLink& run, const std::string& experiment, SiteRuns site);

// A figure with a lane for each dependency, with the control (if given) above the task. They share
// a time scale, unless the control would be too small to see; then it is magnified. If the figure
// would exceed `bytes`, repeated calls are drawn as one. If it still would, the result is empty.
Markup timeline(const judge::ExperimentResult& experiment, const judge::TaskResult* control,
                const judge::TaskResult& task, std::size_t bytes);

// Backlog and task latency over time, for the trial of the worst task and for the control.
Markup load_charts(const judge::ExperimentResult& experiment);

// The timeout map: limits that contradict each other, nested bars, and a table of the figures.
Markup timeout_section(const judge::TimeoutMap& map);

// How much an exploration did, and what stopped it.
Markup account(const judge::RunResult& run);

// An exploration's grid of calls and faults, the cases not run, and warnings from those that
// passed.
Markup grid_section(const judge::RunResult& run);

}  // namespace squall::report
