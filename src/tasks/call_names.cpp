#include "tasks/call_names.h"

#include "base/generated.h"
#include "base/limits.h"
#include "base/text.h"
#include "infer/api_words.h"

namespace squall::tasks {
namespace {

// A tool's name is its server's word, and a model's path holds only the API's and the model's.
bool is_named_by_server(const plan::CallName& name, const protocols::Api* api) {
  static const Regex tool(R"(^[\w./-]{1,128}$)");
  if (protocols::is_rpc(api)) return name.verb == "call" && tool.found_in(name.path);
  return api != nullptr &&
         (name.path.starts_with("/models/") || name.path.starts_with("/v1/models/") ||
          name.path.starts_with("/v1beta/models/") ||
          // A resource name in a model's place holds the number of an account.
          (name.path.starts_with("/model/") && !name.path.starts_with("/model/arn")));
}

plan::CallName stored_name(const plan::CallName& name, const protocols::Api* api,
                           const Redactor& redactor, const Redactor::Harmless& harmless) {
  return {.dependency = name.dependency,
          .verb = redactor.evidence(name.verb),
          .path = is_named_by_server(name, api) ? redactor.evidence(name.path)
                                                : redactor.template_of(name.path, harmless),
          .operation = redactor.evidence(name.operation),
          .alias = redactor.evidence(name.alias)};
}

}  // namespace

CallNames::CallNames(const plan::Experiment& experiment) {
  const auto& task = experiment.task;
  for (const auto& fault : experiment.faults) remember(fault.target.path);
  for (const auto& effect : task.effects.value_or(std::vector<plan::Effect>{}))
    remember(effect.call.path);
  for (const auto* patterns : {&task.fallback, &task.reads, &task.ignore, &task.success.calls,
                               &task.failure.calls, &task.warning.calls})
    for (const auto& pattern : *patterns) remember(pattern.path);
  if (!task.queue) return;
  remember(task.queue->name);
  remember(task.queue->dead_letter);
}

void CallNames::remember(std::string_view path) {
  for (const auto segment :
       split(path.substr(0, path.starts_with('/') ? path.find(' ') : npos), '/'))
    for (const auto part : split(segment, ':'))
      if (known_.size() < limits::known_path_words && !is_generated_value(part))
        known_.emplace(part);
}

plan::CallName CallNames::of_canary(const plan::CallName& name, const protocols::Api* api,
                                    Redactor& redactor) {
  auto stored = stored_name(name, api, redactor, [&](std::string_view part) {
    if (known_.contains(part) || is_plain_word(part)) return true;
    // Most are blanked in any text by their looks, and would only crowd out credentials.
    if (is_generated_value(part) && generated_parts(part).empty()) redactor.learn(part);
    return false;
  });
  remember(stored.path);
  return stored;
}

plan::CallName CallNames::of_user(const plan::CallName& name, const protocols::Api* api,
                                  const Redactor& redactor) const {
  return stored_name(name, api, redactor, [&](std::string_view part) {
    return known_.contains(part) || infer::is_api_word(part);
  });
}

}  // namespace squall::tasks
