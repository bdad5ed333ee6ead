#pragma once

#include <vector>

#include "history/setup.h"

namespace boost::json {
class object;
}

namespace squall::history {

// Rewrites the events of a format-1 history, in order, as the current format has them.
// Format 1 said some things only in English. No other code may look for those phrases.
class Migration {
 public:
  explicit Migration(const Header& header) : experiments_(header.experiments) {}
  void upgrade(boost::json::object& event);

 private:
  std::vector<Setup> experiments_;
  std::vector<FaultSetup> faults_;  // of the experiment that the events have reached
};

}  // namespace squall::history
