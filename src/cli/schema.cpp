#include "cli/schema.h"

#include <fmt/core.h>

#include <filesystem>

#include "base/encoding.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/regex.h"
#include "base/text.h"
#include "base/words.h"
#include "cli/command.h"
#include "cli/embedded.h"
#include "loader/load.h"
#include "loader/schema.h"

namespace squall::cli {
namespace {

enum class Schema { experiment, results };
constexpr std::string_view words(Schema) { return "experiment results"; }

ExitCode print_schema(const Arguments& arguments) {
  const auto name = arguments.one("NAME").value_or("experiment");
  const auto schema = from_word<Schema>(name);
  if (!schema)
    throw UsageError(fmt::format(R"(there is no schema called "{}"; use "experiment" or "results")",
                                 printable(name)));
  write_file("-", schema == Schema::results ? std::string(embedded::results_schema_json)
                                            : loader::json_schema(embedded::values_json));
  return ExitCode::ok;
}

}  // namespace

void keep_schema_beside(const std::string& file) {
  namespace fs = std::filesystem;
  const fs::path found = loader::chosen_file(file);
  const auto name = schema_line.substr(schema_line.find('=') + 1);
  const auto copy = found.parent_path() / name;
  // A pipe can be read only once.
  if (std::error_code unreadable; !fs::is_regular_file(found, unreadable)) return;
  try {
    if (!contains(to_utf8(read_file(found, limits::file_bytes)), name)) return;
    const auto schema = loader::json_schema(embedded::values_json);
    if (read_file_if_present(copy, limits::file_bytes) == schema) return;
    // The state folder is squall's own, but a link leads out of it.
    if (std::error_code missing; fs::is_symlink(copy, missing)) return;
    refuse_foreign_file(copy, Regex(R"(^\{)"));
    make_state_folder(copy.parent_path());
    write_file(copy, schema);
  } catch (const Error&) {
    return;
  }
}

Command schema_command() {
  return {.name = "schema",
          .summary = "Print the JSON Schema of the experiment file, or of the results",
          .description =
              "With the first, an editor completes and checks the experiment file; `squall init` "
              "writes the line that names it. The second describes what `--json` writes.",
          .options = {{.name = "NAME",
                       .help = "`experiment` (the default) or `results`",
                       .choices = one_of(all_words<Schema>())}},
          .examples = {"squall schema > experiment.schema.json", "squall schema results"},
          .uses_file = false,
          .run = print_schema};
}

}  // namespace squall::cli
