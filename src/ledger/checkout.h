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

  // Whether HEAD has the experiment as it is written now. Where git cannot read the checkout, it
  // is taken to. Outside any, so is one that was armed from a checkout, which gave its `commit`.
  bool has_committed(const plan::Experiment& experiment, const std::string& commit);

  // Brings `committed` up to date in the failures that an edit may have left behind. A draft may
  // have been committed since, and what another file or branch committed does not count here.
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
