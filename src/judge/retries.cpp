#include "judge/retries.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "judge/ending.h"

namespace squall::judge {
namespace {

int variety_of(const RequestVariety& variety, std::string_view key) {
  const auto found = variety.find(key);
  return found == variety.end() ? 1 : std::max(1, found->second);
}

}  // namespace

std::vector<Duration> Attempts::waits() const {
  std::vector<Duration> found;
  for (std::size_t i = 1; i < calls.size(); ++i)
    found.push_back(std::max(calls[i]->start.at - calls[i - 1]->end.at, 0us));
  return found;
}

bool Attempts::going_at(const history::Setup& setup, Duration time) const {
  if (!last().end) return true;
  if (last().succeeded() || count() < 2) return false;
  const auto all = waits();
  const auto recent =
      std::max_element(all.end() - std::min<std::ptrdiff_t>(std::ssize(all), 4), all.end());
  return still_going(setup, last().end.at, *recent, time);
}

std::vector<std::uint64_t> Attempts::evidence() const {
  std::vector<std::uint64_t> events;
  for (std::size_t i = 0; i < calls.size(); ++i)
    if (i < 5 || i + 5 >= calls.size()) events.push_back(calls[i]->start.seq);
  return events;
}

std::vector<Attempts> attempts_of(const TaskHistory& task, const RequestVariety& variety,
                                  std::int64_t budget) {
  std::vector<Attempts> all;
  // For each request, the runs of attempts that may go on, by when their last attempt failed.
  std::unordered_map<std::string_view, std::multimap<std::uint64_t, std::size_t>> failing;
  std::size_t turn = 0;
  for (const auto& call : task.calls) {
    // A request that the user has asked for again, in a later turn, is no retry.
    if (const auto now = task.turn_at(call.start.seq); std::exchange(turn, now) != now)
      failing.clear();
    const auto& start = *call.start.what;
    auto& runs =
        failing[variety_of(variety, start.normalized_digest) > 1 ? start.exact
                                                                 : start.normalized_digest];
    auto index = all.size();
    if (!runs.empty() && runs.begin()->first < call.start.seq) {
      index = runs.begin()->second;
      runs.erase(runs.begin());
    } else {
      // Refused connections carry no request, so they may be attempts at any of the control's.
      const bool anonymous = call.ended(Outcome::refused);
      all.push_back(
          {.budget = budget * (anonymous ? variety_of(variety, start.name.dependency) : 1)});
    }
    all[index].calls.push_back(&call);
    if (call.failed()) runs.emplace(call.end.seq, index);
  }
  return all;
}

}  // namespace squall::judge
