#include "cli/schema.h"

#include <fmt/core.h>

#include <filesystem>

#include "base/encoding.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"
#include "cli/command.h"
#include "plan/load.h"

namespace squall::cli {
namespace {

constexpr std::string_view experiment_schema =
#include "experiment.schema.inc"
    ;
constexpr std::string_view results_schema =
#include "results.schema.inc"
    ;

ExitCode print_schema(const Arguments& arguments) {
  const auto name = arguments.one("NAME").value_or("experiment");
  if (name != "experiment" && name != "results")
    throw UsageError(fmt::format(R"(there is no schema called "{}"; use "experiment" or "results")",
                                 printable(name)));
  write_file("-", name == "results" ? results_schema : experiment_schema);
  return ExitCode::ok;
}

}  // namespace

void keep_schema_beside(const std::string& file) {
  namespace fs = std::filesystem;
  const fs::path found = plan::chosen_file(file);
  const auto name = schema_line.substr(schema_line.find('=') + 1);
  const auto copy = found.parent_path() / name;
  // A pipe can be read only once.
  if (std::error_code unreadable; !fs::is_regular_file(found, unreadable)) return;
  try {
    if (!contains(to_utf8(read_file(found, limits::file_bytes)), name) ||
        read_file_if_present(copy, limits::file_bytes) == experiment_schema)
      return;
    make_state_folder(copy.parent_path());
    write_file(copy, experiment_schema);
  } catch (const Error&) {
    return;
  }
}

Command schema_command() {
  return {.name = "schema",
          .summary = "Print the JSON Schema of the experiment file, or of the results",
          .options = {{.name = "NAME", .help = "experiment (the default) or results"}},
          .examples = {"squall schema > experiment.schema.json", "squall schema results"},
          .run = print_schema};
}

}  // namespace squall::cli
