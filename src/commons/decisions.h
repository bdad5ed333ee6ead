#pragma once

#include <map>
#include <string>
#include <vector>

#include "commons/store.h"
#include "report/site.h"

namespace squall::commons {

// Tells what has become of acceptances. It reads each experiment's latest entries only once.
class Decisions {
 public:
  explicit Decisions(const ProjectReader& reader) : reader_(reader) {}

  // `entry` is an acceptance.
  report::Decision of(const Entry& entry);

 private:
  const ProjectReader& reader_;
  struct Past {
    StatusSummary summary;
    std::map<Number, Entry> entries;  // acceptances, withdrawals and notes
  };
  std::map<std::string, Past> experiments_;
};

}  // namespace squall::commons
