#pragma once

#include <vector>

#include "report/site.h"

namespace squall::report {

// An experiment in one run.
struct Entry {
  const judge::RunResult* run = nullptr;
  const judge::ExperimentResult* result = nullptr;
  const judge::RunResult* fixed_by = nullptr;

  judge::RunLink link() const { return {run->run, run->commit}; }
};

// One experiment over time. It points into the content that it was made from.
struct Subject {
  std::string name;
  std::string question;
  const ledger::ExperimentStatus* standing = nullptr;  // null once it has left the experiment file
  std::vector<Entry> entries;                          // oldest first
  std::vector<const Decision*> decisions;
  Changes changes;
  std::string file;

  std::optional<judge::Status> status() const;
  // The run that today's status rests on; null if there is none.
  const Entry* deciding() const;
};

// Worst first, and last those that have left the file.
std::vector<Subject> subjects_of(const SiteContent& content);

}  // namespace squall::report
