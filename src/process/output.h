#pragma once

#include <array>
#include <functional>
#include <string>
#include <string_view>

#include "process/child.h"

namespace squall::process {

// Reads a child's output as whole lines, in the order in which it wrote them, in bounded memory.
class OutputReader {
 public:
  // Gets one or more lines; `errors` tells which stream they are from.
  using Sink = std::function<void(bool errors, std::string_view lines)>;

  OutputReader(const Child& child, Sink sink);
  ~OutputReader();
  OutputReader(const OutputReader&) = delete;
  OutputReader& operator=(const OutputReader&) = delete;

  // Passes on the complete lines that the pipes hold now.
  void read();
  // Like read(), and also passes on a last line that has no newline.
  void finish();
  bool ended(bool errors) const { return pipes_[errors ? 1 : 0].fd < 0; }

 private:
  struct Pipe {
    int fd = -1;
    int watch = -1;
    std::string partial;
  };
  static std::string lines_from(Pipe& pipe);

  std::array<Pipe, 2> pipes_;
  Sink sink_;
};

}  // namespace squall::process
