#pragma once

#include <map>
#include <optional>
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
  // The other experiment files in that folder, which share its ledger.
  const std::vector<std::string>& other_files();

  // Whether HEAD has the experiment as it is written now. If git cannot read the checkout, the
  // answer is yes. Outside a checkout, it is yes if the caller supplied a `commit`, as `squall arm`
  // does.
  bool has_committed(const plan::Experiment& experiment, const std::string& commit);

  // Drops the runs of other files, and updates `committed` in the unfixed failures of changed or
  // removed experiments. A draft may have been committed since it ran, and commits of another
  // branch do not count here.
  void review(std::vector<Outcome>& outcomes);

 private:
  using Versions = std::set<std::pair<std::string, std::string>>;  // names and fingerprints

  bool is_committed_here(const Outcome& failure);
  bool is_another_file(const std::string& file) const;
  bool is_renamed_to_another(const Outcome& run);
  bool is_in_another_file(const Outcome& failure);
  bool was_committed_as_another(const Outcome& failure);
  const Versions& history_of(const std::string& file);

  const plan::Plan& plan_;
  std::string file_;
  std::optional<std::vector<std::string>> other_files_;
  std::optional<Versions> head_;
  std::map<std::string, Versions> histories_;  // by file
};

}  // namespace squall::ledger
