#include <fmt/core.h>

#include "base/words.h"
#include "cli/command.h"
#include "cli/decision.h"
#include "cli/flags.h"
#include "ledger/record.h"
#include "loader/load.h"

namespace squall::cli {
namespace {

ledger::Date last_day(const Arguments& arguments, ledger::Date today) {
  const auto given = arguments.one("--until").value_or("");
  const auto example = ledger::date_text(today + std::chrono::days(30));
  const auto date = ledger::parse_date(trim(given));
  if (!date)
    throw UsageError("--until \"{}\" is not a date of the form YYYY-MM-DD, such as {}",
                     shorten(printable(given), 40), example);
  if (*date < today)
    throw UsageError("--until {} is in the past: today is {} in UTC. Give a later day, such as {}",
                     ledger::date_text(*date), ledger::date_text(today), example);
  return *date;
}

ledger::ExperimentStatus status_of(const plan::Plan& plan, const std::string& location,
                                   const std::string& name, ledger::Date today) {
  std::vector<std::string> names;
  for (auto& experiment : ledger::statuses(plan, location, today).experiments) {
    if (experiment.name == name) return std::move(experiment);
    names.push_back(experiment.name);
  }
  throw UsageError("no experiment in {} is called \"{}\"; {}", printable(plan.file),
                   printable(name), did_you_mean(name, names, "`squall status` lists them"));
}

std::string why_nothing_is_open(const ledger::ExperimentStatus& experiment) {
  if (experiment.status == judge::Status::open)
    return "it has changed since it failed. Undo the change, or see `squall retire --help`";
  if (experiment.retirement) return "it is retired";
  if (experiment.status == judge::Status::inconclusive)
    return "its last run was inconclusive, which cannot be accepted. Run it again, and follow the "
           "advice that the run prints";
  if (experiment.status) return fmt::format("its status is {}", word(*experiment.status));
  return experiment.changed_while_open
             ? "it has changed since it failed. Run it again first"
             : "no run of it, as it is written now, is on record. Run it first";
}

ExitCode accept(const Arguments& arguments) {
  const auto today = ledger::utc_today();
  ledger::Acceptance entry{
      .experiment = arguments.one("NAME").value_or(""),
      .by = statement(arguments, "--by", "say who is responsible for this"),
      .reason = statement(arguments, "--reason", "say why it can stay as it is"),
      .until = last_day(arguments, today)};
  const auto plan = loader::load(arguments.file, loader::Use::record);
  const auto experiment = status_of(plan, arguments.ledger, entry.experiment, today);
  if (experiment.failures.empty())
    throw UsageError("{} has nothing open to accept: {}", entry.experiment,
                     why_nothing_is_open(experiment));
  entry.fingerprint = experiment.fingerprint;
  entry.accepts = experiment.failures;
  entry.rerun = experiment.rerun;

  auto text = fmt::format("{} is accepted by {} until the end of {} (UTC):\n", entry.experiment,
                          printable(entry.by), ledger::date_text(entry.until));
  for (const auto& failure : entry.accepts) text += "  " + printable(describe(failure)) + '\n';
  text += "A new error finding, a worse verdict or a change to the experiment opens it again.\n";
  record_decision(arguments, plan, {entry}, text);
  return ExitCode::ok;
}

}  // namespace

Command accept_command() {
  return {
      .name = "accept",
      .summary = "Accept an experiment's failure, until a date",
      .description =
          "It writes what the last run found to `squall.accepted.yaml`, beside the experiment "
          "file, for you to commit. A worse verdict, a new error finding, a changed experiment or "
          "the day after that date opens the experiment again.",
      .options = {required(
                      {.name = "NAME", .help = "The experiment", .choices = experiment_choices}),
                  required({"--by", "WHO", "Who is responsible for the decision"}),
                  required({"--reason", "TEXT", "Why it can stay as it is"}),
                  required({"--until", "DATE", "Its last day in UTC, as YYYY-MM-DD"}),
                  ledger_option()},
      .examples = {"squall accept calendar-down --by platform-team --reason 'Being replaced' "
                   "--until 2030-03-31"},
      .run = accept};
}

}  // namespace squall::cli
