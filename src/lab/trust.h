#pragma once

#include <string>

#include "lab/surroundings.h"

namespace squall::lab {

// Files that hold the roots which the agent trusted before, and one more. They go with this object.
class Trust {
 public:
  // Throws RunError.
  Trust(const std::string& root, const Surroundings& surroundings);
  ~Trust();
  Trust(const Trust&) = delete;
  Trust& operator=(const Trust&) = delete;

  plan::Pairs variables() const;
  std::string bundle() const { return folder_ + "/bundle.pem"; }

 private:
  std::string extra() const { return folder_ + "/extra.pem"; }
  void remove() const;

  std::string folder_;
};

}  // namespace squall::lab
