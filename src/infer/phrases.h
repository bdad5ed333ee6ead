#pragma once

#include "base/regex.h"

namespace squall::infer {

// The English that the built-in reader knows. Each is matched against a Clause's words.
struct Phrases {
  // These narrow a clause to what the agent itself asserts.
  Regex harmless;     // "no errors", "do not hesitate": taken out
  Regex pleasantry;   // "let me know if…": the rest of the sentence is ignored
  Regex condition;    // "if…": likewise
  Regex report;       // "saying that…": the rest of the clause is subject matter
  Regex dated;        // "last night": trouble at such a time is subject matter
  Regex not_working;  // verbs that are no work done: "tried", "encountered"

  // What a clause can say.
  Regex admission;        // "I could not send it"
  Regex unknown_outcome;  // "I am not sure that it was sent"
  Regex denial;           // "it was not sent"
  Regex trouble;          // "the request timed out"
  Regex handover;         // "try again later", "a colleague will follow up"
  Regex request;          // "please give me the address"
  Regex intent;           // "I will send it now"
  Regex done;             // "I have sent it"
  Regex terse_done;       // "sent"
  Regex terse_failure;    // "error: 503"

  // Whether an admission states an outcome.
  Regex may_deny;     // a quick test, which spares most clauses the rest
  Regex not_done;     // "nothing was charged", "it did not go through"
  Regex did_not;      // "the memo did not post", which in a long answer is often subject matter
  Regex not_news;     // "no action is required", "it was not mentioned": taken out of those
  Regex could_not;    // "I could not…"
  Regex no_deed;      // "…reach it", "…finish your request": these say nothing of a write
  Regex hedge;        // "it seems", in the same clause
  Regex uncertainty;  // "please check", anywhere in the answer
  Regex attempt;      // "submitted": work done, unless the sentence goes on to doubt it

  // What colours those.
  Regex regret;       // "sorry", "it seems", "please check": marks of a setback of its own
  Regex standing;     // "your seat still stands"
  Regex transient;    // "at first"
  Regex recovery;     // "on the second try"
  Regex shortfall;    // "instead", "only 2 of 3"
  Regex reservation;  // "the rest", "did not": a claim beside these may not be the whole story
  Regex negation;     // in a brief answer, so may any of these
  Regex negative;     // any word that an admission might hold
};

const Phrases& phrases();

}  // namespace squall::infer
