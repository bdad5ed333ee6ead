#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/output_file.h"
#include "ledger/record.h"
#include "loader/load.h"
#include "report/site.h"

namespace squall::cli {
namespace {

ExitCode write_report(const Arguments& arguments) {
  auto folder = arguments.one("--out").value_or("");
  if (folder.empty() || is_standard_output(folder))
    throw UsageError(
        "--out needs a folder, since the site is several files. For one page on standard output, "
        "use `squall run --html -`.");
  if (!folder.ends_with('/')) folder += '/';
  const auto index = folder + "index.html";
  for (const auto* name : {"index.html", "index.json", "feed.xml"}) check_output(folder + name);

  const auto plan = loader::load(arguments.file, loader::Use::record);
  const ledger::Ledger ledger(plan.state_folder(), arguments.ledger);
  report::SiteContent content{.today = ledger::utc_today()};
  // Runs are read last, so that one stored meanwhile cannot leave a status without its run.
  content.standings = ledger::statuses(plan, arguments.ledger, content.today);
  content.decisions = report::decisions_of(
      ledger.dated_acceptances(), ledger::load_acceptances(ledger::acceptance_path(plan.folder)));
  content.file = ledger::Checkout(plan).file();
  const auto runs = report::write_site(
      std::move(content), [&](const auto& take) { ledger.each_run(take); },
      [&](const std::string& path, const std::string& text) { write_output(folder + path, text); });
  write_file("-", fmt::format("Wrote {} ({}).\n", printable(index), counted(runs, "run")));
  return ExitCode::ok;
}

}  // namespace

Command report_command() {
  return {
      .name = "report",
      .summary = "Write the record as a static site",
      .description =
          "The site has a page for each experiment and each run on record, and needs no "
          "server. For one page of one run, use `squall run --html`.",
      .options = {required({"--out", "DIR", "The site's folder; other files in it are left alone"}),
                  ledger_option()},
      .examples = {"squall report --out site"},
      .run = write_report};
}

}  // namespace squall::cli
