#pragma once

#include <span>
#include <string>
#include <vector>

#include "process/held_call.h"

// The system calls that change a file by its name.
namespace squall::process {

// Each number but the first is the index of an argument, or -1 if there is none.
struct FileCall {
  struct Name {
    int folder = -1;
    int path = -1;
  };
  long number = 0;
  Name name;
  Name other;      // of a rename
  int flags = -1;  // of a call that opens the file; its permissions follow
};
std::span<const FileCall> file_calls();

// Null for any other system call.
const FileCall* file_call_of(const HeldCall& call);

// The files that the call would change, as the caller sees them: absolute, with links followed.
std::vector<std::string> paths_changed_by(const HeldCall& call);

// Answers a call that opens that file as a full disk would: the file is made or emptied as asked,
// and every write fails.
void open_on_full_disk(HeldCall& call, const std::string& path);

}  // namespace squall::process
