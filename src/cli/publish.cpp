#include "commons/publish.h"

#include <fmt/core.h>

#include <map>

#include "base/files.h"
#include "base/text.h"
#include "cli/commons_client.h"
#include "cli/flags.h"
#include "cli/printer.h"
#include "ledger/ledger.h"

namespace squall::cli {
namespace {

std::vector<std::string> runs_to_publish(const Arguments& arguments, const ledger::Ledger& ledger) {
  auto named = arguments.many("RUN");
  if (!named.empty() && arguments.has("--all")) throw UsageError("give runs or --all, not both");
  if (!named.empty()) return named;
  // In the order in which they ended.
  const auto outcomes = ledger.outcomes();
  std::map<std::string_view, const ledger::Outcome*> last_of;
  for (const auto& outcome : outcomes) last_of[outcome.run] = &outcome;
  std::vector<std::string> ids;
  for (const auto& outcome : outcomes)
    if (last_of[outcome.run] == &outcome) ids.push_back(outcome.run);
  if (ids.empty()) throw UsageError("no run is on record here; `squall run` makes one");
  return arguments.has("--all") ? ids : std::vector{ids.back()};
}

// The experiment file is not read, so the step that publishes needs none of its variables.
ExitCode publish_runs(const Arguments& arguments) {
  const ledger::Ledger ledger(state_folder_of(arguments), arguments.ledger);
  const auto ids = runs_to_publish(arguments, ledger);
  const auto acceptances = ledger::load_acceptances(ledger::acceptance_path(folder_of(arguments)));
  CommonsClient client(arguments);
  for (const auto& id : ids) {
    auto run = ledger.run(id);
    if (!run) throw UsageError("no run is on record as \"{}\"", printable(id));
    commons::Publication publication{std::move(*run)};
    // The acceptance file shows today's state, so it is sent only with the last run.
    if (&id == &ids.back()) publication.acceptances = acceptances;
    const auto answer = client.post("runs", commons::publication_text(publication));
    write_file(
        "-", fmt::format("{} {}{}: {}\n", answer.status == 201 ? "Published" : "Already published",
                         printable(id),
                         answer.acceptances > 0
                             ? ", and updated " + counted(answer.acceptances, "acceptance")
                             : "",
                         printable(client.page(answer.page))));
    for (const auto& name : answer.not_updated)
      announce(fmt::format(
          "note: the acceptance of {0} was not updated, since this run may be older than what the "
          "commons has. To update it, run {0} and publish again.",
          printable(name)));
  }
  return ExitCode::ok;
}

}  // namespace

Command publish_command() {
  return {
      .name = "publish",
      .summary = "Send runs and acceptances to a commons",
      .description = "It needs a token with the `publish` scope, in `SQUALL_TOKEN`.",
      .options = {{"RUN", "RUN", "The ids of the runs (default the last run)", Option::Takes::many},
                  required({"--to", "URL", "The commons, or a project's page in it"}),
                  {"--project", "NAME", "The project (default the token's only one)"},
                  switch_option("--all", "Send every run on record"),
                  ledger_option()},
      .examples = {"squall publish --to http://127.0.0.1:7374",
                   "squall publish --all --to https://commons.example.com/p/shop/"},
      .run = publish_runs};
}

}  // namespace squall::cli
