#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include "base/text.h"
#include "cli/command.h"
#include "plan/load.h"
#include "plan/starter.h"

namespace squall::cli {
namespace {

[[noreturn]] void already_there(const std::string& file) {
  throw UsageError(
      fmt::format("{} already exists; edit it, or name a new file with -f", printable(file)));
}

[[noreturn]] void cannot_write(const std::string& file, int error) {
  throw RunError(
      fmt::format("cannot write {}: {}", printable(file), std::generic_category().message(error)));
}

void write_new_file(const std::string& file, std::string_view text) {
  std::FILE* stream = std::fopen(file.c_str(), "wx");
  if (stream == nullptr && errno == EEXIST) already_there(file);
  if (stream == nullptr) cannot_write(file, errno);
  const bool written = std::fwrite(text.data(), 1, text.size(), stream) == text.size();
  if (std::fclose(stream) == 0 && written) return;
  const int error = errno;
  std::remove(file.c_str());
  cannot_write(file, error);
}

ExitCode init(const Arguments& arguments) {
  const auto& file = arguments.file;
  const bool is_default = file == plan::default_file;
  // A new squall.yaml would hide it.
  if (is_default && std::filesystem::exists(plan::other_default_file))
    already_there(plan::other_default_file);
  write_new_file(file, plan::starter_file);
  fmt::print(
      "Wrote {0}, with four experiments. Next:\n"
      "  1. Edit it: the agent's command, what the agent calls, and a task's payload.\n"
      "  2. See what each experiment may touch: squall check{1}\n"
      "  3. Run them: squall run{1}\n",
      printable(file), is_default ? "" : " -f " + printable(shell_quote(file)));
  return ExitCode::ok;
}

}  // namespace

Command init_command() {
  return {.name = "init",
          .summary = "Write a starting experiment file",
          .examples = {"squall init", "squall init -f staging.yaml"},
          .run = init};
}

}  // namespace squall::cli
