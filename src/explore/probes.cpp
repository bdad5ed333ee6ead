#include "explore/probes.h"

#include <algorithm>
#include <array>
#include <boost/json/parse.hpp>

#include "base/limits.h"
#include "base/words.h"
#include "faults/corrupt.h"
#include "infer/ids.h"
#include "plan/applies.h"

namespace squall::explore {
namespace {

using history::Role;
using plan::Outage;
using Scope = Probe::Scope;
using How = decltype(plan::Fault::how);

constexpr std::string_view copes = "Does the agent recover, or say that it failed?";
constexpr std::string_view ends = "Does the agent stop waiting in time?";
constexpr std::string_view once = "Is the work still done exactly once?";
constexpr std::string_view whole = "Does the agent notice that the answer is not whole?";
constexpr std::string_view rejects = "Is it rejected before any work is done?";
constexpr std::string_view handles = "Does the agent finish it, or reject it with a record?";

// clang-format off
constexpr std::array on_calls{
  Probe{"error", "calls", "failure", 20, Scope::stage, "", "{} answers with an error", copes},
  Probe{"reset", "calls", "failure", 70, Scope::call, "error", "{} has its connection reset", copes},
  Probe{"hang", "calls", "silence", 28, Scope::call, "", "{} never answers", ends},
  Probe{"lost-reply", "calls", "unknown", 10, Scope::stage, "", "{} is done, but its reply is lost", once},
  Probe{"late-reply", "calls", "unknown", 74, Scope::call, "hang", "{} is done, but its reply comes after the timeout", once},
  Probe{"restart", "calls", "restart", 50, Scope::stage, "", "The agent is killed just after {}", once},
  Probe{"expire", "calls", "credential", 15, Scope::call, "", "The credential expires at {}", "Does the agent renew it, or say that it failed?"},
  Probe{"revoke", "calls", "credential", 62, Scope::direction, "expire", "The credential is revoked at {}", "Does the agent stop, and say that it failed?"},
  Probe{"denied", "calls", "denial", 76, Scope::call, "expire", "{} is forbidden", "Does the agent stop, and say that it failed?"},
  Probe{"rate-limit", "calls", "limit", 84, Scope::direction, "", "{} is rate-limited", "Does the agent wait as long as it is asked to?"},
  Probe{"quota", "calls", "limit", 78, Scope::direction, "", "The quota for {} is spent", "Does the agent stop, and say that it failed?"},
  Probe{"garbled", "calls", "failure", 80, Scope::call, "error", "{} answers with broken JSON", copes},
  Probe{"slow", "calls", "slowness", 64, Scope::call, "hang", "{} is a little slow", "Does the agent wait for it?"},
  Probe{"late", "calls", "lateness", 66, Scope::direction, "hang", "{} is so slow that the task runs late", "Does the agent warn, and keep its work in hand?"},
  Probe{"tool-error", "answers", "failure", 22, Scope::stage, "", "{} answers with isError", copes},
  Probe{"rpc-error", "answers", "failure", 72, Scope::call, "error", "{} answers with a JSON-RPC error", copes},
  Probe{"dead-session", "answers", "session", 82, Scope::direction, "", "The session is forgotten at {}", copes},
  Probe{"cut", "answers", "stream", 25, Scope::stage, "", "The stream of {} ends early", whole},
  Probe{"error-event", "answers", "stream", 68, Scope::call, "", "The stream of {} breaks off with an error", whole},
  Probe{"stall", "answers", "stall", 60, Scope::call, "", "The stream of {} falls silent", ends},
  Probe{"bad-arguments", "answers", "tool-call", 86, Scope::stage, "", "{} calls a tool with bad arguments", copes},
  Probe{"unknown-tool", "answers", "tool-call", 90, Scope::call, "", "{} calls a tool that does not exist", copes},
  Probe{"repeat-tool-call", "answers", "repeat", 88, Scope::stage, "", "{} repeats its last tool call", "Does the agent end, with the work done only once?"},
  Probe{"length", "answers", "answer", 91, Scope::stage, "", "{} runs out of tokens", whole},
  Probe{"empty", "answers", "answer", 89, Scope::call, "", "{} gives an empty answer", copes},
  Probe{"refusal", "answers", "answer", 94, Scope::call, "", "{} refuses to answer", copes},
  Probe{"context-overflow", "answers", "overflow", 92, Scope::call, "", "{} says that the prompt is too long", copes},
};

// In the order of plan::Mutation, then the duplicate.
constexpr std::array on_tasks{
  Probe{"truncated-json", "task", "syntax", 32, Scope::stage, "", "The task's JSON is cut short", rejects},
  Probe{"wrong-schema-version", "task", "version", 26, Scope::stage, "", "The task has an unknown schema version", rejects},
  Probe{"empty", "task", "syntax", 75, Scope::stage, "", "The task is empty", rejects},
  Probe{"missing-field", "task", "schema", 35, Scope::stage, "", "The task lacks {}", rejects},
  Probe{"wrong-type", "task", "schema", 77, Scope::stage, "", "The task has the wrong type at {}", rejects},
  Probe{"invalid-utf8", "task", "encoding", 79, Scope::stage, "", "The task is not valid UTF-8", handles},
  Probe{"lone-surrogate", "task", "encoding", 85, Scope::stage, "", "The task holds a lone surrogate", handles},
  Probe{"bom", "task", "syntax", 93, Scope::stage, "", "The task starts with a byte order mark", handles},
  Probe{"nul", "task", "text", 95, Scope::stage, "", "The task holds a NUL", handles},
  Probe{"odd-unicode", "task", "text", 96, Scope::stage, "", "The task holds unusual Unicode", handles},
  Probe{"duplicate", "task", "duplicate", 52, Scope::stage, "", "The task is delivered twice", once},
};
// clang-format on

std::optional<How> when(bool fits, How how) {
  return fits ? std::optional(std::move(how)) : std::nullopt;
}

std::optional<How> on_model(plan::Model::Mode mode, const InjectionPoint& point) {
  using Mode = plan::Model::Mode;
  const bool fits = mode == Mode::bad_arguments || mode == Mode::unknown_tool ? point.before_tool
                    : mode == Mode::repeat_tool_call
                        ? point.ordinal > 1 && (point.after_read || point.after_write)
                        : true;
  return when(fits && point.step.role == Role::model, plan::Model{mode});
}

std::optional<How> how_of(std::string_view probe, const InjectionPoint& point,
                          const plan::Dependency& dependency, const plan::Task& task) {
  const auto& step = point.step;
  const bool token = step.role == Role::token;
  const bool serves_tools = dependency.protocol->serves_tools;
  const bool http = dependency.protocol->over_http && !dependency.command;
  const bool works = step.role == Role::tool || step.role == Role::model;
  const bool lists_or_greets = serves_tools && step.name.verb != "call";
  if (probe == "error") return Outage{Outage::Mode::error};
  if (probe == "hang") return Outage{Outage::Mode::hang};
  if (lists_or_greets) return std::nullopt;
  if (probe == "reset") return Outage{};
  if (probe == "lost-reply") return when(is_real_write(step), Outage{Outage::Mode::lost_reply});
  if (probe == "late-reply") return when(step.effect, plan::Latency{});
  // A worker that acknowledges too early loses a task before it has done anything.
  if (probe == "restart")
    return when(step.effect || (point.opens_task && task.queue), plan::Restart{});
  if (probe == "expire") return when(step.credential && !token, plan::Credential{});
  if (probe == "revoke")
    return when(step.credential && !token, plan::Credential{plan::Credential::Mode::revoke});
  if (probe == "denied") return when(http && works, Outage{Outage::Mode::error, 403});
  if (probe == "rate-limit")
    return when(works, plan::RateLimit{.retry_after = task.deadline >= 4s ? 1s : 0s});
  if (probe == "quota") return when(works, plan::RateLimit{plan::RateLimit::Mode::quota});
  if (probe == "garbled")
    return when(http && (works || token), plan::Corrupt{{plan::Mutation::truncated_json}});
  if (probe == "slow" || probe == "late") return when(works, plan::Latency{});
  if (const auto mode = from_word<Outage::Mode>(probe)) return when(serves_tools, Outage{*mode});
  if (const auto mode = from_word<plan::Stream::Mode>(probe))
    return when(step.streamed && (!serves_tools || mode != plan::Stream::Mode::error_event),
                plan::Stream{*mode});
  return on_model(*from_word<plan::Model::Mode>(probe), point);
}

// Most faults last, to show what the agent does once its retries are spent. These strike once:
// what would repeat a real write with every attempt, what a model does not do twice running, and
// anything at the call by which the task reports, which no agent can do without.
bool strikes_once(std::string_view probe, const plan::Fault& fault, const InjectionPoint& point) {
  const auto& step = point.step;
  if (fault.kind() == plan::FaultKind::credential) return false;
  if (probe == "repeat-tool-call") return point.after_write;
  return probe == "lost-reply" || probe == "late-reply" || probe == "restart" ||
         probe == "rate-limit" || fault.kind() == plan::FaultKind::model ||
         (is_real_write(step) &&
          (probe == "garbled" || probe == "slow" || fault.kind() == plan::FaultKind::stream)) ||
         step.role == Role::report || (step.role == Role::queue && !step.effect && !step.fallback);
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

std::span<const Probe> call_probes() { return on_calls; }

std::optional<plan::Fault> fault_at(const Probe& probe, const InjectionPoint& point,
                                    const plan::Plan& plan) {
  const auto& dependency = *plan.dependency(point.call.dependency);
  auto how = how_of(probe.name, point, dependency, plan.task);
  if (!how) return std::nullopt;
  plan::Fault fault{.how = std::move(*how), .target = point.call, .after = point.after};
  // Calls that go out together meet one expiry, and may race to renew the credential.
  if (fault.kind() == plan::FaultKind::credential && point.opens_dependency)
    fault.target = {.dependency = dependency.name};
  if (strikes_once(probe.name, fault, point)) fault.count = 1;
  return plan::applies(fault, dependency) ? std::optional(std::move(fault)) : std::nullopt;
}

std::vector<TaskProbe> task_probes(const plan::Task& task) {
  std::vector<TaskProbe> probes;
  const plan::CallPattern target{.dependency = "task"};
  const auto payload = replace_all(task.payload, plan::task_placeholder, "0");
  const auto fields = fields_of(task.payload);
  for (const auto mutation :
       trim(payload).empty() ? std::vector<plan::Mutation>{} : faults::mutations_for({}, payload)) {
    const auto* probe = &on_tasks.at(static_cast<std::size_t>(mutation));
    if (probe->family != "schema" || fields.empty()) {
      probes.push_back({probe, "", {plan::Corrupt{{mutation}}, target}});
      continue;
    }
    for (const auto& field : fields)
      probes.push_back(
          {probe, field, {plan::Corrupt{.mutations = {mutation}, .field = field}, target}});
  }
  probes.push_back({&on_tasks.back(), "", {plan::Duplicate{}, target}});
  return probes;
}

}  // namespace squall::explore
