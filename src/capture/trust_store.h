#pragma once

#include <string>

#include "capture/agent_environment.h"

namespace squall::capture {

// Files that hold the roots which the agent already trusted, plus squall's. They are deleted with
// this object.
class TrustStore {
 public:
  // Throws RunError.
  TrustStore(const std::string& root, const AgentEnvironment& environment);
  ~TrustStore();
  TrustStore(const TrustStore&) = delete;
  TrustStore& operator=(const TrustStore&) = delete;

  plan::Pairs variables() const;
  std::string bundle() const { return folder_ + "/bundle.pem"; }

 private:
  std::string extra() const { return folder_ + "/extra.pem"; }
  void remove() const;

  std::string folder_;
};

}  // namespace squall::capture
