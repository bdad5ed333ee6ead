#include "judge/overall.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/limits.h"
#include "base/words.h"
#include "judge/turns.h"

namespace squall::judge {
namespace {

using Kind = Mark::Kind;
using Marks = std::vector<Mark>;

struct Keyed {
  Mark mark;
  std::string key;          // equal for repeats of one thing
  bool incidental = false;  // a command that is no step of the task
};

std::string outcome_of(const history::Setup& setup, const CallRecord& call) {
  if (!call.end) return "no reply";
  const auto& end = *call.end.what;
  const auto status =
      end.detail.empty() && end.status != 0 ? std::to_string(end.status) : end.detail;
  if (call.met(plan::FaultKind::dropped_write)) return "acknowledged, but not done";
  if (call.met(plan::FaultKind::stale_read)) return "an earlier reply";
  if (end.outcome == Outcome::error && status == "200") return "an error inside a 200";
  switch (end.outcome) {
    case Outcome::ok:
    case Outcome::error: return end.stream_cut ? "stream cut" : status.empty() ? "ok" : status;
    case Outcome::garbled:
      if (call.met_kind(setup, plan::FaultKind::stream)) return "broken stream";
      return call.met_kind(setup, plan::FaultKind::model) ? "altered answer" : "corrupted reply";
    case Outcome::reset: return call.is_done() ? "done, but the reply was lost" : "reset";
    default: return std::string(word(end.outcome));
  }
}

void add_calls(const TaskFacts& facts, std::vector<Keyed>& marks) {
  for (const auto& attempts : facts.attempts) {
    for (const auto* call : attempts.calls) {
      Mark mark{.at = call->start.at,
                .until = call->end ? call->end.at : std::min(facts.task.close.at, facts.deadline()),
                .lane = call->dependency(),
                .what = call->label(),
                .outcome = outcome_of(facts.setup, *call),
                .faulted = !call->faults.empty(),
                .failed = !call->succeeded(),
                .retry = call != &attempts.first(),
                .effect = facts.is_effect(*call) && call->is_done()};
      auto key = call->start->route + mark.outcome + (mark.faulted ? "!" : "");
      marks.push_back({std::move(mark), std::move(key)});
    }
  }
}

void add_commands(const TaskFacts& facts, std::vector<Keyed>& marks) {
  for (const auto& command : facts.task.commands) {
    const auto& name = command->name;
    const auto what = name.text().substr(std::min(name.dependency.size() + 1, name.text().size()));
    marks.push_back({{.at = command.at,
                      .until = command.at,
                      .lane = name.dependency,
                      .what = what,
                      .outcome = "started"},
                     name.text(),
                     true});
  }
}

Kind kind_for(Claim claim) {
  return claim == Claim::success   ? Kind::success
         : claim == Claim::failure ? Kind::failure
                                   : Kind::warning;
}

// What the user said in each turn of a conversation, and how the turn ended.
void add_turns(const TaskFacts& facts, std::vector<Keyed>& marks) {
  const auto add = [&](Kind kind, Duration at, const std::string& what) {
    marks.push_back({{.kind = kind, .at = at, .until = at, .lane = "agent", .what = what},
                     fmt::format("turn mark {}", marks.size())});
  };
  for (std::size_t i = 0; i < facts.turns.size(); ++i) {
    const auto& task =
        i < facts.task.earlier_turns.size() ? facts.task.earlier_turns[i] : facts.task;
    const auto index = first_turn_of(facts) + i;
    const bool scripted = !task.start->live && index < facts.setup.turns.size();
    add(Kind::delivery, task.turn ? task.turn.at : task.start.at,
        fmt::format("turn {}{}", i + 1, scripted ? ": " + facts.setup.turns[index] : ""));
    const auto& ending = facts.turns[i].ending;
    if (!ending.at || task.crashed()) continue;
    const bool quotes = task.answer && !task.answer->excerpt.empty() && !ending.how.ends_with('"');
    // Most turns that go well claim nothing.
    const bool is_plain =
        ending.claim == Claim::success &&
        (facts.turns[i].silent ||
         (ending.by_default &&
          !(task.reading && task.reading->says == history::Reading::Says::success)));
    add(is_plain ? Kind::queue : kind_for(ending.claim), *ending.at,
        ending.how + (quotes ? ": " + task.answer->excerpt : ""));
  }
}

std::vector<Keyed> all_marks(const TaskFacts& facts) {
  std::vector<Keyed> marks;
  const auto add = [&](Kind kind, Duration at, const std::string& lane, const std::string& what,
                       const std::string& key = "") {
    marks.push_back({{.kind = kind, .at = at, .until = at, .lane = lane, .what = what},
                     key.empty() ? what : key});
  };
  const auto& start = *facts.task.start.what;
  for (const auto& step : facts.task.steps) {
    using Step = history::QueueStep::Kind;
    const bool delivery = step->kind == Step::delivery;
    add(delivery ? Kind::delivery : Kind::queue, step.at, facts.setup.queue_dependency,
        delivery                          ? "delivered"
        : step->kind == Step::dead_letter ? "dead letter"
                                          : std::string(word(step->kind)));
    marks.back().mark.faulted = delivery && start.corrupt_payload;
  }
  add_turns(facts, marks);
  add_calls(facts, marks);
  add_commands(facts, marks);
  for (const auto& signal : facts.task.signals) {
    using Said = history::Signal::Kind;
    const bool news = signal->kind == Said::warning ||
                      (start.group != Group::control && facts.baseline.finds_new(*signal.what));
    const bool is_claim = signal.seq + 1 == facts.ending.claim_seq;
    // A line of source in a traceback.
    if (signal->kind == Said::trouble && signal->text.starts_with("    ")) continue;
    if (news && !is_claim && !in_crash_report(facts.task, signal->line, signal.seq) &&
        !signal->text.empty())
      add(Kind::warning, signal.at, "agent", signal->text, signal->normalized_digest);
  }
  for (const auto& exit : facts.task.exits) {
    if (exit->crash)
      add(Kind::crash, exit.at, "agent", exit->report.empty() ? "the process died" : exit->report);
    if (!exit->injected) continue;
    add(Kind::queue, exit.at, "agent",
        exit->failed_start ? "cannot start under the fault, so squall lifts it"
                           : "killed by squall, and started again");
    marks.back().mark.faulted = true;
  }
  if (const auto again = duplication(facts.task)) {
    add(Kind::delivery, start.overlapped ? facts.task.start.at : again.at, "agent",
        start.overlapped ? "the task is sent twice at once" : "the task is sent again");
    marks.back().mark.faulted = true;
  }
  if (!facts.ending.at) {
    // A task that was cut short did not live to see its deadline.
    if (facts.task.seen_whole() || facts.task.close.at >= facts.deadline())
      add(Kind::deadline, facts.deadline(), "agent", "not ended");
  } else if (facts.turns.empty() && (!facts.ending.lost() || facts.task.exits.empty() ||
                                     !facts.task.exits.back()->crash)) {
    add(kind_for(facts.ending.claim), *facts.ending.at, "agent",
        (facts.claims(Claim::unclear) ? "unclear claim: " : "") + facts.ending.how);
  }

  std::multimap<Duration, Keyed> in_order;
  for (auto& keyed : marks) {
    keyed.mark.at -= facts.task.start.at;
    keyed.mark.until = std::max(keyed.mark.until - facts.task.start.at, keyed.mark.at);
    in_order.emplace(keyed.mark.at, std::move(keyed));
  }
  marks.clear();
  for (auto& [at, keyed] : in_order) marks.push_back(std::move(keyed));
  return marks;
}

// Folds a mark into the last one with its key, if `reach` says that is near enough.
template <class Reach>
Marks fold(const std::vector<Keyed>& marks, Reach reach) {
  Marks folded;
  std::vector<Duration> waited;
  std::set<std::size_t> mixed;  // the folded marks that stand for calls of several names
  std::map<std::string_view, std::size_t> latest;
  for (const auto& [mark, key, incidental] : marks) {
    const auto found = latest.find(key);
    if (found == latest.end() ||
        !reach(folded[found->second], folded.size() - found->second, mark)) {
      latest[key] = folded.size();
      folded.push_back(mark);
      waited.emplace_back();
      continue;
    }
    auto& into = folded[found->second];
    into.last_gap = std::max(mark.at - into.until, 0us);
    if (into.count == 1) into.first_gap = into.last_gap;
    waited[found->second] += into.last_gap;
    into.gap = waited[found->second] / into.count++;
    into.until = std::max(into.until, mark.until);
    into.retry = into.retry || mark.retry;
    if (mark.kind == Kind::call && mark.what != into.what && mixed.insert(found->second).second)
      into.what += " and the like";
  }
  return folded;
}

Marks keep_most_telling(Marks marks, std::size_t most) {
  const auto weight = [](const Mark& mark) {
    if (mark.kind == Kind::warning) return 1;
    if (mark.kind != Kind::call) return 4;
    return mark.faulted ? 3 : mark.effect || mark.failed ? 2 : 0;
  };
  for (int least = 0; marks.size() > most; ++least) {
    auto surplus = marks.size() - most;
    // Marks are dropped from the end, so that the beginning stays.
    std::ranges::reverse(marks);
    std::erase_if(marks, [&](const Mark& mark) {
      const bool goes = surplus > 0 && weight(mark) <= least;
      if (goes) --surplus;
      return goes;
    });
    std::ranges::reverse(marks);
  }
  return marks;
}

}  // namespace

void draw(const TaskFacts& facts, TaskResult& result) {
  auto marks = all_marks(facts);
  const auto span = marks.size() > limits::timeline_marks ? marks.back().mark.at / 50 : -1us;
  result.marks =
      keep_most_telling(fold(marks, [&](const Mark& into, std::size_t,
                                        const Mark& next) { return next.at - into.at <= span; }),
                        limits::timeline_marks);

  const auto lines = limits::story_lines + 2 * facts.turns.size();
  if (marks.size() > lines) std::erase_if(marks, [](const Keyed& one) { return one.incidental; });
  result.story = fold(marks, [](const Mark&, std::size_t back, const Mark&) { return back == 1; });
  if (result.story.size() > lines)
    result.story = keep_most_telling(
        fold(marks, [](const Mark&, std::size_t, const Mark&) { return true; }), lines);

  if (!facts.task.faults.empty()) {
    result.fault_from = facts.task.faults.front().at - facts.task.start.at;
    result.fault_until = result.fault_from;
    for (const auto& [mark, key, incidental] : marks)
      if (mark.faulted) result.fault_until = std::max(*result.fault_until, mark.until);
  }
  if (facts.task.output)
    for (const auto& line : facts.task.output->lines) result.output.push_back(line.text);
}

}  // namespace squall::judge
