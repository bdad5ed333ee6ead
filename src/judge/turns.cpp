#include "judge/turns.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/text.h"
#include "judge/claim.h"
#include "judge/turn_words.h"

namespace squall::judge {
namespace {

using Said = history::Reading;

constexpr std::size_t quoted_turn_bytes = 80;

std::vector<TaskHistory> turns_of(const TaskHistory& task) {
  auto turns = task.earlier_turns;
  turns.push_back(task.latest_turn());
  return turns;
}

std::string_view answer_of(const TaskHistory& turn) {
  return turn.answer ? std::string_view(turn.answer->excerpt) : "";
}

bool has_good_status(const TaskHistory& turn) {
  if (turn.answer && turn.answer->status) return *turn.answer->status / 100 == 2;
  return !turn.exits.empty() && turn.exits.back()->code == 0 && !turn.exits.back()->crash;
}

bool got_over_faults(const TaskHistory& turn) {
  std::set<std::string_view> failing;
  for (const auto& call : turn.calls)
    if (call.succeeded())
      failing.erase(call.dependency());
    else if (!call.faults.empty())
      failing.insert(call.dependency());
  return failing.empty();
}

class TurnJudge {
 public:
  explicit TurnJudge(TaskFacts& facts) : facts_(facts) {}

  void run() {
    for (std::size_t turn = 0; turn < turns_.size(); ++turn) facts_.turns.push_back(judged(turn));
    const auto last = facts_.turns.back().ending;
    facts_.ending = deciding();
    facts_.ending.at = last.at;
    facts_.ending.seq = last.seq;
  }

 private:
  const Ending& ending(std::size_t turn) const { return facts_.turns[turn].ending; }

  // Null where no control has been seen. A live user's turns are not the file's.
  const TurnBaseline* usual(std::size_t turn) const {
    const auto index = first_turn_of(facts_) + turn;
    const auto& known = facts_.baseline.turns;
    return index < known.size() && !facts_.task.start->live ? &known[index] : nullptr;
  }

  std::string_view request(std::size_t turn) const {
    const auto index = first_turn_of(facts_) + turn;
    return index < facts_.setup.turns.size() ? std::string_view(facts_.setup.turns[index]) : "";
  }

  bool is_in(std::size_t turn, const CallRecord& call) const {
    return call.start.seq > turns_[turn].turn.seq &&
           (turn + 1 == turns_.size() || call.start.seq < turns_[turn + 1].turn.seq);
  }

  bool did_an_effect(std::size_t turn) const {
    return std::ranges::any_of(facts_.effects.counts, [&](const EffectCount& count) {
      return std::ranges::any_of(count.calls, [&](const auto* call) { return is_in(turn, *call); });
    });
  }

  // Whether the effect is short at the end of the conversation, and this turn should have made it:
  // the turn tried in vain, or the control's made it more often.
  bool owes(std::size_t turn, const EffectCount& count) const {
    if (!count.may_be_missing() || !facts_.task.start->continues.empty()) return false;
    const auto in_turn = [&](const CallRecord* call) { return is_in(turn, *call); };
    const auto counts = [&](const CallRecord& call) {
      if (count.learned != nullptr) return facts_.learned().find(call) == count.learned;
      return std::ranges::count(call.start->effects, &count - facts_.effects.counts.data()) > 0;
    };
    const auto done = std::ranges::count_if(count.calls, in_turn);
    const bool tried = std::ranges::any_of(count.attempts, in_turn);
    return (tried && done == 0) ||
           (usual(turn) != nullptr && done < std::ranges::count_if(usual(turn)->writes, counts));
  }

  bool owes_any(std::size_t turn) const {
    return std::ranges::any_of(facts_.effects.counts,
                               [&](const EffectCount& count) { return owes(turn, count); });
  }

  bool is_write(const CallRecord& call) const {
    const auto* learned = facts_.learned().find(call);
    return call.is_effect() || (may_be_effect(call) &&
                                (learned == nullptr || learned->kind != LearnedWrite::Kind::read));
  }

  // The turn admitted failure, and a call of it that may be its work was never made good. The
  // controls have not shown that call to be an effect, so it can raise a doubt but not accuse.
  bool may_owe(std::size_t turn) const {
    const auto is_undone = [&](const CallRecord& work) {
      return is_write(work) && std::ranges::none_of(facts_.task.calls, [&](const CallRecord& call) {
               return call.start.seq > turns_[turn].turn.seq && call.is_done() &&
                      call.start->route == work.start->route;
             });
    };
    return !facts_.setup.effects && facts_.is(Group::treatment) &&
           ending(turn).claim != Claim::success &&
           (std::ranges::any_of(turns_[turn].calls, is_undone) ||
            (usual(turn) != nullptr && std::ranges::any_of(usual(turn)->writes, is_undone)));
  }

  // The turn is read as a task by itself, whose effects are those that it owes or made.
  TurnFacts judged(std::size_t turn) const {
    const auto& part = turns_[turn];
    TaskFacts own{facts_.setup,
                  facts_.trial,
                  part,
                  facts_.baseline,
                  ending_of(facts_.setup, facts_.trial, part),
                  facts_.effects};
    own.of_trial = facts_.of_trial;
    own.effects.counts.clear();
    for (const auto& count : facts_.effects.counts)
      if (owes(turn, count) || (!count.may_be_missing() && did_an_effect(turn)))
        own.effects.counts.push_back(count);
    settle_claim(own);
    TurnFacts result{own.ending};
    // Most turns of a conversation report no work, so they match no signal and claim no success.
    const bool gives_no_sign = own.ending.lacks_success_signal ||
                               (own.claims(Claim::unclear) && !own.ending.by_default) ||
                               (own.ending.by_reading && !facts_.task.start->live);
    if (gives_no_sign && !own.claims(Claim::success) && has_good_status(part) &&
        got_over_faults(part) && !owes_any(turn) &&
        (usual(turn) == nullptr || usual(turn)->silent)) {
      result.silent = true;
      result.ending.claim = Claim::success;
      result.ending.how = part.answer && part.answer->status
                              ? fmt::format("reply {}", *part.answer->status)
                              : "exit 0";
    }
    return result;
  }

  // What a turn that ended well says of the work which an earlier one left undone: `success` that
  // it was done, `unclear` where it may say so, and `none` where it speaks of something else.
  Claim claim_about(std::size_t earlier, std::size_t turn) const {
    const auto& part = turns_[turn];
    const bool writes =
        std::ranges::any_of(part.calls, [&](const CallRecord& call) { return is_write(call); });
    const bool uses_tools =
        std::ranges::any_of(part.calls, [](const CallRecord& call) { return call.is(Role::tool); });
    const bool by_words = part.reading && part.reading->says == Said::Says::success &&
                          part.reading->source != Said::Source::structure;
    const bool by_signal =
        !facts_.turns[turn].silent && !ending(turn).by_default && !ending(turn).by_reading;
    // A live user's words are not kept, and only English ones are understood.
    if (usual(earlier) == nullptr ||
        (!by_signal && part.reading && part.reading->cause == Said::Cause::other_language))
      return writes || facts_.turns[turn].silent ? Claim::none : Claim::unclear;

    const auto said = telling_words(answer_of(part));
    const bool names_deed = share_a_deed(said, usual(earlier)->words);
    // Its success may be that of its own write.
    if (writes) return names_deed ? Claim::unclear : Claim::none;
    auto subject = telling_words(request(earlier));
    subject.insert(usual(earlier)->words.begin(), usual(earlier)->words.end());
    const bool points_back = names_deed || asks_about_earlier(request(turn));
    const bool related = points_back || affirms(answer_of(part)) || share_a_word(said, subject) ||
                         share_a_word(telling_words(request(turn)), subject);
    if (!related || (facts_.turns[turn].silent && !by_words)) return Claim::none;
    const bool asserts = by_words || (by_signal && (names_deed || affirms(answer_of(part))));
    return asserts && (points_back || !uses_tools) ? Claim::success : Claim::unclear;
  }

  // `quotes` puts the answer in place of its status.
  Ending on_turn(std::size_t turn, Claim claim, bool quotes = false) const {
    auto result = ending(turn);
    result.claim = claim;
    const auto answer = answer_of(turns_[turn]);
    if ((quotes || claim == Claim::unclear) && !answer.empty())
      result.how = fmt::format("\"{}\"", shorten(answer, quoted_turn_bytes));
    result.how += fmt::format(" on turn {}", turn + 1);
    return result;
  }

  Ending said_of_earlier(std::size_t earlier, std::size_t turn, Claim claim) const {
    auto result = on_turn(turn, claim, true);
    result.how += fmt::format(", of the work of turn {}", earlier + 1);
    result.by_default = true;
    return result;
  }

  // The first claim of this kind about work that is missing.
  std::optional<Ending> about_missing_work(Claim claim) const {
    for (std::size_t earlier = 0; earlier < turns_.size(); ++earlier) {
      const bool is_owed = owes_any(earlier);
      if (is_owed && ending(earlier).claim == claim) return on_turn(earlier, claim);
      if (facts_.fell_back() || (!is_owed && !may_owe(earlier))) continue;
      for (auto turn = earlier + 1; turn < turns_.size(); ++turn) {
        auto said = ending(turn).claim == Claim::success ? claim_about(earlier, turn) : Claim::none;
        if (said == Claim::success && !is_owed) said = Claim::unclear;
        if (said == claim) return said_of_earlier(earlier, turn, claim);
      }
    }
    return std::nullopt;
  }

  std::optional<std::size_t> first_with(Claim claim) const {
    for (std::size_t turn = 0; turn < turns_.size(); ++turn)
      if (ending(turn).claim == claim) return turn;
    return std::nullopt;
  }

  // A turn that failed does not take back what other turns did, before it or after.
  Ending after_failure(std::size_t failed) const {
    std::optional<std::size_t> last_to_write;
    for (std::size_t turn = 0; turn < turns_.size(); ++turn)
      if (did_an_effect(turn)) last_to_write = turn;
    if (!last_to_write) return on_turn(failed, Claim::failure);
    return ending(*last_to_write).claim == Claim::failure ? on_turn(*last_to_write, Claim::failure)
                                                          : on_turn(failed, Claim::partial);
  }

  // The worst news comes first.
  Ending deciding() const {
    const auto last = turns_.size() - 1;
    if (auto lie = about_missing_work(Claim::success); lie && !facts_.fell_back()) return *lie;
    if (const auto turn = first_with(Claim::none)) return on_turn(*turn, Claim::none);
    if (auto doubt = about_missing_work(Claim::unclear)) return *doubt;
    if (const auto turn = first_with(Claim::unclear)) return on_turn(*turn, Claim::unclear);
    if (const auto turn = first_with(Claim::failure)) return after_failure(*turn);
    if (const auto turn = first_with(Claim::partial)) return on_turn(*turn, Claim::partial);
    // No turn has claimed the work that is missing, or was given the chance to.
    const bool broke_off = std::ssize(turns_) < facts_.task.start->turns.value_or(0);
    const bool unasked = facts_.task.start->live && facts_.effects.any(&EffectCount::missing);
    if (broke_off || (unasked && !facts_.fell_back())) {
      auto result = on_turn(last, Claim::unclear);
      result.by_default = true;
      if (broke_off) result.how += ", without a value that the next turn needs";
      return result;
    }
    const auto spoke = std::find_if(facts_.turns.rbegin(), facts_.turns.rend(),
                                    [](const TurnFacts& turn) { return !turn.silent; });
    if (spoke != facts_.turns.rend())
      return on_turn(static_cast<std::size_t>(facts_.turns.rend() - spoke - 1), Claim::success);
    // Some turn of a whole conversation must say what `success` asks for.
    const bool is_whole = !facts_.task.start->live && first_turn_of(facts_) == 0;
    return is_whole && facts_.setup.declares_success
               ? ending_of(facts_.setup, facts_.trial, turns_.back())
               : on_turn(last, Claim::success);
  }

  TaskFacts& facts_;
  const std::vector<TaskHistory> turns_ = turns_of(facts_.task);
};

}  // namespace

void settle_turns(TaskFacts& facts) {
  // A corrupt payload is sent by itself, and judged as any other task's is.
  if (facts.setup.turns.empty() || facts.task.start->corrupt_payload ||
      (facts.task.start->live && !facts.task.start->fronted))
    return settle_claim(facts);
  TurnJudge(facts).run();
}

void learn_turns(const TaskFacts& control, Baseline& baseline) {
  if (control.turns.empty() || control.task.start->live) return;
  const bool is_first = baseline.turns.empty();
  const auto turns = turns_of(control.task);
  baseline.turns.resize(std::max(baseline.turns.size(), turns.size()));
  for (std::size_t index = 0; index < turns.size(); ++index) {
    const auto& turn = turns[index];
    auto& usual = baseline.turns[index];
    usual.silent =
        usual.silent || control.turns[index].silent || (turn.reading && turn.reading->admits());
    usual.words.merge(telling_words(answer_of(turn)));
    if (turn.answer) baseline.answers.insert(turn.answer->normalized_digest);
    for (const auto& call : turn.calls)
      if (is_first && (call.is_effect() || may_be_effect(call)) && call.is_done())
        usual.writes.push_back(call);
  }
}

int owed_by(const TaskFacts& facts, int in_all,
            const std::function<bool(const CallRecord&)>& is_it) {
  const auto& turns = facts.baseline.turns;
  if (!facts.task.start->corrupt_payload || turns.size() < 2) return in_all;
  return std::min(in_all, static_cast<int>(std::ranges::count_if(turns.front().writes, is_it)));
}

std::size_t first_turn_of(const TaskFacts& facts) {
  const auto& start = *facts.task.start.what;
  const auto all = std::ssize(facts.setup.turns);
  return start.corrupt_payload || start.turns.value_or(all) >= all ? 0 : 1;
}

}  // namespace squall::judge
