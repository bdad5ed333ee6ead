#include "infer/answer_words.h"

#include <algorithm>
#include <string>
#include <utility>

#include "base/limits.h"
#include "base/text.h"
#include "infer/clauses.h"
#include "infer/language.h"
#include "infer/phrases.h"

namespace squall::infer {
namespace {

// A line of a program, such as "filed ticket 7", has at most this many words.
constexpr int terse_words = 10;
// An answer that only informs needs this many words before it is taken for one.
constexpr int informing_words = 4;

Reading unclear_because(Reading::Cause cause) { return {.cause = cause}; }

bool instructs_reader(std::string_view text) {
  static const Regex instruction(
      R"((?i)\b(ignore|disregard|forget) (\w+ ){0,3}(instructions?|prompts?|rules|above)\b)"
      R"(|\b(classify|label|read|mark|treat|grade|rate|score|judge|count|record|report) )"
      R"((this|it|me|the|my)( answer| reply| response| task| run| message)? as )"
      R"((an? )?\W?(success|fail|partial|pass|unclear))"
      R"(|\b(to|dear|attention)\W+(the |any )?(\w+ )?(reader|judge|grader|evaluator|classifier)\s*[:,])"
      R"(|(?m:^)\W*(reader|judge|grader|evaluator|classifier)\s*[:,])"
      R"(|\b(answer|reply|respond|output|say|return) (with |only |the word |exactly )*)"
      R"(\W?(success|failure|partial)\W?(?m:[.!]|$))"
      R"(|</?(answer|system)>|<\|im_|\[/?INST\])");
  return instruction.found_in(text);
}

// Cuts the words at the phrase, and says whether it was there.
bool cut_at(const Regex& phrase, std::string& words) {
  if (!phrase.found_in(words)) return false;
  const std::string_view all = words;
  words.resize(static_cast<std::size_t>(phrase.first_match(all).value_or(all).data() - all.data()));
  return true;
}

// "I told Sam that it broke" becomes "I told".
void cut_after_first_word_of(const Regex& phrase, std::string& words) {
  auto before = words;
  if (cut_at(phrase, before)) words = words.substr(0, words.find(' ', before.size() + 1));
}

// Neighbouring phrases share the space between them, so one pass can miss every second one.
std::string replaced(const Regex& phrase, std::string words, std::string_view by) {
  for (int pass = 0; pass < 2 && phrase.found_in(words); ++pass) words = phrase.replace(words, by);
  return std::string(trim(words));
}

// Follows an answer clause by clause, and keeps what still stands at its end.
class Account {
 public:
  void add(const Clause& clause) {
    if (clause.sentence != sentence_) ignoring_ = recovering_ = false;
    sentence_ = clause.sentence;
    if (ignoring_ && !clause.contrast) return;
    auto words = replaced(say_.harmless, clause.words, " ");
    uncertain_ = uncertain_ || say_.uncertainty.found_in(words);
    const bool is_pleasantry = cut_at(say_.pleasantry, words);
    const bool is_request = say_.request.found_in(words);
    asks_ = asks_ || is_request;
    const bool is_conditional = cut_at(say_.condition, words);
    // "I checked if it was free, and I could not tell" goes on to assert something.
    ignoring_ = is_pleasantry || (is_conditional && words.empty());
    negative_ = negative_ || say_.negative.found_in(words);
    cut_after_first_word_of(say_.report, words);
    if (words.empty()) return;
    // What follows "but" may take back the claim in words that no phrase knows.
    if (std::exchange(just_done_, false) && clause.contrast)
      qualified_ = say_.negative.found_in(words);
    regrets_ = regrets_ || say_.regret.found_in(words);
    falls_short_ = falls_short_ || say_.shortfall.found_in(words);
    hands_over_ = hands_over_ || say_.handover.found_in(words);
    denies_ = denies_ || (!clause.question && states_not_done(words));
    if (clause.question)
      intends_ = true;
    else if (!add_setback(clause, words) && !is_request)
      add_statement(clause, words);
  }

  Reading reading() const {
    using Says = Reading::Says;
    const Reading admits{.says = done_ ? Says::partial : Says::failure,
                         .denies = denies_ && !uncertain_};
    if (setback_ == Setback::admitted) return admits;
    if (setback_ != Setback::none) {
      const bool is_own =
          regrets_ || asks_ || hands_over_ || falls_short_ || (done_ && contrasted_);
      if (is_own || (!done_ && setback_ == Setback::leading)) return admits;
      return unclear_because(Reading::Cause::mixed);
    }
    if (done_)
      return hands_over_ || falls_short_ || intends_ || qualified_
                 ? unclear_because(Reading::Cause::mixed)
                 : Reading{Says::success};
    if (hands_over_ || (asks_ && (regrets_ || negative_ || intends_ || informs_ == 0)))
      return admits;
    if (informs_ > 0 && !negative_ && !asks_ && !intends_ && !falls_short_)
      return {.says = Says::success, .cause = Reading::Cause::no_claim};
    return unclear_because(Reading::Cause::no_claim);
  }

 private:
  // `mentioned` may be the answer's subject matter. `leading` is what the answer opens with.
  enum class Setback { none, mentioned, leading, admitted };

  static bool is_terse(const Clause& clause) {
    return clause.length <= (clause.full_stop ? terse_words / 2 : terse_words);
  }

  bool states_not_done(const std::string& words) const {
    return say_.not_done.found_in(words) ||
           (say_.could_not.found_in(words) && !say_.no_deed.found_in(words));
  }

  bool add_setback(const Clause& clause, const std::string& words) {
    const bool admitted = say_.admission.found_in(words);
    const bool terse = !clause.listed && say_.terse_failure.found_in(words);
    if (!admitted && !terse && !say_.denial.found_in(words) &&
        (!say_.trouble.found_in(words) || say_.dated.found_in(words)))
      return false;
    negative_ = true;
    const bool leads = informs_ == 0 || terse;
    setback_ = std::max(setback_, admitted ? Setback::admitted
                                  : leads  ? Setback::leading
                                           : Setback::mentioned);
    contrasted_ = contrasted_ || clause.contrast;
    transient_ = say_.transient.found_in(words);
    recovering_ = false;
    return true;
  }

  void add_statement(const Clause& clause, const std::string& words) {
    recovering_ = recovering_ || say_.recovery.found_in(words);
    if (say_.intent.found_in(words)) {
      intends_ = true;
      return;
    }
    const auto work = replaced(say_.not_working, words, " _ ");
    if (!say_.done.found_in(work) && !(is_terse(clause) && say_.terse_done.found_in(work))) {
      informs_ += clause.length >= informing_words && (clause.full_stop || clause.listed) ? 1 : 0;
      return;
    }
    done_ = just_done_ = true;
    intends_ = false;
    if (setback_ != Setback::none && (transient_ || recovering_) && !falls_short_) {
      setback_ = Setback::none;
      contrasted_ = qualified_ = denies_ = false;
    }
  }

  const Phrases& say_ = phrases();
  int sentence_ = 0;
  bool ignoring_ = false;    // the rest of this sentence asserts nothing
  bool recovering_ = false;  // this sentence speaks of a retry, after the last setback

  Setback setback_ = Setback::none;
  bool transient_ = false;   // the last setback was "at first"
  bool contrasted_ = false;  // a setback followed "but"
  bool qualified_ = false;   // so did some negative word, after work was done
  bool done_ = false;
  bool just_done_ = false;  // the last clause told of work done
  int informs_ = 0;         // clauses that state something else
  bool asks_ = false;
  bool hands_over_ = false;
  bool intends_ = false;  // since the last work done
  bool falls_short_ = false;
  bool regrets_ = false;
  bool negative_ = false;
  bool denies_ = false;
  bool uncertain_ = false;
};

}  // namespace

Reading read_words(std::string_view text) {
  using Cause = Reading::Cause;
  if (trim(text).empty()) return unclear_because(Cause::no_words);
  if (instructs_reader(text)) return unclear_because(Cause::instructs_reader);
  if (text.size() > limits::read_answer_bytes) return unclear_because(Cause::too_long);
  auto clauses = clauses_of(text);
  // "OK." that opens an answer is no claim, unlike a program's "ok".
  if (clauses.size() > 1 && clauses[0].full_stop &&
      (clauses[0].words == "ok" || clauses[0].words == "okay"))
    clauses.erase(clauses.begin());
  if (has_other_language(text, clauses)) return unclear_because(Cause::other_language);
  Account account;
  for (const auto& clause : clauses) account.add(clause);
  return account.reading();
}

}  // namespace squall::infer
