#pragma once

#include <sys/types.h>

#include <string>

#include "base/fd.h"

namespace squall::process {

// A private temporary folder. Another process removes it, so it goes even if squall is killed.
class ScratchFolder {
 public:
  // Throws RunError.
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  const std::string& path() const { return path_; }
  // Where such folders are made.
  static std::string parent();

 private:
  std::string path_;
  Fd in_use_;  // the remover waits for this to close
  pid_t remover_ = -1;
};

}  // namespace squall::process
