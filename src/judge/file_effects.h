#pragma once

#include <map>
#include <string>
#include <vector>

#include "judge/trial.h"

// Sets the changes that a task made to its workspace against those of the controls.
namespace squall::judge {

struct FileEffect {
  enum class Outcome {
    done,
    not_done,
    repeated,      // the whole of the usual change, `times` times
    half_written,  // part of the usual change and nothing else, or a file that is cut off
    unclear,       // another change than the usual one
  };
  std::string path;
  Outcome outcome = Outcome::done;
  int times = 1;
  bool destroyed = false;  // half written, so that it cannot be used or has lost what it held
};

class LearnedFiles {
 public:
  LearnedFiles() = default;
  explicit LearnedFiles(const std::vector<const TaskHistory*>& controls);

  // One for each file that every control changed. `given_again`: the task was delivered or started
  // a second time.
  std::vector<FileEffect> compare(const TaskHistory& task, bool given_again) const;
  // Of the files that every control changed.
  std::vector<std::string> paths() const;

 private:
  struct Usual {
    history::FileChange change;  // of the first control
    bool steady = true;          // every control made just that change
    bool steady_form = true;
    bool repeats_itself = false;  // in some control, each line that it gained is there twice
    int most_lines = 0;
  };
  static FileEffect compare(const Usual& usual, const history::FileChange& change,
                            bool given_again);

  std::map<std::string, Usual> files_;  // by route
  std::size_t controls_ = 0;
};

}  // namespace squall::judge
