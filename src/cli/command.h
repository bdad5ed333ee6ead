#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"

// A command describes its arguments as data, so CLI11 is compiled once, in main.cpp.
namespace squall::cli {

struct Option {
  enum class Takes { nothing, one, many };
  std::string name;   // "--json", or "NAME" for a positional argument
  std::string value;  // what the help calls its value: "PATH"
  std::string help;
  Takes takes = Takes::one;
  bool required = false;
};

struct Arguments {
  std::string file;    // -f
  std::string ledger;  // --ledger, else SQUALL_LEDGER, else empty; never print it
  std::map<std::string, std::vector<std::string>> given;

  bool has(const std::string& name) const { return given.contains(name); }
  std::optional<std::string> one(const std::string& name) const {
    if (!has(name) || given.at(name).empty()) return std::nullopt;
    return given.at(name).back();
  }
  std::vector<std::string> many(const std::string& name) const {
    return has(name) ? given.at(name) : std::vector<std::string>{};
  }
};

inline Option ledger_option() {
  return {"--ledger", "LEDGER",
          "A postgresql:// URL or a SQLite file (default $SQUALL_LEDGER, else .squall/ledger.db)"};
}

struct Command {
  std::string name;
  std::string summary;
  std::vector<Option> options;
  std::vector<std::string> examples;
  std::function<ExitCode(const Arguments&)> run;
};

Command init_command();
Command check_command();
Command schema_command();
Command run_command();
Command explore_command();
Command judge_command();
Command serve_command();
Command arm_command();
Command halt_command();
Command accept_command();
Command status_command();
Command report_command();
Command prune_command();
Command copy_command();
Command stdio_command();
Command commons_command();
Command token_command();
Command publish_command();

}  // namespace squall::cli
