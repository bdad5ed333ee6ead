#include "init/summary.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/limits.h"
#include "base/regex.h"
#include "base/secret_syntax.h"
#include "base/text.h"
#include "base/words.h"
#include "protocols/detect.h"

namespace squall::init {
namespace {

using Sentences = std::vector<std::string>;

std::string listed(std::vector<std::string> items) {
  if (const auto count = items.size(); count > limits::init_listed) {
    items.resize(limits::init_listed);
    items.push_back(fmt::format("and {} more", count - limits::init_listed));
  }
  return join(items, ", ");
}

std::string listed(const std::vector<Address>& addresses) {
  std::vector<std::string> items;
  items.reserve(addresses.size());
  for (const auto& address : addresses) items.push_back(printable(address.text()));
  return listed(items);
}

std::string bulleted(const Sentences& sentences) {
  return sentences.empty() ? "" : "  - " + join(sentences, "\n  - ") + "\n";
}

void about_variables(const Observation& observation, const InferredPlan& inferred, Sentences& all) {
  const auto note = [&](const std::vector<std::string>& names, std::string_view what) {
    if (!names.empty()) all.push_back(fmt::format("{}: {}", listed(names), what));
  };
  std::vector<std::string> unused;
  for (std::size_t i = 0; i < observation.urls.watched.size(); ++i)
    if (!observation.urls.watched[i].assumed &&
        std::ranges::count(inferred.dependencies, i, &InferredDependency::watched_url) == 0)
      std::ranges::copy(observation.urls.watched[i].names, std::back_inserter(unused));
  note(unused, "no call came this way.");
  std::vector<std::string> foreign;
  std::vector<std::string> links;
  for (const auto& [name, url] : observation.urls.untouched) {
    const bool served = protocols::protocol_of_scheme(url.scheme) != nullptr;
    (served ? links : foreign).push_back(name);
  }
  note(foreign,
       "left alone, as squall does not speak that protocol. `task.verify` can check "
       "what is written there.");
  note(links, "left alone. If the agent calls it, add --route NAME.");
}

Sentences blind_spots(const Observation& observation, const InferredPlan& inferred) {
  auto all = observation.remarks;
  if (!inferred.failed_calls.empty())
    all.push_back("These calls failed with no fault: " + listed(inferred.failed_calls) + ".");
  if (!observation.bypassed.empty())
    all.push_back(fmt::format(
        "The agent connected to {} without squall. If that is an API or a queue, have the agent "
        "take its URL from a variable that `.env` does not override.",
        listed(observation.bypassed)));
  if (!observation.silent_hosts.empty())
    all.push_back(fmt::format(
        "The agent asked for {}, and no call followed. If its client does not trust squall's "
        "certificate, add --keep HOST.",
        listed(observation.silent_hosts)));
  const auto said = [&](const Regex& words) {
    return std::ranges::any_of(observation.said,
                               [&](const auto& line) { return words.found_in(line); });
  };
  static const Regex from_sudo("no new privileges|effective uid is not 0");
  static const Regex wants_terminal(
      R"((?i)(not|n't|requires?|needs?)( in| from)? an? (interactive )?(tty|terminal)|/dev/tty\b|)"
      "raw mode is not supported|inappropriate ioctl");
  if (said(wants_terminal))
    all.emplace_back(
        "The agent asks for a terminal, and squall gives it none. Use its non-interactive mode, or "
        "start it with: script -qec 'COMMAND' /dev/null");
  if (observation.captured && said(from_sudo))
    all.emplace_back(
        "sudo does not work while squall captures connections. Add --no-capture and "
        "--no-workspace.");
  about_variables(observation, inferred, all);
  return all;
}

std::string problem_in(const Observation& observation, const InferredPlan& inferred) {
  if (!observation.problem.empty()) return observation.problem;
  if (inferred.dependencies.empty() ||
      (observation.had_task && std::ranges::none_of(observation.calls, &ObservedCall::in_task)))
    return fmt::format("the agent made no call that squall can see{}{}",
                       observation.captured
                           ? ""
                           : ". It must take its URLs from variables, or "
                             "obey HTTPS_PROXY; Node's fetch does so only from version 24",
                       observation.work_queue
                           ? ". Or its tasks come by another queue than the one that squall chose"
                           : "");
  if (!observation.had_task) return "";
  const auto& calls = observation.calls;
  if (std::ranges::all_of(calls, [](const ObservedCall& call) {
        return !call.in_task || call.result == ObservedCall::Result::failed;
      }))
    return "the agent fails with no fault: none of its calls succeeded";
  if (observation.work_queue && std::ranges::any_of(calls, [](const ObservedCall& call) {
        return call.in_task && call.gives_up;
      }))
    return "the agent fails with no fault: it rejected the task, or put it on a queue for failures";
  return "";
}

std::string shape_of(const Observation& observation) {
  if (observation.work_queue)
    return "a worker on the queue " + printable(without_secrets(observation.work_queue->name));
  if (!observation.service) return "a process for each task";
  return "a service at " + observation.service->origin() +
         (observation.works_after_reply ? ", which replies first and works afterwards" : "");
}

std::string remark_on(const InferredDependency& found) {
  if (found.standby) return "; used " + found.used_when;
  if (found.need.in_every_control && found.need.is_incidental())
    return "; the task ends the same without it";
  return "";
}

std::string about_controls(const InferredPlan& inferred) {
  if (!inferred.broken_after.empty())
    return fmt::format(
        "\nThe agent has not worked since squall tried what it does {}. That points to "
        "lasting damage: see `squall explain lasting-damage`.\n  Repair its stored state before "
        "`squall run`, and add a `task.reset` that does so.\n",
        inferred.broken_after);
  if (const auto& failed = inferred.failed_control)
    return fmt::format(
        "\nThe runs with no fault disagree: the first worked, and a later one did not. `squall "
        "run` is "
        "inconclusive whenever that happens.\n  Why: {}.\n  {}\n  If the agent skips a task that "
        "it has "
        "seen, put {{{{task}}}} in the payload, or add `task.reset`.\n",
        failed->reason, replace_all(failed->advice, "\n", "\n  "));
  if (inferred.varying.empty()) return "";
  return fmt::format(
      "The runs with no fault disagree on how often it does {}. squall accepts any count in the "
      "range "
      "that it sees; to be stricter, declare `task.effects`.\n",
      listed(inferred.varying));
}

}  // namespace

std::string refusal(const Observation& observation, const InferredPlan& inferred) {
  const auto problem = problem_in(observation, inferred);
  if (problem.empty()) return "";
  auto text = problem + ".\n";
  if (!observation.said.empty()) text += "It said:\n  | " + join(observation.said, "\n  | ") + "\n";
  std::vector<std::string> called;
  for (const auto& found : inferred.dependencies)
    if (found.calls > 0) called.push_back(found.name);
  if (!called.empty()) text += "It called: " + listed(called) + ".\n";
  return text + bulleted(blind_spots(observation, inferred)) +
         "No file was written. Plain `squall init` writes one to fill in by hand.";
}

std::string account_of(const InitOptions& options, const Observation& observation,
                       const InferredPlan& inferred, const Draft& draft) {
  auto text =
      fmt::format("The agent is {}.{}\n", shape_of(observation),
                  observation.had_task ? " Its task took " + show(observation.took) + "." : "");
  for (const auto& found : inferred.dependencies)
    text += fmt::format(
        "  {:<14} {:<10} {:<9} {}\n", found.name, found.protocol->name,
        counted(static_cast<std::size_t>(found.calls), "call"),
        (!found.command.empty() ? "over stdio"
         : found.by_variable    ? join(observation.urls.watched[*found.watched_url].names, ", ")
                                : without_secrets(found.upstream.origin()) +
                                   (found.intercept ? ", intercepted" : ", captured")) +
            remark_on(found));
  std::vector<std::string> writes;
  for (const auto& call : inferred.learned)
    if (call.is_write) writes.push_back(printable(call.name));
  if (!writes.empty()) text += "It wrote: " + listed(writes) + ".\n";
  if (observation.needs_workspace)
    text += fmt::format("It changed {}, in a copy of this folder.\n",
                        observation.files.empty() ? "only logs and the like"
                                                  : printable(listed(observation.files)));
  text += about_controls(inferred);

  Sentences all;
  if (!observation.had_task)
    all.push_back(fmt::format(
        "A task, and so its calls, effects and time. Fill those in, or remove the file and run "
        "this again with --payload TEXT{}.",
        observation.service && options.url.empty() ? " --url PATH" : ""));
  else if (!options.payload)
    all.emplace_back("A payload to corrupt. If the agent reads one, give it with --payload TEXT.");
  for (const auto& [name, value] : draft.unset_variables)
    all.push_back(
        fmt::format("${{{}}} stands for text that seems to hold a secret. Export it.", name));
  std::ranges::copy(blind_spots(observation, inferred), std::back_inserter(all));
  all.push_back(
      fmt::format("{} that it calls only in trouble{}.",
                  inferred.controls > 0 ? "Hosts in its code" : "Dependencies",
                  observation.captured ? "" : ", and servers that it reaches over stdio"));
  return text + "\nNot seen, or not sure:\n" + bulleted(all);
}

}  // namespace squall::init
