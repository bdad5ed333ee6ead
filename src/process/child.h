#pragma once

#include <sys/types.h>

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/fd.h"
#include "base/time.h"
#include "process/call_filter.h"

namespace squall::process {

struct Spec {
  std::vector<std::string> arguments;
  std::vector<std::pair<std::string, std::string>> env;  // added to squall's own; the last wins
  std::string folder;
  std::string input;
  bool separate_errors = false;  // else standard error shares the pipe of standard output
  // Unless it is empty, the program runs under the filter, whose listener `take_listener` gets.
  CallFilter filter;
  std::function<void(Fd)> take_listener;
  std::array<int, 2> namespaces{-1, -1};  // that it joins, in this order
};

struct Status {
  int code = 0;
  int signal = 0;
  std::string not_started;  // why the program could not be run at all

  bool ok() const { return code == 0 && signal == 0; }
  std::string text() const;
};

// Runs a program in its own process group, under a keeper process. However squall ends, the keeper
// then kills the program and all of its descendants.
class Child {
 public:
  // Throws RunError where the system has no room for another process.
  explicit Child(const Spec& spec);
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  // Non-blocking descriptors. `errors` is -1 unless Spec::separate_errors is set.
  int output() const { return output_.get(); }
  int errors() const { return errors_.get(); }
  // Readable once the program has exited.
  int exit_descriptor() const { return keeper_socket_.get(); }
  const std::optional<Status>& status();
  // The program and all that it starts descend from this process.
  pid_t keeper() const { return keeper_; }

  // Sends SIGTERM, and after `grace`, SIGKILL. It returns at once; the destructor waits.
  void stop(Duration grace);

 private:
  pid_t keeper_ = -1;
  Fd keeper_socket_;
  Fd output_;
  Fd errors_;
  std::string program_;
  std::optional<Status> status_;
};

}  // namespace squall::process
