#pragma once

#include <optional>
#include <string>
#include <vector>

#include "judge/judgement.h"

// Which failures are one and the same.
namespace squall::explore {

// What is wrong with the agent, as keys to compare, the chief one first: "retry-unbounded
// calendar". A finding that names a mechanism outranks one that names an outcome, and what merely
// follows from a failure counts only where there is nothing else.
std::vector<std::string> causes_of(const judge::Judgement& judgement);

// The failures that have been reported.
class Causes {
 public:
  void add(std::vector<std::string> causes, std::string experiment);
  // The experiment with the same chief cause, if the other causes have all been reported too.
  std::optional<std::string> reported_as(const std::vector<std::string>& causes) const;

 private:
  struct Reported {
    std::vector<std::string> causes;
    std::string experiment;
  };
  std::vector<Reported> reported_;
};

}  // namespace squall::explore
