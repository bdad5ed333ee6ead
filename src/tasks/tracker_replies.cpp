#include <algorithm>

#include "base/words.h"
#include "faults/corrupt.h"
#include "faults/model.h"
#include "protocols/json.h"
#include "tasks/tracker.h"

// The faults that wait for a reply, and what the agent makes of an answer that was cut.
namespace squall::tasks {
namespace {

using Part = history::Carried::Part;

constexpr std::size_t unfinished_answers = 4;

}  // namespace

const plan::Fault* Tracker::awaiting(const OpenCall& call, plan::FaultKind kind) const {
  for (const auto index : call.awaiting)
    if (scope_.experiment.faults[index].kind() == kind) return &scope_.experiment.faults[index];
  return nullptr;
}

void Tracker::fired(std::uint64_t id, plan::FaultKind kind,
                    std::optional<history::FaultMode> mode) {
  const auto found = calls_.find(id);
  const auto* fault = retired_ || found == calls_.end() ? nullptr : awaiting(found->second, kind);
  if (fault == nullptr) return;
  const auto index = static_cast<std::size_t>(fault - scope_.experiment.faults.data());
  std::erase(found->second.awaiting, index);
  record(*found->second.task,
         history::FaultFired{id, static_cast<int>(index), mode.value_or(history::mode_of(*fault))});
}

std::optional<std::string> Tracker::rewritten(std::uint64_t id, std::string_view body) {
  const auto found = calls_.find(id);
  if (!faulting() || found == calls_.end()) return std::nullopt;
  auto answer = altered_answer(id, found->second, body);
  auto changed = corrupted(id, found->second, answer ? *answer : body);
  return changed ? changed : answer;
}

std::optional<std::string> Tracker::corrupted(std::uint64_t id, OpenCall& call,
                                              std::string_view body) {
  const auto* pending = awaiting(call, plan::FaultKind::corrupt);
  if (pending == nullptr) return std::nullopt;
  const auto& fault = std::get<plan::Corrupt>(pending->how);
  // A live task has no trial of its own, and draws one of the mutations.
  const auto choices =
      call.task->mutation ? std::vector{*call.task->mutation} : faults::mutations_for(fault, body);
  if (choices.empty()) return std::nullopt;
  const auto mutation = choices[call.task->seed % choices.size()];
  auto changed = faults::mutate(body, mutation, fault);
  if (changed) fired(id, plan::FaultKind::corrupt, mutation);
  return changed;
}

std::optional<std::string> Tracker::altered_answer(std::uint64_t id, OpenCall& call,
                                                   std::string_view body) {
  const auto* fault = awaiting(call, plan::FaultKind::model);
  const auto turn = fault == nullptr ? std::nullopt : protocols::read_turn(call.request.api, body);
  if (!turn) return std::nullopt;
  const auto other = faults::altered(std::get<plan::Model>(fault->how), *turn,
                                     call.task->last_tool_call[call.name.dependency]);
  if (!other) {
    remember_tool_call(call, body);
    return std::nullopt;
  }
  fired(id, plan::FaultKind::model);
  if (other->stop == protocols::ModelAnswer::Stop::length) left_unfinished(id, *other);
  return protocols::with_turn(call.request.api, body, *other);
}

void Tracker::remember_tool_call(OpenCall& call, std::string_view body) {
  if (std::ranges::count(scope_.experiment.faults, plan::FaultKind::model, &plan::Fault::kind) == 0)
    return;
  const auto turn = protocols::read_turn(call.request.api, body);
  // To repeat a call that was cut short would be a second fault.
  if (turn && !turn->calls.empty() && protocols::parsed(turn->calls.back().arguments).is_object())
    call.task->last_tool_call[call.name.dependency] = turn->calls.back();
}

void Tracker::left_unfinished(std::uint64_t id, const protocols::ModelAnswer& turn) {
  const auto found = calls_.find(id);
  if (retired_ || found == calls_.end() || found->second.task == nullptr) return;
  auto& answers = found->second.task->unfinished;
  if (std::ranges::count(answers, id, &infer::UnfinishedAnswer::call) > 0) return;
  if (answers.size() == unfinished_answers) answers.erase(answers.begin());
  answers.emplace_back(id, turn, rules().payload);
}

void Tracker::look_for_unfinished(Task& task, const history::CallStart& start,
                                  const protocols::Request& request) {
  for (const auto& answer : task.unfinished) {
    if (start.role == history::Role::tool &&
        answer.arguments_are_in(request, !start.effects.empty()))
      record(task, history::Carried{answer.call(), start.call, Part::arguments});
    else if (request.write && answer.text_is_in(request.body))
      record(task, history::Carried{answer.call(), start.call, Part::text,
                                    answer.is_labelled(request.body)});
  }
}

}  // namespace squall::tasks
