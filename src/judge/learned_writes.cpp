#include "judge/learned_writes.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "base/text.h"
#include "infer/purpose.h"
#include "judge/effects.h"

namespace squall::judge {
namespace {

using Content = history::Answered::Content;
using Evidence = LearnedWrite::Evidence;
using Calls = std::vector<const CallRecord*>;

// The calls of one kind, and the task or trial that made them.
struct CallsOfTask {
  const TaskHistory* owner;
  Calls calls;
};

Calls done_calls(const std::vector<CallsOfTask>& samples) {
  Calls done;
  for (const auto& sample : samples)
    for (const auto* call : sample.calls)
      if (call->is_done()) done.push_back(call);
  return done;
}

template <class Key>
bool has_repeat(const Calls& calls, Key key) {
  std::set<std::string_view> seen;
  return std::ranges::any_of(calls, [&](const CallRecord* call) {
    return call->is_done() && !seen.insert(key(*call)).second;
  });
}

bool promises_a_write(const CallRecord* call) {
  const int status = call->answer->status;
  return call->start->basis == history::Basis::protocol || status == 201 || status == 202 ||
         status == 204 || status == 303;
}

// Each task's replies name ids that no other task was given.
bool names_new_ids(const std::vector<CallsOfTask>& samples) {
  std::map<std::string_view, const TaskHistory*> given_to;
  for (const auto& [owner, calls] : samples)
    for (const auto* call : calls)
      if (call->is_done() &&
          (call->answer->made.empty() ||
           given_to.try_emplace(call->answer->made, owner).first->second != owner))
        return false;
  return given_to.size() > 1;
}

bool replies_agree(const Calls& done) {
  std::map<std::string_view, std::string_view> replies;
  return std::ranges::all_of(done, [&](const CallRecord* call) {
    const auto& digest = call->answer->normalized_digest;
    return replies.try_emplace(call->start->exact, digest).first->second == digest;
  });
}

std::set<std::string> outermost_fields(const CallRecord& call) {
  std::set<std::string> names;
  for (const auto& field : call.answer->shape->fields)
    if (const auto name = field.path.substr(0, field.path.find('/', 1));
        name.find_first_not_of("/0123456789") != npos)
      names.insert(name);
  return names;
}

std::set<std::string> fields_in_common(const Calls& done) {
  std::set<std::string> common;
  for (const auto* call : done) {
    if (!call->answer->shape) return {};
    const auto own = outermost_fields(*call);
    if (call == done.front()) common = own;
    std::erase_if(common, [&](const std::string& name) { return !own.contains(name); });
  }
  return common;
}

bool is_named_like_no_work(const history::CallStart& call) {
  const auto& path = call.name.path;
  return infer::is_housekeeping(path) || infer::is_log(path) ||
         (call.basis == history::Basis::assumed && infer::is_lookup(path)) ||
         (call.access == history::Access::overwrite && !path.starts_with('/') &&
          infer::is_status_key(path));
}

bool takes_back_own_write(const CallsOfTask& sample) {
  return std::ranges::any_of(sample.calls, [&](const CallRecord* removal) {
    return removal->start->access == history::Access::remove &&
           std::ranges::any_of(sample.owner->calls, [&](const CallRecord& write) {
             return write.start.seq < removal->start.seq && undoes(*removal, write);
           });
  });
}

Evidence evidence_from(const LearnedWrites::Write& write, const std::vector<CallsOfTask>& samples,
                       const Calls& done) {
  const auto all_are = [&](auto... kinds) {
    return std::ranges::all_of(
        done, [&](const CallRecord* call) { return ((call->answer->content == kinds) || ...); });
  };
  const bool lists = std::ranges::any_of(
      done, [](const CallRecord* call) { return call->answer->content == Content::list; });
  if (write.max == 0 || std::ranges::any_of(samples, takes_back_own_write)) return Evidence::undone;
  if (done.front()->is(Role::queue) &&
      done.front()->start->queue_command == history::QueueUse::push)
    return Evidence::message;
  if (std::ranges::any_of(done, promises_a_write)) return Evidence::protocol;
  // A search may give each reply an id, and may find something else each time.
  if (names_new_ids(samples)) return lists ? Evidence::none : Evidence::new_ids;
  if (all_are(Content::acknowledgement)) return Evidence::acknowledgement;
  if (all_are(Content::value, Content::record, Content::list) && (lists || replies_agree(done)))
    return Evidence::same_data;
  return Evidence::none;
}

// `alone`: the controls made no other call, so this one is their work whatever its name.
void classify(LearnedWrites::Write& write, const std::vector<CallsOfTask>& samples, bool alone) {
  const auto done = done_calls(samples);
  const auto& first = *done.front();
  write.call = first.name();
  for (const auto* call : done) {
    write.made.insert(call->answer->made);
    write.admits_failure = write.admits_failure || call->start->admits_failure;
  }
  write.reply_keys = fields_in_common(done);
  for (const auto& [owner, calls] : samples) {
    write.repeats_exactly |=
        has_repeat(calls, [](const auto& one) -> const auto& { return one.start->exact; });
    write.repeats_alike |= has_repeat(
        calls, [](const auto& one) -> const auto& { return one.start->normalized_digest; });
  }
  write.evidence = evidence_from(write, samples, done);
  write.doubted_by_name = !alone && is_named_like_no_work(*first.start.what);
  const bool gives_data = write.evidence == Evidence::same_data;
  write.returns_data = gives_data && first.answer->content != Content::value;
  // A write may return its record too, so a name that suggests no lookup leaves a doubt.
  if (gives_data && infer::is_lookup(first.start->name.path)) write.kind = LearnedWrite::Kind::read;
  if (write.evidence <= Evidence::acknowledgement && !write.doubted_by_name)
    write.kind = LearnedWrite::Kind::write;
}

int times_done(const Calls& calls, const TaskHistory& owner) {
  int unknown = 0;
  return static_cast<int>(standing(calls, owner, unknown).size());
}

// Under load, writes that name no task are shared among the tasks of their trial.
void count(LearnedWrites::Write& write, const std::vector<CallsOfTask>& samples,
           const std::vector<LearnedWrites::Control>& controls) {
  std::map<const TaskHistory*, int> done;
  for (const auto& [owner, calls] : samples) done[owner] = times_done(calls, *owner);
  write.min = std::numeric_limits<int>::max();
  for (const auto& [trial, task] : controls) {
    const auto tasks = static_cast<int>(trial->tasks.size());
    const int shared = done[&trial->unattributed];
    write.min = std::min(write.min, done[task] + shared / tasks);
    write.max = std::max(write.max, done[task] + (shared + tasks - 1) / tasks);
  }
}

std::vector<const TaskHistory*> owners_in(const std::vector<LearnedWrites::Control>& controls) {
  std::vector<const TaskHistory*> owners;
  const Trial* last = nullptr;
  for (const auto& [trial, task] : controls) {
    owners.push_back(task);
    if (std::exchange(last, trial) != trial && trial->start->purpose != Purpose::treatment)
      owners.push_back(&trial->unattributed);
  }
  return owners;
}

}  // namespace

bool may_be_effect(const CallRecord& call) {
  const auto& start = *call.start.what;
  return start.writes() && !start.fallback && !start.saves_state &&
         start.declared == history::Declared::nothing &&
         (call.is(Role::tool) || call.is(Role::queue)) &&
         start.queue_command != history::QueueUse::upkeep && !call.ended(Outcome::refused);
}

std::string usual_times(const LearnedWrite& write) {
  if (write.min != write.max) return fmt::format("{} to {} times", write.min, write.max);
  return write.max == 1 ? "once" : write.max == 2 ? "twice" : fmt::format("{} times", write.max);
}

LearnedWrites::LearnedWrites(const std::vector<Control>& controls)
    : controls_(static_cast<int>(controls.size())) {
  learn_names(controls);
  std::vector<std::string> keys;  // in the order of their first use
  std::map<std::string, std::vector<CallsOfTask>> by_key;
  bool other_calls = false;
  for (const auto* owner : owners_in(controls)) {
    for (const auto& call : owner->calls) {
      other_calls = other_calls || !may_be_effect(call);
      if (!may_be_effect(call)) continue;
      const auto key = key_of(call);
      auto& samples = by_key[key];
      if (samples.empty()) keys.push_back(key);
      if (samples.empty() || samples.back().owner != owner) samples.push_back({owner});
      samples.back().calls.push_back(&call);
    }
  }
  for (const auto& key : keys) {
    const auto& samples = by_key[key];
    if (done_calls(samples).empty()) continue;
    by_key_[key] = writes_.size();
    count(writes_.emplace_back(), samples, controls);
    classify(writes_.back(), samples, !other_calls && keys.size() == 1);
  }
}

// What looks like an id may be a name, as in /start_ec2, and what looks like a word may be an id.
// Only a second control can tell.
void LearnedWrites::learn_names(const std::vector<Control>& controls) {
  if (controls_ < 2) return;
  std::map<std::string_view, const TaskHistory*> first_user;
  for (const auto* owner : owners_in(controls))
    for (const auto& call : owner->calls)
      if (may_be_effect(call))
        for (const auto word : split(call.start->name.path, '/'))
          if (first_user.try_emplace(word, owner).first->second != owner)
            steady_words_.emplace(word);

  using Uses = std::map<const TaskHistory*, std::set<std::vector<std::string>>>;
  std::map<std::string, Uses> hidden;
  for (const auto& [trial, task] : controls)
    for (const auto& call : task->calls)
      if (may_be_effect(call)) hidden[template_of(call)][task].insert(call.start->ids);
  for (const auto& [name, uses] : hidden) {
    const auto& first = uses.begin()->second;
    if (std::ssize(uses) == controls_ && first.size() > 1 &&
        std::ranges::all_of(uses, [&](const auto& use) { return use.second == first; }))
      named_by_ids_.insert(name);
  }
}

std::string LearnedWrites::template_of(const CallRecord& call) const {
  auto name = call.start->name;
  const auto words = split(call.start->name.path, '/');
  name.path.clear();
  // The first word names the collection or the tool, even where only one control used it.
  bool named = false;
  for (const auto word : words) {
    const bool kept = !named || controls_ < 2 || steady_words_.contains(word);
    named = named || !word.empty();
    name.path.append(kept ? word : "*").append("/");
  }
  return name.text();
}

std::string LearnedWrites::key_of(const CallRecord& call) const {
  auto key = template_of(call);
  return named_by_ids_.contains(key) ? key + join(call.start->ids, " ") : key;
}

const LearnedWrites::Write* LearnedWrites::find(const CallRecord& call) const {
  const auto found = by_key_.find(key_of(call));
  return found == by_key_.end() ? nullptr : &writes_[found->second];
}

bool LearnedWrites::names_something_new(const CallRecord& call) const {
  const auto* write = call.answer && !call.answer->made.empty() ? find(call) : nullptr;
  return write != nullptr && !write->made.contains(call.answer->made) && !write->made.contains("");
}

bool LearnedWrites::has_strange_reply(const CallRecord& call) const {
  const auto* write = call.is_done() && call.answer->shape ? find(call) : nullptr;
  if (write == nullptr || write->kind == LearnedWrite::Kind::read || write->returns_data)
    return false;
  const auto own = outermost_fields(call);
  const auto shared = std::ranges::count_if(
      write->reply_keys, [&](const std::string& name) { return own.contains(name); });
  return 2 * shared < std::ssize(write->reply_keys);
}

}  // namespace squall::judge
