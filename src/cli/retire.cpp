#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"
#include "base/map_to.h"
#include "base/text.h"
#include "cli/decision.h"
#include "ledger/left_behind.h"
#include "ledger/record.h"
#include "loader/load.h"

namespace squall::cli {
namespace {

[[noreturn]] void nothing_to_retire(const plan::Plan& plan, const std::string& name,
                                    const std::vector<ledger::Outcome>& outcomes) {
  const auto names = map_to<std::string>(outcomes, &ledger::Outcome::experiment);
  if (plan.experiment(name) || std::ranges::count(names, name) > 0)
    throw UsageError(
        "{} has nothing to retire: no failure of it is on record that is not fixed or retired",
        printable(name));
  throw UsageError(
      "no run of \"{}\" is on record; {}", printable(name),
      did_you_mean(name, names, "if it failed elsewhere, name that ledger with --ledger"));
}

// Makes one retirement for each fingerprint. Each keeps the runs of the retirement that it
// replaces.
std::vector<ledger::Acceptance> entries_for(const std::vector<const ledger::Outcome*>& failures,
                                            const ledger::Acceptance& blank,
                                            const std::vector<ledger::Acceptance>& earlier) {
  std::vector<ledger::Acceptance> entries;
  for (const auto* failure : failures) {
    auto entry = std::ranges::find(entries, failure->fingerprint, &ledger::Acceptance::fingerprint);
    if (entry == entries.end()) {
      entry = entries.insert(entry, blank);
      entry->fingerprint = failure->fingerprint;
      for (const auto& old : earlier)
        if (entry->replaces(old)) entry->retired->runs = old.retired->runs;
    }
    entry->retired->runs.push_back(failure->run);
    for (const auto& one : failure->failures)
      if (std::ranges::count(entry->accepts, one) == 0) entry->accepts.push_back(one);
  }
  return entries;
}

ExitCode retire(const Arguments& arguments) {
  const ledger::Acceptance blank{
      .experiment = arguments.one("NAME").value_or(""),
      .by = statement(arguments, "--by", "say who is responsible for this"),
      .reason = statement(arguments, "--reason", "say why the failure no longer matters"),
      .until = ledger::utc_today(),
      .retired = ledger::Retirement{.at = utc_now()}};
  const auto& name = blank.experiment;
  const auto plan = loader::load(arguments.file, loader::Use::record);
  const auto earlier = ledger::load_acceptances(ledger::acceptance_path(plan.folder));
  const auto outcomes = ledger::outcomes_for(plan, arguments.ledger);
  const auto* present = plan.experiment(name);
  const auto earlier_runs =
      ledger::latest_earlier_runs(outcomes, name, present ? present->fingerprint : "");
  const auto failures = ledger::failures_to_retire(earlier_runs, earlier);
  if (failures.empty()) nothing_to_retire(plan, name, outcomes);

  auto text =
      fmt::format("{} is retired by {}, and with it:\n", printable(name), printable(blank.by));
  for (const auto* failure : failures)
    text += "  " + printable(fmt::format("run {}: {}", failure->run, describe(failure->failures))) +
            '\n';
  if (failures.back() == earlier_runs.failing && earlier_runs.passes_since_failing().empty())
    text +=
        fmt::format("It stays open while {} holds the version that failed. Remove or change it.\n",
                    printable(plan.file));
  text += "A later failure opens it again.\n";
  record_decision(arguments, plan, entries_for(failures, blank, earlier), text);
  return ExitCode::ok;
}

// The experiment may be gone from the file, so names come from the ledger. Only the local ledger is
// read, since a remote one is too slow for tab completion.
Choices retirable_choices(const std::string& file) {
  if (path_exists(file) && !is_plain_file(file)) return {};
  const auto plan = loader::load(file, loader::Use::record);
  Choices choices;
  for (const auto& experiment : ledger::statuses(plan, "", ledger::utc_today()).experiments)
    if (!experiment.retirement) choices.push_back({experiment.name, experiment.question});
  return choices;
}

}  // namespace

Command retire_command() {
  return {.name = "retire",
          .summary = "Close a failed experiment without a fix, and record why",
          .description =
              "A committed experiment that has failed stays open when it is deleted, renamed or "
              "changed. This ends that, with an entry in `squall.accepted.yaml` for you to commit. "
              "It covers only the failures so far, and never lapses.",
          .options = {{.name = "NAME",
                       .help = "The experiment, by the name that it failed under",
                       .required = true,
                       .choices = retirable_choices},
                      required({"--by", "WHO", "Who is responsible for the decision"}),
                      required({"--reason", "TEXT", "Why the failure no longer matters"}),
                      ledger_option()},
          .examples = {"squall retire calendar-down --by platform-team --reason 'No calendar now'"},
          .run = retire};
}

}  // namespace squall::cli
