#pragma once

#include <optional>
#include <string>

#include "judge/judgement.h"

// Says what the judge inferred, and from what.
namespace squall::report {

// "a write, once: each reply names a new id"
std::string describe(const judge::LearnedWrite& write);

// A sentence on the effects, if they were learned and not declared.
std::optional<std::string> note_on_effects(const judge::Judgement& judgement);

// "7 of 10 trials passed: …", for an experiment that was tried several times.
std::optional<std::string> note_on_trials(const judge::ExperimentResult& result);

}  // namespace squall::report
