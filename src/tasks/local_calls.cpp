#include "tasks/local_calls.h"

#include <algorithm>

#include "base/limits.h"
#include "infer/purpose.h"

namespace squall::tasks {

void LocalCalls::model_answered(const OpenCall& call, const protocols::Reply& reply) {
  if (!setup_.follows_commands || !protocols::is_model(call.request.api)) return;
  const auto answer = protocols::read_turn(call.request.api, reply.body);
  for (auto& text : infer::possible_commands(answer.value_or(protocols::ModelAnswer{}))) {
    if (asked_for_.size() == limits::recorded_commands) asked_for_.erase(asked_for_.begin());
    if (text.size() <= limits::command_bytes) asked_for_.push_back(std::move(text));
  }
}

bool LocalCalls::is_named(const plan::Dependency& dependency,
                          const protocols::Request& request) const {
  const plan::CallName name{.dependency = dependency.name,
                            .verb = request.verb,
                            .path = request.path,
                            .operation = request.operation,
                            .body = std::make_shared<const std::string>(request.body)};
  // A fault on all commands is for those that are steps, and not for the agent's own machinery.
  const auto is_target = [&](const plan::Fault& fault) {
    return fault.target.matches(name) &&
           (dependency.protocol->writes_files || !fault.target.names_whole_dependency() ||
            !setup_.has_model);
  };
  const auto matches = [&](const plan::CallPattern& pattern) { return pattern.matches(name); };
  const auto& task = rules();
  return std::ranges::any_of(all_faults(), is_target) ||
         (task.effects && std::ranges::any_of(*task.effects, matches, &plan::Effect::call)) ||
         std::ranges::any_of(task.fallback, matches) ||
         std::ranges::any_of(task.success.calls, matches) ||
         std::ranges::any_of(task.failure.calls, matches) ||
         std::ranges::any_of(task.warning.calls, matches);
}

std::optional<protocols::Request> LocalCalls::command(const plan::Dependency& dependency,
                                                      const infer::Arguments& arguments) {
  auto* task = recorder_.retired() ? nullptr : attribution_.guess();
  if (task == nullptr) return std::nullopt;
  const auto asked = infer::command_among(asked_for_, arguments);
  auto request = infer::command_call(asked.value_or(infer::command_line_of(arguments)));
  if (asked || is_named(dependency, request)) return request;
  if (++noted_ <= limits::recorded_commands)
    record(*task, history::Command{{.dependency = dependency.name,
                                    .verb = request.verb,
                                    .path = setup_.redactor.template_of(request.path),
                                    .operation = setup_.redactor.evidence(request.operation)}});
  return std::nullopt;
}

std::optional<protocols::Request> LocalCalls::write(const plan::Dependency& dependency,
                                                    const std::string& path) {
  const auto* task = recorder_.retired() ? nullptr : attribution_.guess();
  protocols::Request request{.verb = "write", .path = path};
  if (task == nullptr) return std::nullopt;
  const bool is_step = !infer::is_bookkeeping_file(path) &&
                       written_.size() < limits::changed_files &&
                       written_.emplace(task, path).second;
  return is_step || is_named(dependency, request) ? std::optional(request) : std::nullopt;
}

}  // namespace squall::tasks
