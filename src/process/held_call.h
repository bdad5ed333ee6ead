#pragma once

#include <linux/seccomp.h>
#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/fd.h"

namespace squall::process {

// A system call that a filter of call_filter.h has held up. Unless it is given another answer, the
// kernel carries it out once this is destroyed.
class HeldCall {
 public:
  // Takes the next call, if one is waiting.
  explicit HeldCall(int listener);
  ~HeldCall() { let_through(); }
  HeldCall(const HeldCall&) = delete;
  HeldCall& operator=(const HeldCall&) = delete;

  explicit operator bool() const { return !answered_; }
  long number() const { return call_.data.nr; }
  pid_t thread() const { return static_cast<pid_t>(call_.pid); }
  std::uint64_t argument(int index) const { return call_.data.args[index]; }
  int int_argument(int index) const { return static_cast<int>(argument(index)); }
  // "/proc/THREAD/NAME"
  std::string proc_path(std::string_view name) const;
  // If it is not, its thread's id may by now be another's.
  bool is_waiting() const;

  // The caller's memory. A process may hide it.
  bool shows_memory() const { return memory() >= 0; }
  bool read(std::uint64_t from, void* to, std::size_t size) const;
  bool write(std::uint64_t to, const void* from, std::size_t size) const;
  // Up to a NUL, and at most that long.
  std::optional<std::string> text_at(std::uint64_t address, std::size_t most_bytes) const;

  void let_through();
  // The call returns 0, or fails with that errno.
  void answer(int error);
  // The call returns a copy of the descriptor. False if the caller has no room for one.
  bool answer_with(int fd, bool close_on_exec);

 private:
  int memory() const;
  void respond(int error, std::uint32_t flags);

  int listener_;
  seccomp_notif call_{};
  bool answered_ = true;
  mutable Fd memory_;
};

}  // namespace squall::process
