#include "report/learned.h"

#include <fmt/core.h>

#include <vector>

#include "base/statistics.h"
#include "base/text.h"

namespace squall::report {
namespace {

using judge::LearnedWrite;

constexpr std::size_t named_writes = 6;

std::string_view evidence_in_words(LearnedWrite::Evidence evidence) {
  using Evidence = LearnedWrite::Evidence;
  switch (evidence) {
    case Evidence::protocol: return "its verb or status says that it writes";
    case Evidence::new_ids: return "each reply names a new id";
    case Evidence::acknowledgement: return "its reply is only an acknowledgement";
    case Evidence::same_data: return "it returns data and nothing new";
    case Evidence::undone: return "the task takes it back";
    case Evidence::message: return "it may only report the task's end";
    case Evidence::none: break;
  }
  return "its replies do not show what it does";
}

}  // namespace

std::string describe(const LearnedWrite& write) {
  const auto evidence = evidence_in_words(write.evidence);
  if (write.kind == LearnedWrite::Kind::read) return fmt::format("a read: {}", evidence);
  if (write.kind == LearnedWrite::Kind::write)
    return fmt::format("a write, {}: {}", usual_times(write), evidence);
  const bool name_disagrees = write.evidence <= LearnedWrite::Evidence::same_data;
  return fmt::format("undecided: {}{}", evidence,
                     name_disagrees ? ", but its name suggests otherwise" : "");
}

std::optional<std::string> note_on_effects(const judge::Judgement& judgement) {
  std::vector<std::string> writes;
  writes.reserve(judgement.learned.size() + judgement.files.size());
  if (!judgement.setup.effects)
    for (const auto& write : judgement.learned)
      writes.push_back(fmt::format("{} ({})", write.call, describe(write)));
  for (const auto& path : judgement.files) writes.push_back(path + " (a file that it changes)");
  if (writes.empty()) return std::nullopt;
  if (const auto count = writes.size(); count > named_writes) {
    writes.resize(named_writes);
    writes.push_back(fmt::format("and {} more", count - named_writes));
  }
  return fmt::format("Learned from {}: {}.",
                     counted(static_cast<std::size_t>(judgement.controls), "control"),
                     join(writes, "; "));
}

std::optional<std::string> note_on_trials(const judge::ExperimentResult& result) {
  if (result.trials < 2 || result.under_load || result.on_gateway()) return std::nullopt;
  int judged = 0;
  int passed = 0;
  int unjudged = 0;
  for (const auto& task : result.tasks) {
    if (task.group != judge::Group::treatment) continue;
    const bool fails = result.fails(task);
    ++(fails || task.verdict != judge::Verdict::inconclusive ? judged : unjudged);
    passed += !fails && task.verdict != judge::Verdict::inconclusive ? 1 : 0;
  }
  if (judged == 0) return std::nullopt;
  const auto [low, high] = wilson(passed, judged);
  return fmt::format(
      "{} of {} passed{}. With 95% confidence, the true rate is between {:.0f}% and {:.0f}%.",
      passed, counted(static_cast<std::size_t>(judged), "trial"),
      unjudged > 0 ? fmt::format(", leaving out {} that could not be judged", unjudged) : "",
      low * 100, high * 100);
}

}  // namespace squall::report
