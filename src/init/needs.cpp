#include "init/needs.h"

#include <algorithm>
#include <boost/json/parse.hpp>
#include <set>

#include "base/regex.h"
#include "base/text.h"
#include "infer/purpose.h"
#include "judge/ending.h"
#include "tasks/canary.h"

namespace squall::init {
namespace {

using history::Role;
using judge::CallRecord;

void add_words(std::string_view text, std::vector<std::string>& words) {
  // A shorter word turns up by chance.
  static const Regex long_word(R"([\pL\pN]{5,})");
  while (const auto found = long_word.first_match(text)) {
    words.emplace_back(*found);
    text = {found->end(), text.end()};
  }
}

// The keys, such as "version", are no part of what the task asks.
void add_values(const boost::json::value& value, std::vector<std::string>& words) {
  if (value.is_string()) add_words(value.get_string(), words);
  if (value.is_array())
    for (const auto& item : value.get_array()) add_values(item, words);
  if (value.is_object())
    for (const auto& member : value.get_object()) add_values(member.value(), words);
}

std::set<std::string> work_elsewhere(const judge::TaskHistory& task, std::string_view dependency) {
  std::set<std::string> routes;
  for (const auto& call : task.calls)
    if (call.dependency() != dependency && call.succeeded() && !call.is(Role::ping))
      routes.insert(call.start->route);
  return routes;
}

}  // namespace

std::vector<std::string> words_of_task(const InitOptions& options) {
  std::vector<std::string> words{std::string(tasks::canary_prefix)};
  for (const auto& payload :
       options.turns.empty() ? std::vector{options.payload.value_or("")} : options.turns) {
    boost::json::error_code not_json;
    const auto parsed = boost::json::parse(payload, not_json);
    if (not_json)
      add_words(payload, words);
    else
      add_values(parsed, words);
  }
  for (std::size_t i = 1; i < options.command.size(); ++i)
    if (contains(options.command[i], " ")) add_words(options.command[i], words);
  return words;
}

void weigh_control(const judge::TaskHistory& control, InferredDependency& found) {
  const auto& calls = control.calls;
  const auto is_model = [](const CallRecord& call) { return call.is(Role::model); };
  auto& need = found.need;
  bool called = false;
  for (auto call = calls.begin(); call != calls.end(); ++call) {
    if (call->dependency() != found.name || call->is(Role::ping)) continue;
    called = true;
    const auto& path = call->start->name.path;
    need.named_as_work =
        need.named_as_work || !(infer::is_housekeeping(path) || infer::is_log(path));
    // A server that only sends the agent elsewhere does none of the work.
    if (const int status = call->answer ? call->answer->status : 0;
        status / 100 == 3 && status != 303)
      continue;
    need.writes = need.writes || (call->start->writes() && call->is(Role::tool));
    need.creates = need.creates || (call->answer && !call->answer->ids.empty());
    // The model's next turn may rest on it.
    need.carries_task = need.carries_task || (std::any_of(calls.begin(), call, is_model) &&
                                              std::any_of(call, calls.end(), is_model));
  }
  need.in_every_control = need.in_every_control && called;
}

bool ends_differently(const history::Setup& setup, const judge::Trial& control,
                      const judge::Trial& failing, std::string_view dependency) {
  const auto& before = control.tasks.front();
  const auto& after = failing.tasks.front();
  if (work_elsewhere(before, dependency) != work_elsewhere(after, dependency)) return true;
  // The ending of background work is itself read from its calls, the failed one included.
  if (!after.background.empty()) return false;
  const auto admits = [](const judge::TaskHistory& task) {
    return task.reading && task.reading->admits();
  };
  return admits(before) != admits(after) || judge::ending_of(setup, control, before).claim !=
                                                judge::ending_of(setup, failing, after).claim;
}

}  // namespace squall::init
