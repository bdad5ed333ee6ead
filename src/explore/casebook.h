#pragma once

#include <map>

#include "explore/causes.h"
#include "explore/crew.h"
#include "explore/explore.h"
#include "explore/journal.h"

namespace squall::explore {

// What an exploration has to report. Each method returns the name of the experiment that does.
class Casebook {
 public:
  Casebook(const plan::Plan& plan, const history::Header& header, const Observer& observer);

  // Passes are all kept; of inconclusive cases, the first with each advice.
  std::string add_unfailed(Tried tried);
  std::string add_failure(Tried tried, std::vector<std::string> notes);
  // A failure that no rerun has borne out accuses nobody, so it is inconclusive.
  std::string add_unconfirmed(Tried tried, int reruns);
  // A control that failed, or that gives `doubt`. Only the first is kept.
  void add_control(Tried tried, std::optional<history::Gap> doubt = {});
  // The experiment that reports this failure's cause, if one does.
  std::optional<std::string> add_if_known(const Tried& tried);

  std::size_t failures() const { return outcome_.failures.size(); }
  Outcome close(judge::Exploration exploration);

 private:
  judge::ExperimentResult& keep(Tried tried);

  const Observer& observer_;
  Journal journal_;
  Outcome outcome_;
  Causes causes_;
  std::map<std::string, std::string> doubts_;              // the first case, by advice or by cause
  std::map<std::string, std::vector<std::string>> alike_;  // by experiment
  bool has_control_ = false;
};

}  // namespace squall::explore
