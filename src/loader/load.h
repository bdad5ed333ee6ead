#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "plan/plan.h"
#include "plan/variables.h"

namespace squall::loader {

inline constexpr const char* default_file = "squall.yaml";

// The file that is read for this name: where the default is missing, squall.yml or squall.json.
std::string chosen_file(const std::string& file);

// A command asks only for the parts it uses.
enum class Use {
  run,     // everything but `gateway`; needs `agent` and `experiments`
  check,   // whatever the file has
  serve,   // no `agent` and no `services`, whose variables may be unset; needs `listen` addresses
  record,  // names, questions and fingerprints only, so no variable need be set
};

// All throw UsageError with FILE:LINE:COLUMN, the line and a caret. Only `load` follows `extends`.
plan::Plan load(const std::string& file, Use use);
// Throws as `load` does for Use::check, up to the first variable that is not set here.
void check_without_variables(const std::string& file);
// As if the file held this text.
plan::Plan load(const std::string& file, Use use, std::string_view text);
plan::Plan parse(std::string_view text, const std::string& file, Use use,
                 const plan::Environment& environment);

// The command of one stdio server, and the folder that it runs in. Nothing else in the file is
// read, as an MCP client hides the variables that the rest may need.
std::pair<plan::Command, std::string> load_stdio_server(const std::string& file,
                                                        std::string_view name);

// A file without its experiments, read once, for experiments that are made up later.
class Setting {
 public:
  explicit Setting(const std::string& file);
  const plan::Plan& plan() const { return plan_; }
  void keep_real_time() { plan_.agent->real_time = true; }
  // The file that holds it: this one, or the one that this extends. The path is absolute.
  const std::string& base_file() const { return base_file_; }
  // `item` is the YAML of a list with one experiment, which is read as if the file held it.
  plan::Experiment experiment(std::string_view item) const;

 private:
  std::shared_ptr<const plan::yaml::Node> root_;
  plan::Plan plan_;
  std::string base_file_;
};

}  // namespace squall::loader
