#pragma once

#include <string>

#include "judge/judgement.h"

// Puts the judge's typed reasons into words.
namespace squall::report {

struct Wording {
  std::string reason;  // a clause: no capital, no full stop
  std::string advice;
};
Wording wording(const history::Setup& setup, const judge::Reason& reason);

// The result with its reasons, advice and notes written out, ready to print or store.
judge::ExperimentResult in_words(judge::Judgement judgement);
judge::RunResult in_words(judge::JudgedRun judged);

}  // namespace squall::report
