#pragma once

#include <map>

#include "explore/causes.h"
#include "explore/explore.h"
#include "explore/journal.h"
#include "explore/worker_pool.h"

namespace squall::explore {

// What an exploration has to report. Each method returns the name of the experiment that reports
// the case.
class Results {
 public:
  Results(const plan::Plan& plan, const history::Header& header, const Observer& observer);

  // Passes are all kept; of inconclusive cases, the first with each advice.
  std::string add_unfailed(CaseRun tried);
  std::string add_failure(CaseRun tried, std::vector<std::string> notes);
  // A failure that no rerun has confirmed is reported as inconclusive.
  std::string add_unconfirmed(CaseRun tried, int reruns);
  // A control that failed, or that gives `doubt`. Only the first is kept.
  void add_control(CaseRun tried, std::optional<history::Gap> doubt = {});
  // The experiment that reports this failure's cause, if one does.
  std::optional<std::string> add_if_known(const CaseRun& tried);

  std::size_t failures() const { return outcome_.failures.size(); }
  Outcome close(judge::Exploration exploration);

 private:
  judge::ExperimentResult& keep(CaseRun tried);

  const Observer& observer_;
  Journal journal_;
  Outcome outcome_;
  Causes causes_;
  std::map<std::string, std::string> doubts_;              // the first case, by advice or by cause
  std::map<std::string, std::vector<std::string>> alike_;  // by experiment
  bool has_control_ = false;
};

}  // namespace squall::explore
