#include "runner/runs.h"

#include <fmt/core.h>

#include <filesystem>

#include "base/error.h"
#include "base/files.h"
#include "base/random.h"
#include "base/text.h"
#include "plan/dotenv.h"

namespace squall::runner {

std::string new_run_id() {
  auto time = replace_all(replace_all(utc_now(), "-", ""), ":", "");
  return replace_all(replace_all(time, "T", "-"), "Z", "-") + random_hex(6);
}

std::uint64_t new_seed() { return mix(0, random_hex(16)) % 1'000'000; }

std::string history_path(const plan::Plan& plan, const std::string& run) {
  return fmt::format("{}/histories/{}.jsonl", plan.state_folder(), run);
}

void know_secrets(const plan::Plan& plan, Redactor& redactor) {
  redactor.know_environment();
  for (const auto& secret : plan.secrets) redactor.know(secret);
  for (const auto& each : plan.dependencies) redactor.know_variable("", each.upstream.text());
  if (plan.gateway.webhook) redactor.know_variable("webhook", plan.gateway.webhook->text());
  for (const auto& each : plan.experiments)
    if (each.blast_radius && each.blast_radius->abort_metric)
      redactor.know_variable("token", each.blast_radius->abort_metric->token);
  // Many agents load this file themselves, whether or not the experiment file names it.
  try {
    const auto unset = [](const std::string& /*name*/) { return std::optional<std::string>(); };
    for (const auto& [name, value] : plan::read_dotenv(plan.folder + "/.env", unset))
      redactor.know_variable(name, value);
  } catch (const UsageError&) {
    // If squall cannot read the file, neither can the agent that it starts.
    return;
  }
}

history::Writer open_history(const plan::Plan& plan, const history::Header& header) {
  const auto path = history_path(plan, header.run);
  try {
    make_state_folder(plan.state_folder());
    std::filesystem::create_directories(std::filesystem::path(path).parent_path());
  } catch (const std::runtime_error& error) {
    return history::Writer(error.what());
  }
  return {path, header};
}

}  // namespace squall::runner
