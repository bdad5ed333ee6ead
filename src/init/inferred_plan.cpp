#include "init/inferred_plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/words.h"
#include "capture/forward_proxy.h"
#include "infer/claims.h"

namespace squall::init {
namespace {

bool lies_under(const ObservedCall& call, const Url& base) {
  return call.url.origin() == base.origin() && capture::is_under(call.url.path, base.path);
}

// Where the API of a model or an MCP server starts on its host, which may serve others too.
std::optional<Url> base_of(const ObservedCall& call, const Redactor& redactor) {
  static const Regex operation(
      R"(/((chat/)?completions|responses|embeddings|messages|model/.*|(publishers/.*/)?models/.*)$)");
  if (!call.protocol->model_api && !call.protocol->serves_tools) return std::nullopt;
  auto base = call.url;
  base.path = operation.replace(base.path, "");
  if (redactor.template_of(base.path) != base.path) base.path.clear();
  return base;
}

InferredDependency* owner_in(std::vector<InferredDependency>& all, const ObservedCall& call) {
  if (call.watched_url) return &all[*call.watched_url];
  InferredDependency* best = nullptr;
  for (auto& one : all)
    if (lies_under(call, one.upstream) &&
        (best == nullptr || one.upstream.path.size() > best->upstream.path.size()))
      best = &one;
  return best;
}

// Every watched URL, in order, and then the hosts that only the proxy heard of.
std::vector<InferredDependency> candidates(const Observation& observation,
                                           const Redactor& redactor) {
  std::vector<InferredDependency> all;
  all.reserve(observation.urls.watched.size());
  for (const auto& watched_url : observation.urls.watched)
    all.push_back({.protocol = watched_url.protocol,
                   .upstream = watched_url.url,
                   .watched_url = all.size(),
                   .command = watched_url.command});
  for (const auto& call : observation.calls)
    if (const auto base = base_of(call, redactor); base && owner_in(all, call) == nullptr)
      all.push_back({.upstream = *base});
  for (const auto& call : observation.calls)
    if (owner_in(all, call) == nullptr)
      all.push_back({.upstream = {.scheme = call.url.scheme,
                                  .address = call.url.address,
                                  .schemes = call.url.schemes}});
  return all;
}

std::string natural_name(const InferredDependency& found, const FoundUrls& urls) {
  static const Regex ending(
      R"((_(api|base|bootstrap|brokers?|servers?|service|url|uri|endpoint|host))+$|^.*_endpoint_url_)");
  // A cloud's host names the service before the region: dynamodb.eu-west-1.amazonaws.com.
  static const Regex region(R"(\.[a-z]{2}(-[a-z]+)+-\d\..*)");
  static const Regex domain(R"(^(?:.*\.)?([a-z][a-z0-9-]*)\.[a-z]+$)");
  static const Regex plain("^[a-z][a-z0-9-]{0,40}$");
  auto name =
      found.watched_url && !urls.watched[*found.watched_url].names.empty()
          ? replace_all(ending.replace(lower(urls.watched[*found.watched_url].names.front()), ""),
                        "_", "-")
          : domain.replace(region.replace(lower(found.upstream.address.host), ".com"), R"(\1)");
  if (name == "task" || name == "agent") return name + "-api";
  if (plain.found_in(name) && name != "localhost") return name;
  return found.protocol == &protocols::http_protocol ? "api" : std::string(found.protocol->name);
}

void give_names(std::vector<InferredDependency>& all, const FoundUrls& urls) {
  const auto is_usual_model = [](const InferredDependency& one) {
    return one.protocol->model_api && !one.standby;
  };
  const auto models = std::ranges::count_if(all, is_usual_model);
  for (auto& one : all) {
    const auto stem = models == 1 && is_usual_model(one) ? "model" : natural_name(one, urls);
    auto name = stem;
    for (int n = 2; std::ranges::count(all, name, &InferredDependency::name) > 0; ++n)
      name = fmt::format("{}-{}", stem, n);
    one.name = name;
  }
}

void add_machine(const Observation& observation, InferredPlan& inferred) {
  using protocols::Protocol;
  const auto add = [&](bool Protocol::* trait) {
    const auto* protocol = Protocol::first_that(trait);
    std::string name(protocol->name);
    if (std::ranges::count(inferred.dependencies, name, &InferredDependency::name) > 0)
      name.insert(0, "own-");
    inferred.on_machine.emplace_back(name, protocol);
  };
  const auto servers = std::ranges::count_if(observation.urls.watched,
                                             [](const auto& one) { return !one.command.empty(); });
  if (observation.programs > servers) add(&Protocol::runs_commands);
  if (observation.captured && !observation.files.empty()) add(&Protocol::writes_files);
}

// The call's name as `squall run` will see it, with `*` for its ids.
std::string pattern_of(const ObservedCall& call, const InferredDependency& found,
                       const Redactor& redactor) {
  std::string_view path = call.path;
  if (call.protocol->names_calls_by_url()) {
    const auto& prefix = found.upstream.path;
    if (capture::is_under(path, prefix)) path.remove_prefix(prefix.find_last_not_of('/') + 1);
    if (path.starts_with("//")) path.remove_prefix(1);
    if (path.empty()) path = "/";
  }
  // A tool's name is the server's own word, whatever it looks like.
  const auto shown = call.protocol->serves_tools && call.verb == "call"
                         ? replace_all(redactor.evidence(path), "[redacted]", "*")
                         : redactor.template_of(path);
  return std::string(trim(fmt::format("{} {} {}", found.name, printable(call.verb), shown)));
}

void note_failure(const ObservedCall& call, const InferredDependency& found,
                  const Redactor& redactor, std::vector<std::string>& failed) {
  if (call.result != ObservedCall::Result::failed) return;
  const auto text = pattern_of(call, found, redactor) +
                    (call.status > 0 ? fmt::format(" ({})", call.status) : "");
  if (std::ranges::count(failed, text) == 0) failed.push_back(text);
}

}  // namespace

// An API that has a token endpoint of its own is no authorization server.
const protocols::Protocol* protocol_from(const std::vector<ObservedCall>& calls,
                                         const protocols::Protocol* guess) {
  const auto* plain = &protocols::http_protocol;
  for (const auto& call : calls) {
    // One address may serve all of a cloud's APIs. As a model's, it would hide the others' writes.
    const auto is_of_another_service = [&](const ObservedCall& other) {
      return !other.service.empty() && other.service != call.service;
    };
    if (call.protocol->model_api && std::ranges::any_of(calls, is_of_another_service)) return plain;
    if (call.protocol != plain && !call.protocol->issues_credentials) return call.protocol;
  }
  if (calls.empty() || guess->model_api) return guess;
  return std::ranges::count(calls, plain, &ObservedCall::protocol) > 0 ? plain
                                                                       : calls.front().protocol;
}

InferredPlan infer_plan(const Observation& observation, const Redactor& redactor,
                        bool with_standbys) {
  auto all = candidates(observation, redactor);
  std::vector<std::vector<ObservedCall>> calls(all.size());
  for (const auto& call : observation.calls)
    calls[static_cast<std::size_t>(owner_in(all, call) - all.data())].push_back(call);

  InferredPlan inferred;
  std::vector<std::size_t> sources;  // of each dependency, in `all`
  for (const bool standby : {false, true}) {
    for (std::size_t i = 0; i < all.size(); ++i) {
      // With no task, nothing shows which of the variables a task would use.
      if (standby != (calls[i].empty() && observation.had_task) || (standby && !with_standbys) ||
          (calls[i].empty() && (!all[i].watched_url || !all[i].command.empty())))
        continue;
      sources.push_back(i);
      auto& found = inferred.dependencies.emplace_back(all[i]);
      found.standby = standby;
      found.protocol = protocol_from(calls[i], found.protocol);
      const bool has_variable =
          found.watched_url && !observation.urls.watched[*found.watched_url].names.empty();
      found.by_variable = calls[i].empty() && has_variable;
      for (const auto& call : calls[i]) {
        ++found.calls;
        found.task_calls += call.in_task ? 1 : 0;
        found.by_variable = found.by_variable || (call.watched_url && has_variable);
        found.intercept =
            found.intercept || (!call.watched_url && !call.captured) || call.by_own_proxy;
        found.credential = found.credential || call.credential;
      }
    }
  }
  give_names(inferred.dependencies, observation.urls);
  add_machine(observation, inferred);
  for (std::size_t i = 0; i < sources.size(); ++i)
    for (const auto& call : calls[sources[i]])
      note_failure(call, inferred.dependencies[i], redactor, inferred.failed_calls);
  if (observation.had_task)
    inferred.success_words = infer::words_of_success(observation.said, observation.task_id);
  return inferred;
}

}  // namespace squall::init
