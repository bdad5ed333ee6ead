#include "blast/refusals.h"

#include <fmt/core.h>

#include "base/text.h"
#include "base/words.h"
#include "faults/kind.h"
#include "protocols/http/head.h"
#include "protocols/spans.h"

namespace squall::blast {
namespace {

using WrongWrite = faults::Risk::WrongWrite;
using Refusal = std::optional<std::string>;

bool may_hit_a_write(const plan::Fault& fault, WrongWrite when, const plan::Dependency& dependency,
                     const plan::Task& task) {
  if (when == WrongWrite::never || when == WrongWrite::always) return when == WrongWrite::always;
  for (const auto& effect : task.effects.value_or(std::vector<plan::Effect>{}))
    if (glob_matches(effect.call.dependency, dependency.name) &&
        (fault.target.verb.empty() || effect.call.verb.empty() ||
         glob_matches(fault.target.verb, effect.call.verb) ||
         glob_matches(effect.call.verb, fault.target.verb)))
      return true;
  // A model is asked with POST, but asking changes nothing.
  if (dependency.protocol->model_api) return when == WrongWrite::at_writes_and_model_answers;
  return !protocols::is_safe_method(fault.target.verb);
}

Refusal on_dependency(const plan::Fault& fault, const faults::Definition& kind,
                      const plan::Dependency& dependency, const plan::Experiment& experiment) {
  const auto& radius = *experiment.blast_radius;
  if (dependency.is_local())
    return fmt::format(
        "{} is {}, which the gateway does not stand in front of. Try it with `squall "
        "run`.",
        dependency.name, dependency.command ? "a stdio server" : "the agent's own machine");
  if (dependency.protocol->shared_connections && kind.risk.holds_connection)
    return fmt::format(
        "tasks share their connections to {}, so a reset or a stall would hit every task on one. "
        "{}",
        dependency.name,
        dependency.protocol->error_replies
            ? "Use an outage with `mode: error`, which fails one command."
            : "Try it with `squall run`.");
  if (dependency.protocol->unconfirmed_writes && radius.percent && !radius.allow_live_writes)
    return fmt::format(
        "a publish to {} that fails is lost without a word, unless its channel has confirms. "
        "Remove `percent` to treat canaries only, or add `allow: [live-writes]`.",
        dependency.name);
  if (dependency.protocol->issues_credentials && !radius.allow_shared_credentials)
    return fmt::format(
        "a refresh at {} renews a token that all tasks share, and one that fails or is lost can "
        "destroy it. If that is safe here, add `allow: [shared-credentials]`.",
        dependency.name);
  const auto when = kind.risk.wrong_write;
  if (radius.percent && !radius.allow_live_writes &&
      may_hit_a_write(fault, when, dependency, experiment.task))
    return fmt::format(
        "{} on {} can cause a real double or wrong write for a live task. {}emove "
        "`percent` to treat canaries only, or add `allow: [live-writes]`.",
        kind.mode.empty() ? word(fault.kind()) : kind.mode, fault.target.text(),
        when != WrongWrite::always && dependency.protocol == &protocols::http_protocol
            ? fmt::format("Aim it at reads (`target: {} GET`), r", dependency.name)
            : "R");
  return std::nullopt;
}

Refusal of_fault(const plan::Plan& plan, const plan::Experiment& experiment, plan::Fault fault) {
  const auto& radius = *experiment.blast_radius;
  const auto kind = faults::kind_of(fault);
  const auto& risk = kind.risk;
  if (!risk.always.empty()) return risk.always;
  if (!risk.only_canaries.empty() && radius.percent) return std::string(risk.only_canaries);
  if (!risk.on_shared_credentials.empty() && !radius.allow_shared_credentials)
    return fmt::format("{} If that is safe here, add `allow: [shared-credentials]`.",
                       risk.on_shared_credentials);
  if (fault.targets_task() && radius.percent) return std::string(risk.on_live_tasks);
  if (fault.targets_task() && experiment.task.queue && !experiment.task.queue->isolated)
    return fmt::format("{} Send canaries to a queue of their own, and mark it `isolated: true`.",
                       risk.on_shared_queues);
  for (const auto& dependency : plan.dependencies)
    if (glob_matches(fault.target.dependency, dependency.name))
      if (auto refused = on_dependency(fault, kind, dependency, experiment)) return refused;
  return std::nullopt;
}

bool ends_can_be_seen(const plan::Plan& plan, const plan::Experiment& experiment,
                      const Observed& observed) {
  const auto& task = experiment.task;
  // A message has no headers to match, and a task that is taken in later has no ack to wait for.
  const bool acks = experiment.blast_radius->match_headers.empty() && task.queue &&
                    !task.key.json.empty() && !task.success.declared() &&
                    (observed.acks || task.queue->type == plan::Queue::Type::stream ||
                     plan.dependency(task.queue->dependency)->protocol->acks_deliveries);
  const bool fronted = task.http && plan.task.http && plan.task.http->listen;
  return fronted || acks || !task.success.calls.empty() || plan.gateway.spans || observed.spans;
}

// A task whose calls went past squall would be judged on the rest.
Refusal behind_a_proxy(const plan::Plan& plan, const plan::Experiment& experiment) {
  if (auto why = why_unroutable(experiment.task.key)) return why;
  if (experiment.task.key.header != plan.task.key.header)
    return "the proxy at `front` routes by the file's `task.key`, and this experiment has another "
           "header. Remove its own `key`.";
  if (experiment.blast_radius->percent && !plan.gateway.slice)
    return "the proxy at `front` sends squall only canaries. Remove `percent`, or add `gateway: "
           "{slice: 5%}` and give the proxy what `squall route` then prints.";
  return std::nullopt;
}

}  // namespace

Refusal why_unroutable(const plan::Key& key) {
  if (key.json.empty() || !key.header.empty()) return std::nullopt;
  return "the proxy at `front` cannot read a key in a request's body. Have the agent send it in a "
         "header too, and name that in `task.key.header`.";
}

std::string describe(const plan::BlastRadius& radius, std::optional<int> slice) {
  std::vector<std::string> who;
  if (radius.percent) {
    std::vector<std::string> headers;
    for (const auto& [name, value] : radius.match_headers) headers.push_back(name);
    who.push_back(fmt::format("{:g}% of live tasks{}{}, beside a control group", *radius.percent,
                              slice ? fmt::format(" in the {}% slice", *slice) : "",
                              headers.empty() ? "" : " that match on " + join(headers, ", ")));
  }
  if (sends_canaries(radius))
    who.push_back(radius.every ? "canaries every " + show(*radius.every) : "canaries, sent once");
  return fmt::format(
      "at most {}, {} at a time: {}{}", counted(static_cast<std::size_t>(radius.max_tasks), "task"),
      radius.max_concurrent, join(who, "; "), radius.percent ? "" : "; no live task");
}

bool sends_canaries(const plan::BlastRadius& radius) { return !radius.percent || radius.every; }

Refusal refusal(const plan::Plan& plan, const plan::Experiment& experiment,
                const Observed& observed) {
  if (!experiment.blast_radius)
    return "it has no `blast_radius`. Add one:\n  blast_radius: {max_tasks: 5, duration: 5m}";
  for (const auto& fault : experiment.faults)
    if (auto refused = of_fault(plan, experiment, fault)) return refused;
  if (auto refused = plan.has_front() ? behind_a_proxy(plan, experiment) : std::nullopt)
    return refused;
  const auto& task = experiment.task;
  if (sends_canaries(*experiment.blast_radius) && !task.http && !task.queue)
    return "the gateway starts no agent, so a canary needs `task.http` or `task.queue` to reach "
           "one.";
  if (task.queue && task.success.output && task.success.calls.empty())
    return "`task.success` is in the worker's output, which the gateway cannot see. Declare it as "
           "a `call`.";
  if (experiment.blast_radius->percent && !ends_can_be_seen(plan, experiment, observed))
    return fmt::format(
        "with `percent`, squall must see each live task end, and here it cannot. Put it in front "
        "of the agent (`task.http.listen`), declare a `success` call, use a queue with acks and "
        "`key: {{json: …}}`, or send it root spans (`gateway.{}`).",
        protocols::span_listener_key);
  return std::nullopt;
}

Refusal clash(const plan::Experiment& experiment, const plan::Experiment& armed,
              const std::string& by) {
  if (armed.name == experiment.name)
    return fmt::format("{0} is already armed, by {1}. Wait for it, or `squall halt {0}`.",
                       armed.name, by);
  // Only one experiment can follow a receive to the message that it brings.
  const auto& mine = experiment.task.queue;
  if (mine && armed.task.queue && mine->dependency == armed.task.queue->dependency)
    return fmt::format("{} is armed on the same broker. Wait for it, or halt it.", armed.name);
  return std::nullopt;
}

}  // namespace squall::blast
