#pragma once

#include <fstream>
#include <optional>
#include <string>

#include "history/log.h"
#include "history/setup.h"
#include "judge/result.h"
#include "plan/plan.h"

namespace squall::explore {

// The history of the experiments that an exploration reports. Its first line names them all, so
// their events wait in a temporary file until the end.
class Journal {
 public:
  Journal(const plan::Plan& plan, history::Header header);

  // Numbers and times the events to follow the last experiment's, and judges them.
  judge::ExperimentResult keep(const history::Setup& setup, history::Events events);
  // Returns why the history could not be written, if it could not.
  std::optional<std::string> close();

 private:
  const plan::Plan& plan_;
  history::Header header_;
  std::fstream waiting_;
  std::optional<std::string> failure_;
  std::uint64_t seq_ = 0;
  Duration time_{};
};

}  // namespace squall::explore
