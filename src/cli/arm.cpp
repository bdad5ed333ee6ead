#include <fmt/core.h>

#include <filesystem>

#include "base/text.h"
#include "cli/admin_client.h"
#include "cli/conclude.h"
#include "cli/flags.h"
#include "cli/output_file.h"
#include "cli/printer.h"
#include "cli/provenance.h"
#include "loader/load.h"

namespace squall::cli {
namespace {

gateway::Request request_for(const Arguments& arguments, const std::string& name) {
  const auto folder = folder_of(arguments);
  gateway::Request request{.by = who_is_running(folder),
                           .commit = agent_commit(folder),
                           .seed = given_seed(arguments),
                           .dry_run = arguments.has("--dry-run")};
  if (!std::filesystem::exists(arguments.file)) return request;
  const auto plan = loader::load(arguments.file, loader::Use::record);
  const auto* experiment = plan.experiment(name);
  if (experiment == nullptr) return request;
  request.fingerprint = experiment->fingerprint;
  if (const auto rerun =
          request.seed ? std::nullopt : ledger::Record(plan, arguments.ledger).rerun(*experiment))
    request.seed = rerun->seed;
  return request;
}

std::string key_share(const gateway::DependencyState& dependency) {
  if (dependency.upstream.starts_with("redis")) return "commands are matched by the task's id";
  if (!dependency.keyed_share) return "no call has been searched for a key yet";
  return fmt::format("{:.3g}% of {} carried a key{}", *dependency.keyed_share * 100,
                     counted(dependency.examined, "call"),
                     *dependency.keyed_share > 0 ? "" : ", and a call with none is never faulted");
}

std::string arriving_share(const gateway::RoutingState& routing) {
  const auto arrived =
      routing.arriving > 0
          ? fmt::format("{:.3g}% of all keys arrived in the last minute", routing.arriving * 100)
          : "no live task's key arrived in the last minute";
  return fmt::format(
      "{}; {}{}", arrived,
      routing.slice > 0 ? fmt::format("the slice is {:g}%", routing.slice * 100)
                        : "there is no slice",
      routing.outside_slice
          ? fmt::format(". Some should have gone direct: check that the agent calls {}, and that "
                        "the proxy has what `squall route` prints now",
                        routing.front)
          : "");
}

std::string summary(const gateway::Arming& arming, const Arguments& arguments) {
  auto text = fmt::format("{}  {}\n  {}\n", printable(arming.experiment),
                          arming.run.empty() ? "dry run: nothing is armed" : "ARMED",
                          printable(arming.question));
  const auto line = [&](std::string_view label, const std::string& value) {
    text += fmt::format("  {:<10}{}\n", label, printable(value));
  };
  for (const auto& fault : arming.faults) line("fault", fault);
  line("reach", arming.reach);
  line("stops", join(arming.stops, "; "));
  if (!arming.replicas.empty())
    line("fleet", counted(arming.replicas.size(), "replica") + ", which share that reach");
  for (const auto& dependency : arming.dependencies)
    line(&dependency == arming.dependencies.data() ? "keys" : "",
         dependency.name + ": " + key_share(dependency));
  std::string_view label = "routed";
  for (const auto& dependency : arming.dependencies)
    if (dependency.routing)
      line(std::exchange(label, ""), dependency.name + ": " + arriving_share(*dependency.routing));
  const auto flags = file_flag(arguments.file) + admin_flag(arguments);
  if (arming.run.empty())
    line("next", fmt::format("squall arm {} --wait{}", arming.experiment, flags));
  else
    line("to stop", fmt::format("squall halt {}{}", arming.experiment, flags));
  return text + "\n";
}

judge::RunResult await_result(AdminClient& gateway, const gateway::Arming& arming) {
  Progress progress;
  std::string shown;
  while (true) {
    const auto reply = gateway.send("GET", "/v1/runs/" + arming.run);
    if (reply.status == 200) return judge::result_from_json(reply.body);
    const auto state = json::from_text<gateway::ArmedState>(reply.body, "the body");
    // In a log, a change in the time left is not worth a new line.
    const auto counts = fmt::format("{} {} {}", state.treated, state.bad, state.stopped_by);
    if (std::exchange(shown, counts) != counts || progress.in_place())
      progress.show(describe(state));
    gateway.pause(100ms);
  }
}

ExitCode arm(const Arguments& arguments) {
  const auto name = *arguments.one("NAME");
  const bool waits = arguments.has("--wait") && !arguments.has("--dry-run");
  for (const auto* flag : {"--junit", "--markdown", "--html"})
    if (arguments.has(flag) && !waits)
      throw UsageError("{} needs --wait, as there is no result until then", flag);
  check_outputs(arguments);
  const auto request = request_for(arguments, name);
  AdminClient gateway(arguments);
  Printer printer(arguments);
  try {
    const auto reply = gateway.send("POST", experiment_route(name, "arm"), json::to_text(request));
    const auto arming = json::from_text<gateway::Arming>(reply.body, "the body");
    printer.write(summary(arming, arguments));
    if (!waits) {
      if (const auto path = arguments.one("--json")) write_output(*path, reply.body);
      return ExitCode::ok;
    }
    const auto result = await_result(gateway, arming);
    printer.print(result.experiments.at(0));
    printer.print_summary(result);
    return conclude(arguments, result);
  } catch (const Interrupted&) {
    if (request.dry_run) throw;
    gateway.send("POST", experiment_route(name, "halt"), json::to_text(request));
    printer.write(fmt::format("Halted {}.\n", printable(name)));
    throw;
  }
}

}  // namespace

Command arm_command() {
  return {
      .name = "arm",
      .summary = "Start an experiment on the gateway",
      .description =
          "The experiment runs in a gateway that `squall serve` has started, and only inside its "
          "`blast_radius`. Without `--wait`, the command exits with 0 as soon as the experiment is "
          "armed.",
      .options = with_output_options(
          {{"NAME", "NAME", "The experiment", Option::Takes::one, true, experiment_choices},
           admin_option(),
           ledger_option(),
           switch_option(
               "--dry-run",
               "Show what it would touch, and the shares of calls that arrive and carry a key"),
           switch_option("--wait", "Wait for the verdict; Ctrl-C then halts the experiment"),
           {"--seed", "N", "Choose the same tasks and fault decisions as an earlier run"}}),
      .examples = {"squall arm calendar-down --wait", "squall arm calendar-down --dry-run"},
      .judges = true,
      .run = arm};
}

}  // namespace squall::cli
