#include "report/status.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <boost/json/serialize.hpp>

#include "base/files.h"
#include "base/text.h"
#include "cli/admin_client.h"
#include "cli/conclude.h"
#include "cli/flags.h"
#include "cli/output_file.h"
#include "gateway/token.h"
#include "ledger/record.h"
#include "loader/load.h"

namespace squall::cli {
namespace {

// Without --admin, it is no error if no gateway is running.
std::optional<gateway::State> live_state(const Arguments& arguments) {
  try {
    if (!arguments.has("--admin") && !gateway::find_token(state_folder_of(arguments)))
      return std::nullopt;
    return AdminClient(arguments).call<gateway::State>("GET", "/v1/status");
  } catch (const Error& error) {
    if (arguments.has("--admin") || error.code() == ExitCode::interrupted) throw;
    return std::nullopt;
  }
}

std::string describe(const gateway::State& state, const Address& admin) {
  auto text = fmt::format(
      "gateway at {}: {}{}\n", admin.text(), state.draining ? "draining, " : "",
      state.armed.empty() ? "nothing armed" : counted(state.armed.size(), "experiment"));
  for (const auto& armed : state.armed) text += "  " + cli::describe(armed) + "\n";
  return text;
}

std::string with_gateway(const std::string& text, const gateway::State& state) {
  auto value = json::parse(text);
  value.as_object()["gateway"] = json::write(state);
  return boost::json::serialize(value) + "\n";
}

ledger::ExperimentStatuses read_statuses(const Arguments& arguments, ledger::Date today) {
  try {
    auto statuses = ledger::statuses(loader::load(arguments.file, loader::Use::record),
                                     arguments.ledger, today);
    // A typo changes a fingerprint too. Report the typo, so that it does not hide the old failure.
    if (std::ranges::any_of(statuses.experiments, [](const ledger::ExperimentStatus& one) {
          return one.changed_while_open && !one.last;
        }))
      loader::check_without_variables(arguments.file);
    return statuses;
  } catch (const UsageError&) {
    // Even with a bad file, the user needs to see what is armed.
    if (const auto live = live_state(arguments))
      write_file("/dev/stderr", describe(*live, admin_address(arguments)));
    throw;
  }
}

ExitCode status(const Arguments& arguments) {
  check_outputs(arguments);
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  const auto today = std::chrono::floor<std::chrono::days>(now);
  const auto statuses = read_statuses(arguments, today);

  const bool to_stderr = output_takes_stdout(arguments);
  const auto style = report::style_for(to_stderr ? STDERR_FILENO : STDOUT_FILENO);
  write_file(to_stderr ? "/dev/stderr" : "-", report::status_table(statuses, style, now));
  const auto live = live_state(arguments);
  if (live)
    write_file(to_stderr ? "/dev/stderr" : "-", "\n" + describe(*live, admin_address(arguments)));
  if (const auto path = arguments.one("--json")) {
    const auto json = report::status_json(statuses, today);
    write_output(*path, live ? with_gateway(json, *live) : json);
  }
  return exit_code(statuses.experiments);
}

}  // namespace

Command status_command() {
  return {.name = "status",
          .summary = "Show where each experiment stands",
          .description =
              "Each is open, inconclusive, accepted, fixed or passed, by the runs on record; "
              "nothing is run. Where a gateway is running, it also shows what is armed.",
          .options = {{"--json", "PATH", "Write the same as JSON; - is standard output"},
                      admin_option(),
                      ledger_option()},
          .examples = {"squall status", "squall status --json -"},
          .judges = true,
          .run = status};
}

}  // namespace squall::cli
