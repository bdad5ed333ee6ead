#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "ledger/outcome.h"
#include "plan/plan.h"

namespace squall::ledger {

// Tells committed experiments from drafts, by asking git about the experiment file.
class Checkout {
 public:
  // The plan must outlive it.
  explicit Checkout(const plan::Plan& plan);

  // The experiment file, from the plan's folder; empty if it is no regular file.
  const std::string& file() const { return file_; }

  // Whether HEAD has the experiment as it is written now. If git cannot read the checkout, the
  // answer is yes. Outside a checkout, it is yes if the caller supplied a `commit`, as `squall arm`
  // does.
  bool has_committed(const plan::Experiment& experiment, const std::string& commit);

  // Updates `committed` in the unfixed failures of changed or removed experiments. A draft may have
  // been committed since it ran, and commits of another file or branch do not count here.
  void review(std::vector<Outcome>& outcomes);

 private:
  using Versions = std::set<std::pair<std::string, std::string>>;  // names and fingerprints

  bool is_committed_here(const Outcome& failure);
  bool is_of_another_file(const Outcome& failure) const;
  const Versions& history_of(const std::string& file);

  const plan::Plan& plan_;
  std::string file_;
  std::optional<Versions> head_;
  std::map<std::string, Versions> histories_;  // by file
};

}  // namespace squall::ledger
