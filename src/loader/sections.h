#pragma once

#include <string>
#include <vector>

#include "loader/load.h"
#include "plan/plan.h"
#include "plan/values.h"
#include "plan/yaml.h"

// The readers of the file's parts, one to a .cpp file.
namespace squall::loader {

using namespace plan;

// What the parts read so far have declared, for the later ones to refer to.
struct Declared {
  std::vector<Dependency> dependencies;
  std::vector<std::string> services;
  std::vector<std::pair<Address, const yaml::Node*>> listeners;
};

std::vector<std::string> read_service_names(const yaml::Node& services);
std::vector<Service> read_services(const yaml::Node& services, Values& values);
Agent read_agent(const yaml::Node& agent, Values& values);

void read_dependencies(const yaml::Node& dependencies, Use use, Values& values, Declared& declared);
// Fails where another part listens on the same address.
Address read_listen(const yaml::Node& node, Values& values, const Declared& declared);
CallPattern read_pattern(const yaml::Node& node, Values& values, const Declared& declared);
[[noreturn]] void no_such_dependency(const yaml::Node& node, std::string_view name,
                                     const Declared& declared);

// The file's `task` under the experiment's own, if any, with `enqueue` moved into `queue`.
yaml::Node effective_task(const yaml::Node& root, const yaml::Node* experiment);
bool is_task_key(std::string_view key);
Task read_task(const yaml::Node& task, Values& values, const Declared& declared);

// The items of `faults`, or the one `fault`.
std::vector<const yaml::Node*> fault_nodes(const yaml::Node& experiment);
std::vector<Fault> read_faults(const yaml::Node& experiment, Values& values,
                               const Declared& declared);

BlastRadius read_blast_radius(const yaml::Node& node, Values& values);

std::vector<Experiment> read_experiments(const yaml::Node& root, Use use, Values& values,
                                         const Declared& declared);

// Takes the nodes as written, so it needs no variable.
std::string fingerprint(const yaml::Node& experiment, const yaml::Node& effective_task);
// For Experiment::variables. Like the fingerprint, what it gives must never change.
std::vector<std::string> variable_values(const yaml::Node& experiment,
                                         const yaml::Node& effective_task,
                                         const Environment& environment);

}  // namespace squall::loader
