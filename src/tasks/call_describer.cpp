#include "tasks/call_describer.h"

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "base/url.h"
#include "infer/digests.h"
#include "infer/purpose.h"

namespace squall::tasks {
namespace {

bool holds_replacement_character(const protocols::Request& request) {
  return std::ranges::any_of(
      std::initializer_list<const std::string*>{&request.body, &request.path, &request.query},
      [](const auto* text) {
        static const Regex spelled(R"((?i)\x{FFFD}|\\ufffd|%ef%bf%bd)");
        return spelled.found_in(*text);
      });
}

// The resource itself, then whatever in its URL may be the id of one.
std::vector<std::string> references(const protocols::Request& request) {
  std::vector<std::string> found{infer::exact_digest(request.path)};
  if (request.verb != "DELETE") return found;
  const auto path = request.path.substr(0, request.path.find_last_not_of('/') + 1);
  found.push_back(infer::exact_digest(percent_decode(path.substr(path.rfind('/') + 1))));
  for (const auto pair : split(std::string_view(request.query).substr(0, limits::kib), '&'))
    if (!pair.empty())
      found.push_back(infer::exact_digest(percent_decode(pair.substr(pair.find('=') + 1))));
  return found;
}

// The nearest ones, each with and without its last slash.
std::vector<std::string> parents_of(std::string_view path) {
  std::vector<std::string> found;
  for (auto slash = path.rfind('/'); slash != npos && found.size() < 2 * limits::path_parents;
       slash = path.rfind('/')) {
    found.push_back(infer::exact_digest(path.substr(0, slash + 1)));
    path = path.substr(0, slash);
    found.push_back(infer::exact_digest(path));
  }
  return found;
}

}  // namespace

plan::CallName CallDescriber::stored_name(const plan::CallName& name,
                                          const protocols::Request& request, bool live) {
  return live ? names_.of_user(name, request.api, setup_.redactor)
              : names_.of_canary(name, request.api, setup_.redactor);
}

history::CallStart CallDescriber::describe(const plan::Dependency& dependency,
                                           const plan::CallName& name,
                                           const protocols::Request& request, bool live) {
  using history::Role;
  const auto& rules = setup_.rules();
  const auto whole = name.text() + "?" + request.query + "\n" + request.body;
  history::CallStart start{
      .name = stored_name(name, request, live),
      .write = request.write,
      .fallback = any_matches(rules.fallback, name),
      .exact = infer::exact_digest(whole),
      // The number in `model-2` is no id.
      .normalized_digest =
          infer::exact_digest(name.dependency + infer::normalized_request_digest(whole)),
      .route = infer::exact_digest(name.dependency + infer::normalized_line_digest(name.text())),
      .repeat_key = request.repeat_key.empty() ? "" : infer::exact_digest(request.repeat_key),
      .credential = request.credential,
      .sdk_retry = request.sdk_retry,
      .sdk_timeout = request.sdk_timeout,
      .mangled = !dependency.protocol->model_api && holds_replacement_character(request),
      .opaque = request.opaque};
  if (request.write) start.refers = references(request);
  if (request.verb == "DELETE") start.within = parents_of(request.path);
  if (request.grant || dependency.protocol->issues_credentials)
    start.role = Role::token;
  else if (signals_.names(name))
    start.role = Role::report;
  else if (rules.queue && rules.queue->dependency == dependency.name)
    start.role = Role::queue;
  else if (dependency.protocol->model_api)
    start.role = Role::model;
  else if (!request.write && infer::is_health_check(name.path))
    start.role = Role::ping;
  for (std::size_t i = 0; rules.effects && i < rules.effects->size(); ++i)
    if ((*rules.effects)[i].call.matches(name)) start.effects.push_back(static_cast<int>(i));
  for (std::size_t i = 0; i < setup_.experiment.faults.size(); ++i)
    if (setup_.experiment.faults[i].target.matches(name))
      start.targets.push_back(static_cast<int>(i));
  return start;
}

history::Answered describe_answer(std::uint64_t call, const protocols::Request& request,
                                  const protocols::Reply& reply) {
  history::Answered event{call, reply.status, static_cast<history::Answered::Result>(reply.result),
                          {},   reply.tokens, reply.streamed};
  if (request.write)
    for (const auto& made : reply.ids) event.ids.push_back(infer::exact_digest(made));
  return event;
}

}  // namespace squall::tasks
