#pragma once

#include <string>
#include <vector>

#include "commons/entry.h"

// The text that a search looks through, and the parts of it that a result shows.
namespace squall::commons {

// A part of a run that a search can lead to.
struct Passage {
  std::string experiment;
  std::string finding;  // its id; empty for any other part of the experiment
  std::string text;
};

// The text that searches match against, in lower case.
std::string searched_text(const Entry& entry);

// The few passages that hold the most of the words, which are in lower case.
std::vector<Passage> best_passages(const judge::RunResult& run,
                                   const std::vector<std::string>& words);

}  // namespace squall::commons
