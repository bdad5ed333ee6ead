#include "report/changes.h"

#include <fmt/core.h>

#include <tuple>

#include "base/words.h"
#include "report/phrases.h"
#include "report/rank.h"

namespace squall::report {

bool Change::is_news() const { return from || !to || !is_pass(*to); }

void note_change(Changes& changes, Change next) {
  if (!next.run.empty() && !changes.empty() && changes.back().run == next.run) changes.pop_back();
  next.from = changes.empty() ? std::nullopt : changes.back().to;
  if (next.from == next.to || (next.from && next.to && is_pass(*next.from) && is_pass(*next.to)))
    return;
  changes.push_back(std::move(next));
}

void note_status(Changes& changes, const ledger::ExperimentStatus& status, Change next) {
  if (!status.status && !status.retirement) return;
  next.experiment = status.name;
  next.to = status.status;
  note_change(changes, std::move(next));
}

void rank_changes(Changes& changes) {
  rank(changes, [](const Change& change) {
    const bool regressed = change.from && change.to && needs_action(*change.to);
    return std::tuple(regressed, change.at.empty(), change.at, change.to);
  });
}

std::string_view word_before(const Change& change) {
  return change.from ? word(*change.from) : "new";
}

std::string_view word_after(const Change& change) {
  return change.to ? word(*change.to) : "retired";
}

std::string describe(const Change& change) {
  return fmt::format("{}: {} → {}", change.experiment, word_before(change), word_after(change));
}

}  // namespace squall::report
