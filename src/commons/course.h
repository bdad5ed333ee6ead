#pragma once

#include <string>
#include <vector>

#include "commons/entry.h"
#include "ledger/status.h"

namespace squall::commons {

// As much of one experiment's past as its standing depends on. It has a bounded size, which is
// what keeps the index as quick for a long record as for a short one.
struct Course {
  struct InForce {
    std::string key;
    ledger::Acceptance acceptance;
  };
  std::string name;
  std::vector<ledger::Outcome> outcomes;  // oldest first
  std::vector<InForce> acceptances;

  // A pass is settled again here, since a fresh checkout cannot know that it fixed something.
  void add(ledger::Outcome outcome);
  void accept(const Entry& entry);
  void withdraw(const std::string& key);
  bool holds(const std::string& key) const;
  // For the experiment as its last run had it.
  ledger::Standing standing(ledger::Date today) const;
};

std::string course_text(const Course& course);
Course course_from(std::string_view text);

}  // namespace squall::commons
