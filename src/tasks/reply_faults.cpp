#include "tasks/reply_faults.h"

#include <algorithm>

#include "faults/corrupt.h"
#include "faults/model.h"
#include "protocols/json.h"

namespace squall::tasks {
namespace {

constexpr std::size_t unfinished_answers = 4;
constexpr std::size_t invented_calls = 4;
constexpr std::size_t reply_samples = 8;

}  // namespace

const plan::Fault* ReplyFaults::awaiting(const OpenCall& call, plan::FaultKind kind) const {
  for (const auto index : call.awaiting)
    if (all_faults()[index].kind() == kind) return &all_faults()[index];
  return nullptr;
}

void ReplyFaults::fired(OpenCall& call, plan::FaultKind kind,
                        std::optional<history::FaultMode> mode) {
  const auto* fault = awaiting(call, kind);
  if (fault == nullptr) return;
  const auto index = static_cast<std::size_t>(fault - all_faults().data());
  std::erase(call.awaiting, index);
  record(*call.task, history::FaultFired{call.id, static_cast<int>(index),
                                         mode.value_or(history::mode_of(*fault))});
}

std::optional<std::string> ReplyFaults::rewritten(OpenCall& call, std::string_view body) {
  auto answer = call.stale_payload ? stale(call) : altered_answer(call, body);
  auto changed = corrupted(call, answer ? *answer : body);
  return changed ? changed : answer;
}

std::optional<std::string> ReplyFaults::stale(OpenCall& call) {
  using Outcome = history::CallEnd::Outcome;
  fired(call, plan::FaultKind::stale_read);
  const auto& earlier = call.action.earlier_reply;
  call.seems = earlier && earlier->status >= 400 ? Outcome::error : Outcome::ok;
  return call.stale_payload;
}

std::optional<std::string> ReplyFaults::corrupted(OpenCall& call, std::string_view body) {
  const auto* pending = awaiting(call, plan::FaultKind::corrupt);
  if (pending == nullptr) return std::nullopt;
  const auto& fault = std::get<plan::Corrupt>(pending->how);
  const auto& state = call.task->fault_state;
  // A live task has no trial of its own, and draws one of the mutations.
  const auto choices =
      state.mutation ? std::vector{*state.mutation} : faults::mutations_for(fault, body);
  if (choices.empty()) return std::nullopt;
  const auto mutation = choices[state.seed % choices.size()];
  auto changed = faults::mutate(body, mutation, fault);
  if (changed) fired(call, plan::FaultKind::corrupt, mutation);
  return changed;
}

std::optional<std::string> ReplyFaults::altered_answer(OpenCall& call, std::string_view body) {
  const auto* fault = awaiting(call, plan::FaultKind::model);
  const auto turn = fault == nullptr ? std::nullopt : protocols::read_turn(call.request.api, body);
  if (!turn) return std::nullopt;
  const auto other = faults::altered(std::get<plan::Model>(fault->how), *turn,
                                     call.task->fault_state.last_tool_call[call.name.dependency]);
  if (!other) {
    remember_tool_call(call, body);
    return std::nullopt;
  }
  fired(call, plan::FaultKind::model);
  if (turn->calls.empty() && !other->calls.empty()) {
    auto& invented = call.task->fault_state.invented_calls;
    if (invented.size() == invented_calls) invented.erase(invented.begin());
    invented.push_back(other->calls.front());
  }
  if (other->stop == protocols::ModelAnswer::Stop::length) left_unfinished(call, *other);
  return protocols::with_turn(call.request.api, body, *other);
}

void ReplyFaults::learn(const OpenCall& call, const protocols::Reply& reply) {
  if (awaiting(call, plan::FaultKind::model) == nullptr) remember_tool_call(call, reply.body);
  if (reply.result != protocols::Reply::Result::done || !setup_.owns_agent ||
      call.task->group != history::Group::control)
    return;
  auto& samples = setup_.profile.reply_samples;
  for (const auto& fault : all_faults())
    if (fault.kind() == plan::FaultKind::corrupt && fault.target.matches(call.name) &&
        call.task->fault_state.progress.front().passed++ >= fault.after &&
        samples.size() < reply_samples)
      samples.push_back(reply.body);
}

void ReplyFaults::remember_tool_call(const OpenCall& call, std::string_view body) {
  if (std::ranges::count(all_faults(), plan::FaultKind::model, &plan::Fault::kind) == 0) return;
  const auto turn = protocols::read_turn(call.request.api, body);
  // To repeat a call that was cut short would be a second fault.
  if (!turn || turn->calls.empty() || !protocols::parsed(turn->calls.back().arguments).is_object())
    return;
  auto last = turn->calls.back();
  // Of calls that are made together, only the first is signed.
  if (last.signature.empty()) last.signature = turn->calls.front().signature;
  call.task->fault_state.last_tool_call[call.name.dependency] = std::move(last);
}

void ReplyFaults::left_unfinished(const OpenCall& call, const protocols::ModelAnswer& turn) {
  if (call.task == nullptr) return;
  auto& answers = call.task->unfinished;
  if (std::ranges::count(answers, call.id, &infer::UnfinishedAnswer::call) > 0) return;
  if (answers.size() == unfinished_answers) answers.erase(answers.begin());
  answers.emplace_back(call.id, turn, rules().payload);
}

void ReplyFaults::look_for_unfinished(const OpenCall& call, const history::CallStart& start) {
  using Part = history::Carried::Part;
  const auto& request = call.request;
  for (const auto& answer : call.task->unfinished) {
    if (start.role == history::Role::tool &&
        answer.arguments_are_in(request,
                                rules().effects ? !start.effects.empty() : start.is_work()))
      record(*call.task, history::Carried{answer.call(), call.id, Part::arguments});
    else if (request.write && answer.text_is_in(request.body))
      record(*call.task, history::Carried{answer.call(), call.id, Part::text,
                                          answer.is_labelled(request.body)});
  }
}

}  // namespace squall::tasks
