#include "commons/decisions.h"

#include "base/limits.h"
#include "report/page/frame.h"

namespace squall::commons {

report::Decision Decisions::of(const Entry& entry) {
  const auto slug = report::slug(entry.experiment);
  const auto [place, is_new] = experiments_.try_emplace(slug);
  auto& past = place->second;
  if (is_new) {
    past.summary = reader_.summary(slug).value_or(StatusSummary{});
    for (const auto& name : {topic::acceptances_of(slug), topic::on_experiment(slug)})
      for (auto& one : reader_.list(name, limits::listed_entries))
        past.entries[one.number] = std::move(one);
  }
  using End = report::Decision::End;
  const auto ended = [&](End end) { return report::Decision{attributed(entry), entry.at, end}; };
  for (auto next = past.entries.upper_bound(entry.number); next != past.entries.end(); ++next) {
    const auto& later = next->second;
    if (later.kind == Entry::Kind::withdrawal && later.key == entry.key)
      return ended(End::withdrawn);
    if (later.acceptance && later.acceptance->replaces(*entry.acceptance))
      return ended(End::replaced);
  }
  return ended(past.summary.holds(entry.key) ? End::none : End::withdrawn);
}

}  // namespace squall::commons
