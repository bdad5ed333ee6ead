#include "tasks/work_watch.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/limits.h"
#include "infer/answer.h"
#include "infer/claims.h"
#include "infer/digests.h"
#include "infer/notices.h"
#include "infer/purpose.h"

namespace squall::tasks {
namespace {

using Says = infer::Reading::Says;

// A wait that doubles, with some jitter, grows by no more than this.
constexpr double pause_growth = 2.5;
constexpr Duration shortest_backoff = 2s;

// A shorter pause may be the agent at work.
constexpr Duration shortest_wait = 900ms;

void count_as_backoff(WorkSoFar& work, Duration wait) {
  if (wait < shortest_wait) return;
  work.backed_off += wait;
  work.longest_backoff = std::max(work.longest_backoff, wait);
}

Says said_in(std::string_view text) { return infer::read_answer(infer::answer_text(text)).says; }

bool is_admission(Says says) { return says == Says::failure || says == Says::partial; }

std::uint64_t last_line_of(const Task& task) {
  const auto& lines = task.output.tail.lines();
  return lines.empty() ? 0 : lines.back().number;
}

bool is_last_delivery(const Task& task) {
  return task.turn >= task.last_turn && !task.owes_duplicate;
}

bool last_said_it_retries(const Task& task) {
  const auto& lines = task.output.tail.lines();
  return task.work.last_call_failed && !lines.empty() &&
         lines.back().number > task.work.line_at_failure &&
         infer::announces_retry(lines.back().text);
}

}  // namespace

bool WorkWatch::is_first_control(const Task& task) const {
  return setup_.owns_agent && task.group == history::Group::control && !usual().known;
}

void WorkWatch::call_began(OpenCall& call, const history::CallStart& start) {
  using history::Role;
  auto& task = *call.task;
  auto& work = task.work;
  if (task.is_unattributed() || start.role == Role::ping || start.role == Role::token ||
      start.role == Role::local)
    return;
  const bool is_model = start.role == Role::model;
  call.work = {.route = start.route,
               .is_model = is_model,
               .writes = start.writes() && !is_model && !infer::is_housekeeping(call.name.path),
               .line = last_line_of(task)};
  if (const auto since = std::exchange(work.idle_since, {})) {
    const auto pause = now() - *since;
    work.longest_pause = std::max(work.longest_pause, pause);
    if (pause >= shortest_wait) work.long_pauses += pause;
    if (work.last_call_failed) count_as_backoff(work, pause);
  }

  if (work.reply == WorkSoFar::Reply::none) {
    work.model_called = work.model_called || is_model;
  } else if (is_first_control(task) && task.state == Task::State::finished && !task.claim) {
    // A reply that came before the model's answer cannot be the task's result.
    const bool receipt = work.reply == WorkSoFar::Reply::receipt;
    const bool ahead_of_work =
        receipt ? !work.any_call_ended || (!work.model_answered && (is_model || work.model_called))
                : work.reply == WorkSoFar::Reply::other && is_model && !work.model_called;
    if (ahead_of_work) {
      usual().after_reply = task.in_background = true;
      task.state = Task::State::accepted;
    }
  }
  if (call.work->writes && ends_in_silence(task)) call.work->says = said_in(call.request.body);
}

void WorkWatch::call_done(const OpenCall& call) {
  if (!call.work) return;
  auto& work = call.task->work;
  auto& counts = call.work->writes ? work.writes : work.other_calls;
  if (counts.size() < limits::kept_signals) ++counts[call.work->route];
  if (!call.work->writes) return;
  work.last_write = call.work->route;
  work.last_write_says = call.work->says;
}

void WorkWatch::call_ended(const OpenCall& call, const history::CallEnd& end) {
  auto& work = call.task->work;
  const bool failed = end.outcome != history::CallEnd::Outcome::ok;
  if (!failed) work.failed_writes.erase(call.normalized_digest);
  // It may be the retry of a connection that was refused.
  if (!failed && call.has_effect) work.failed_writes.erase("");
  if (failed && call.has_effect && work.failed_writes.size() < limits::kept_signals)
    work.failed_writes[call.normalized_digest] = call.late;
  if (!call.work) return;
  if (work.reply == WorkSoFar::Reply::none) {
    work.any_call_ended = true;
    work.model_answered = work.model_answered || call.work->is_model;
  }
  if (end.outcome == history::CallEnd::Outcome::abandoned)
    count_as_backoff(work, now() - call.began);
  work.idle_since = now();
  work.last_call_failed = failed;
  work.retry_not_before = now() + end.retry_after.value_or(0us);
  if (failed) work.line_at_failure = call.work->line;
}

// Nothing shows what the call would have been, so it may have been a write.
void WorkWatch::connection_refused(Task& task, const plan::Dependency& dependency) {
  OpenCall call{.task = &task, .has_effect = !dependency.protocol->model_api};
  call_began(call, {});
  call_ended(call, {.outcome = history::CallEnd::Outcome::refused});
}

bool WorkWatch::acknowledges(Task& task, int status, std::string_view body) const {
  using Reply = WorkSoFar::Reply;
  auto& work = task.work;
  if (!setup_.owns_agent) return status == 202;
  // With several tasks in flight, calls that name none of them may have been this one's.
  work.any_call_ended = work.any_call_ended || tasks_.unattributed().last_activity > task.started;
  work.reply = status / 100 != 2                ? Reply::verdict
               : infer::is_receipt(body)        ? Reply::receipt
               : said_in(body) == Says::unclear ? Reply::other
                                                : Reply::verdict;
  return status == 202 || (usual().after_reply && work.reply != Reply::verdict);
}

bool WorkWatch::can_follow(const Task& task) const {
  return is_first_control(task) || (setup_.owns_agent && !usual().required.empty());
}

bool WorkWatch::ends_in_silence(const Task& task) const {
  return task.in_background && task.state != Task::State::finished && !rules().success.declared() &&
         !task.claim && !task.first_took && !task.message.queued();
}

bool WorkWatch::is_complete(const Task& task) const {
  const auto& work = task.work;
  // The first control has nothing to be compared with.
  if (usual().required.empty())
    return !work.last_call_failed && !(work.writes.empty() && work.other_calls.empty());
  const auto& counts = usual().writes.empty() ? work.other_calls : work.writes;
  return std::ranges::all_of(usual().required, [&](const auto& required) {
    const auto done = counts.find(required.first);
    return done != counts.end() && done->second >= required.second;
  });
}

Duration WorkWatch::longest_silence(const Task& task) const {
  const auto pause = std::max(task.work.longest_pause, usual().longest_pause);
  return std::max({Duration(limits::late_retry_quiet), scaled(pause, pause_growth),
                   task.work.retry_not_before - task.last_activity + 1s});
}

// The last of the lines since the latest failed call that says how the task went.
std::optional<Says> WorkWatch::last_words(const Task& task) const {
  if (task.output.trouble_lines == 0 || last_said_it_retries(task)) return std::nullopt;
  bool said_success = false;
  for (const auto& line : task.output.tail.lines() | std::views::reverse) {
    if (line.number <= task.work.line_at_failure.value_or(0)) break;
    if (infer::reads_like_trouble(line.text) &&
        !usual().troubles.contains(infer::normalized_line_digest(line.text)))
      return said_success ? Says::unclear : Says::failure;
    said_success = said_success || said_in(line.text) == Says::success;
  }
  return std::nullopt;
}

history::Background WorkWatch::outcome_of(const Task& task) const {
  const auto& work = task.work;
  const bool compared = !usual().required.empty();
  if (compared && is_admission(work.last_write_says) && !usual().last_write_admits)
    return {true, work.last_write_says, "a last call that reads as a failure", true};
  const auto logged = compared ? last_words(task) : std::nullopt;
  if (is_complete(task) && !(work.last_call_failed && logged == Says::failure))
    return {true, Says::success, "the last of its usual calls"};
  // It went on to the call with which a control ends, though some work before that is missing.
  if (!is_complete(task) && usual().last_writes.contains(work.last_write) && !work.last_call_failed)
    return work.last_write_says == Says::success
               ? history::Background{true, Says::success, "a last call that reads as a success",
                                     true}
               : history::Background{true, Says::unclear, "its usual last call"};
  if (logged) return {true, logged, "an error in its log"};
  if (compared && !work.last_write.empty() && !usual().writes.contains(work.last_write) &&
      !work.last_call_failed)
    return {true, Says::failure, "a write that no control makes, in place of the usual ones"};
  return {true};
}

Duration WorkWatch::deadline_of(const Task& task) const {
  const auto& real = rules().real_time_deadline;
  const auto& work = task.work;
  // Nothing shows how long a timeout or a pause will be until it is over.
  const bool is_waiting =
      task.open_calls > 0 || !task.fault_state.hung.empty() ||
      (work.last_call_failed && work.idle_since && now() >= *work.idle_since + shortest_wait);
  if (!real || !setup_.owns_agent || setup_.real_time || (is_waiting && setup_.may_accuse))
    return task.started + rules().deadline;
  // The wait that it is in now may be the longest yet.
  const auto next_wait = std::max(scaled(work.longest_backoff, pause_growth),
                                  work.retry_not_before - task.last_activity);
  const auto uncounted = task.skipped + work.backed_off + (work.last_call_failed ? next_wait : 0us);
  return task.started + std::min(rules().deadline, *real + uncounted);
}

Duration WorkWatch::work_awaited_until(const Task& task) const {
  const auto deadline = deadline_of(task);
  const auto& work = task.work;
  const auto patiently = std::min(task.last_activity + longest_silence(task), deadline);
  if (!ends_in_silence(task)) {
    // A control that has replied before any call may have all its work ahead.
    const bool may_begin =
        is_first_control(task) && !work.any_call_ended && !task.claim && !task.in_background &&
        !work.idle_since &&
        (work.reply == WorkSoFar::Reply::receipt || work.reply == WorkSoFar::Reply::other);
    return may_begin ? patiently : Duration{};
  }
  if (usual().known && is_complete(task)) return task.last_activity + 2 * usual().longest_pause;
  // A task that says nothing after a failed call may be waiting to try again, however long.
  const bool unexplained = now() >= patiently && work.line_at_failure && !outcome_of(task).says;
  // It has not settled at the deadline if its next attempt may be due.
  return std::max(unexplained ? deadline : patiently,
                  task.last_activity + scaled(work.longest_pause, pause_growth));
}

bool WorkWatch::has_retry_to_await(const Task& task) const {
  // On a gateway whose file sets `settle`, a task that has admitted its failure makes room at once.
  const bool succeeded =
      task.claim ? task.claim == history::Signal::Kind::success : task.ended_well;
  const bool awaits_any =
      task.treated() && (setup_.owns_agent || succeeded || awaits_to_deadline(task));
  return std::ranges::any_of(task.work.failed_writes,
                             [&](const auto& write) { return awaits_any || write.second; });
}

// A file that sets `settle` has said how long its agent pauses. Under load, each task that stays
// open makes it harder to tell whose a call is.
bool WorkWatch::may_await_to_deadline(const Task& task) const {
  static const auto unset = plan::Task{}.settle;
  return task.treated() && is_last_delivery(task) && rules().settle == unset &&
         !setup_.experiment.load;
}

bool WorkWatch::awaits_to_deadline(const Task& task) const {
  return setup_.awaits_late_retries && may_await_to_deadline(task);
}

Duration WorkWatch::retry_awaited_until(const Task& task) const {
  return retry_awaited_until(task, awaits_to_deadline(task));
}

Duration WorkWatch::retry_awaited_until(const Task& task, bool to_deadline) const {
  if (rules().shape() == plan::Shape::process || tasks_.agent_gone) return {};
  const bool message_may_return =
      to_deadline && task.message.may_come_back && !setup_.profile.rejects_are_final;
  if (!has_retry_to_await(task) && !message_may_return) return {};
  if (last_said_it_retries(task)) return deadline_of(task);
  // Waiting that is skipped costs nothing, unless a further turn or delivery needs the time.
  auto until = task.last_activity + longest_silence(task) +
               (is_last_delivery(task) ? task.skipped_silence() : 0us);
  const auto allowed = setup_.real_time ? rules().deadline : rules().real_time_limit();
  if (to_deadline)
    until = std::max(until, task.started + allowed + task.skipped + task.work.backed_off);
  return std::min(until, deadline_of(task));
}

bool WorkWatch::backs_off(const Task& task) const {
  return task.work.last_call_failed && task.work.longest_pause >= shortest_backoff &&
         now() < task.last_activity + scaled(task.work.longest_pause, pause_growth);
}

void WorkWatch::learn_from(const Task& control) {
  const auto& work = control.work;
  auto& known = usual();
  const auto& counts = work.writes.empty() ? work.other_calls : work.writes;
  if (known.required.empty()) known.required = counts;
  auto shared = known.required;
  for (auto& [route, fewest] : shared)
    fewest = counts.contains(route) ? std::min(fewest, counts.at(route)) : 0;
  std::erase_if(shared, [](const auto& required) { return required.second == 0; });
  if (!shared.empty()) known.required = std::move(shared);
  for (const auto& [route, count] : work.writes) known.writes.insert(route);
  if (!work.last_write.empty()) known.last_writes.insert(work.last_write);
  known.last_write_admits = known.last_write_admits || is_admission(work.last_write_says);
  if (known.troubles.size() < limits::kept_signals)
    known.troubles.insert(control.output.troubles.begin(), control.output.troubles.end());
  known.longest_pause = std::max(known.longest_pause, work.longest_pause);
}

void WorkWatch::conclude(Task& task, bool settled) {
  const bool is_control = setup_.owns_agent && task.group == history::Group::control;
  const bool in_silence = settled && ends_in_silence(task);
  if (is_control) usual().known = true;
  // Where a broker sends a rejected message does not depend on the fault.
  if (settled && task.message.may_come_back && awaits_to_deadline(task) && !tasks_.agent_gone)
    setup_.profile.rejects_are_final = true;
  if (settled && now() < retry_awaited_until(task, may_await_to_deadline(task)))
    setup_.profile.retry_not_awaited = true;
  // Controls may differ in what they write, so one is whole if its last call worked. But a later
  // one in which any call failed, as with a spoiled token, is judged against the first.
  const auto& work = task.work;
  const bool whole_control = is_control && in_silence && !work.last_call_failed &&
                             !(work.writes.empty() && work.other_calls.empty()) &&
                             (usual().required.empty() || !work.line_at_failure);
  if (whole_control) learn_from(task);
  if (!task.in_background || task.first_took) return;
  auto outcome = whole_control ? history::Background{true, Says::success, "its last call"}
                 : in_silence  ? outcome_of(task)
                               : history::Background{};
  if (in_silence && !task.work.idle_since && usual().required.empty())
    record(task, history::Gap{"the agent took the task and made no call that squall can see, so "
                              "nothing says when its work ends",
                              "Add under `task`, with what the agent prints when done:\n"
                              "  success: {output: 'done'}"});
  if (in_silence) task.state = Task::State::finished;
  if (in_silence) task.ended_well = outcome.says == Says::success;
  record(task, std::move(outcome));
}

}  // namespace squall::tasks
