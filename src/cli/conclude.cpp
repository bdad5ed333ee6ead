#include "cli/conclude.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <filesystem>
#include <map>

#include "base/files.h"
#include "base/text.h"
#include "cli/flags.h"
#include "cli/output_file.h"
#include "loader/load.h"
#include "report/html.h"
#include "report/junit.h"
#include "report/markdown.h"

namespace squall::cli {
namespace {

namespace fs = std::filesystem;
using judge::RunResult;

struct Output {
  const char* flag;
  const char* what;
  std::string (*render)(const RunResult&);
};

constexpr std::array<Output, 4> outputs{{
    {"--json", "the result as JSON", [](const RunResult& run) { return judge::to_json(run); }},
    {"--junit", "JUnit XML, for CI", [](const RunResult& run) { return report::junit(run); }},
    {"--markdown", "a summary for a pull request",
     [](const RunResult& run) { return report::markdown(run); }},
    {"--html", "a self-contained page", [](const RunResult& run) { return report::html(run); }},
}};

// A canonical form of the path, so that two spellings of one file compare equal.
std::string identity(const std::string& path) {
  if (is_standard_output(path)) return "-";
  std::error_code error;
  const auto resolved = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? path : resolved.string();
}

}  // namespace

std::vector<Option> with_output_options(std::vector<Option> options) {
  for (const auto& output : outputs)
    options.push_back({.name = output.flag,
                       .value = "PATH",
                       .help = fmt::format("Write {}; - is standard output", output.what)});
  return options;
}

void check_outputs(const Arguments& arguments) {
  std::map<std::string, std::string> taken{
      {identity(loader::chosen_file(arguments.file)), "the experiment file"},
      {identity(ledger::acceptance_path(folder_of(arguments))), "the acceptance file"},
      {identity(ledger::default_ledger(state_folder_of(arguments))), "the ledger"}};
  if (!arguments.ledger.empty()) taken.emplace(identity(arguments.ledger), "the ledger");
  if (const auto history = arguments.one("HISTORY"))
    taken.emplace(identity(*history), "the history");
  if (const auto saved = arguments.one("--write"))
    taken.emplace(identity(*saved), "the output of --write");
  for (const auto& output : outputs) {
    const auto path = arguments.one(output.flag);
    if (!path || *path == "/dev/null") continue;
    const auto [other, is_new] =
        taken.emplace(identity(*path), fmt::format("the output of {}", output.flag));
    if (!is_new)
      throw UsageError("{} {} would write over {}; give it a path of its own", output.flag,
                       printable(*path), other->second);
    check_output(*path);
  }
}

bool output_takes_stdout(const Arguments& arguments) {
  if (is_standard_output(arguments.one("--write").value_or(""))) return true;
  return std::ranges::any_of(outputs, [&](const Output& output) {
    return is_standard_output(arguments.one(output.flag).value_or(""));
  });
}

ExitCode conclude(const Arguments& arguments, const RunResult& result, ledger::Record* record) {
  auto code = result.removed.empty() ? exit_code(result.experiments) : ExitCode::open;
  const auto attempt = [&](const auto& write) {
    try {
      write();
    } catch (const Error& error) {
      std::fflush(stdout);
      std::fputs(fmt::format("squall: {}\n", error.what()).c_str(), stderr);
      if (code == ExitCode::ok) code = ExitCode::inconclusive;
    }
  };
  if (record) attempt([&] { record->store(result); });
  for (const auto& output : outputs)
    if (const auto path = arguments.one(output.flag))
      attempt([&] { write_output(*path, output.render(result)); });
  return code;
}

}  // namespace squall::cli
