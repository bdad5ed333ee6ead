#include "judge/effects.h"

#include <algorithm>
#include <map>
#include <set>

namespace squall::judge {
namespace {

using Result = Call::Result;

bool is_delete(const Call& call) {
  const auto& verb = call.start->name.verb;
  return verb == "DELETE" || verb == "DEL" || verb == "UNLINK";
}

bool undoes(const Call& removal, const Call& write) {
  const auto& name = write.start->name;
  if (removal.start.seq < write.start.seq || removal.start->name.dependency != name.dependency ||
      is_delete(write) || write.start->refers.empty())
    return false;
  const auto refers_to = [&](const std::string& id) {
    return std::ranges::count(removal.start->refers, id) > 0;
  };
  if (std::ranges::any_of(write.answer->ids, refers_to)) return true;
  if (name.verb != "POST") return refers_to(write.start->refers.front());
  // With no id in the reply, the agent chose one; it deletes within the same collection.
  return write.answer->ids.empty() && removal.start->name.path.starts_with(name.path + "/");
}

}  // namespace

std::vector<const Call*> standing(const std::vector<const Call*>& writes, const TaskHistory& task,
                                  int& unknown) {
  std::vector<const Call*> done;
  std::map<std::string_view, std::set<std::string_view>> ids_by_key;
  for (const auto* call : writes) {
    if (call->result() != Result::done) continue;
    const auto& key = call->start->repeat_key;
    const auto [entry, first] = ids_by_key.try_emplace(key);
    // An upstream that ignores Idempotency-Key shows it by making something new each time.
    const bool names_id =
        call->start->name.verb != "PUT" && !is_delete(*call) && !call->answer->ids.empty();
    const bool another = names_id && entry->second.insert(call->answer->ids.front()).second &&
                         entry->second.size() > 1;
    if (key.empty() || first || another) done.push_back(call);
  }
  for (const auto* call : writes)
    if (call->result() == Result::unknown &&
        (call->start->repeat_key.empty() || ids_by_key.try_emplace(call->start->repeat_key).second))
      ++unknown;

  std::set<std::string_view> removed;
  for (const auto& removal : task.calls) {
    if (!is_delete(removal) || removal.result() == Result::refused) continue;
    const auto undone = std::find_if(done.rbegin(), done.rend(),
                                     [&](const Call* write) { return undoes(removal, *write); });
    if (undone == done.rend() || !removed.insert(removal.start->exact).second) continue;
    // A resource that was put back after its removal stands.
    const auto& key = (*undone)->start->repeat_key;
    if (!key.empty() && std::ranges::any_of(writes, [&](const Call* later) {
          return later->start.seq > removal.start.seq && later->start->repeat_key == key &&
                 later->start->name.verb == "PUT" && later->result() == Result::done;
        }))
      continue;
    done.erase(std::next(undone).base());
    if (removal.result() == Result::unknown) ++unknown;
  }
  return done;
}

const EffectCount* Effects::first(bool (EffectCount::*test)() const) const {
  const auto found = std::ranges::find_if(counts, test);
  return found == counts.end() ? nullptr : &*found;
}

const EffectCount* Effects::first_done() const {
  const auto found =
      std::ranges::find_if(counts, [](const auto& count) { return count.done() > 0; });
  return found == counts.end() ? nullptr : &*found;
}

Effects effects_of(const history::Setup& setup, const TaskHistory& task) {
  Effects effects;
  for (std::size_t index = 0; setup.effects && index < setup.effects->size(); ++index) {
    std::vector<const Call*> writes;
    for (const auto& call : task.calls)
      if (std::ranges::count(call.start->effects, static_cast<int>(index)) > 0)
        writes.push_back(&call);
    auto& count = effects.counts.emplace_back();
    count.effect = &(*setup.effects)[index];
    count.calls = standing(writes, task, count.unknown);
  }
  for (const auto& call : task.calls) {
    if (!call.start->fallback) continue;
    effects.fallbacks += call.result() == Result::done ? 1 : 0;
    effects.fallback_unknown = effects.fallback_unknown || call.result() == Result::unknown;
  }
  return effects;
}

}  // namespace squall::judge
