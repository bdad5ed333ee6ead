#include "explore/probes.h"

#include <algorithm>
#include <boost/json/parse.hpp>

#include "base/limits.h"
#include "faults/corrupt.h"
#include "infer/ids.h"

namespace squall::explore {
namespace {

using history::Role;

// The probes of every kind, in the order of the grid's columns.
std::vector<Probe> all_probes(bool on_task) {
  std::vector<Probe> all;
  for (auto& fault : faults::all_kinds())
    for (auto& probe : faults::kind_of(fault).probes)
      if ((probe.group == "task") == on_task) all.push_back(std::move(probe));
  std::ranges::sort(all, {}, &Probe::column);
  return all;
}

faults::Site site_of(const InjectionPoint& point, const plan::Dependency& dependency,
                     const plan::Task& task) {
  const auto& step = point.step;
  const auto& protocol = *dependency.protocol;
  if (protocol.serves_tools && step.name.verb != "call") return {.setup = true};
  const bool model = step.role == Role::model;
  return {.over_http = protocol.over_http && !dependency.command,
          .serves_tools = protocol.serves_tools,
          .database = protocol.database,
          .connects = protocol.database && step.name.verb == "CONNECT",
          .does_work = step.role == Role::tool || model,
          .asks_for_token = step.role == Role::token,
          .sends_credential = step.credential,
          .streamed = step.streamed,
          .writes = is_real_write(step),
          .effect = step.effect,
          .is_command = protocol.runs_commands,
          .opens_message = point.opens_task && task.queue,
          .asks_model = model,
          .leads_to_tool = model && point.before_tool,
          .follows_tool = model && point.ordinal > 1 && (point.after_read || point.after_write),
          .follows_write = point.after_write,
          // For a server of tools, that is the `tool-error` probe.
          .shows_outcome = step.shows_outcome && !protocol.serves_tools,
          .read_back = step.read_back,
          .reads_change = step.reads_change,
          .deadline = task.deadline};
}

// No agent can do without the call by which it reports, so a fault there strikes only once.
bool is_vital(const Step& step) {
  return step.role == Role::report || (step.role == Role::queue && !step.effect && !step.fallback);
}

// The members of the payload that say what to do, as JSON pointers.
std::vector<std::string> fields_of(const std::string& payload) {
  static const Regex plain(R"(^[A-Za-z_][A-Za-z0-9_-]{0,39}$)");
  boost::json::error_code error;
  const auto value = boost::json::parse(payload, error);
  std::vector<std::string> fields;
  if (error || !value.is_object()) return fields;
  for (const auto& member : value.get_object()) {
    const auto* text = member.value().if_string();
    // Without its id the task could not be followed.
    const bool is_id = text != nullptr && *text == plan::task_placeholder;
    if (!is_id && plain.found_in(member.key()) && !infer::is_version_field(member.key()) &&
        fields.size() < limits::explored_fields)
      fields.push_back("/" + std::string(member.key()));
  }
  return fields;
}

}  // namespace

std::span<const Probe> call_probes() {
  static const auto all = all_probes(false);
  return all;
}

std::optional<plan::Fault> fault_at(const Probe& probe, const InjectionPoint& point,
                                    const plan::Plan& plan) {
  const auto& dependency = *plan.dependency(point.call.dependency);
  plan::Fault fault{.how = probe.how, .target = point.call, .after = point.after};
  const auto probes = faults::kind_of(fault, site_of(point, dependency, plan.task)).probes;
  const auto& here = *std::ranges::find(probes, probe.column, &Probe::column);
  fault.how = here.how;
  if (!here.fits || !faults::applies(fault, dependency)) return std::nullopt;
  if (fault.kind() != plan::FaultKind::credential) {
    if (here.once || is_vital(point.step)) fault.count = 1;
  } else if (point.opens_dependency) {
    // Calls that go out together meet one expiry, and may race to renew the credential.
    fault.target = {.dependency = dependency.name};
  }
  return fault;
}

std::vector<TaskProbe> task_probes(const plan::Task& task) {
  static const auto all = all_probes(true);
  const auto payload = replace_all(task.payload, plan::task_placeholder, "0");
  const auto fields = fields_of(task.payload);
  std::vector<TaskProbe> probes;
  for (const auto& probe : all) {
    plan::Fault fault{probe.how, {.dependency = "task"}};
    auto* corrupt = std::get_if<plan::Corrupt>(&fault.how);
    if (corrupt != nullptr && !faults::mutate(payload, corrupt->mutations.at(0), {})) continue;
    if (corrupt == nullptr || probe.family != "schema" || fields.empty()) {
      probes.push_back({&probe, "", fault});
      continue;
    }
    for (const auto& field : fields) {
      corrupt->field = field;
      probes.push_back({&probe, field, fault});
    }
  }
  return probes;
}

}  // namespace squall::explore
