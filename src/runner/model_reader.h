#pragma once

#include <atomic>
#include <future>
#include <list>

#include "tasks/tracker.h"

namespace squall::runner {

// Sends the answers that the built-in reader left unclear to the model of `task.reader`, each on a
// thread of its own, and records what the model says. Destroying it abandons those under way.
class ModelReader {
 public:
  ModelReader(const plan::Task& task, tasks::Tracker& tracker) : task_(task), tracker_(tracker) {}
  ModelReader(const ModelReader&) = delete;
  ModelReader& operator=(const ModelReader&) = delete;
  ~ModelReader() { abandoned_ = true; }

  // Never blocks. Returns whether every answer so far has been read.
  bool advance();

 private:
  struct Question {
    std::string task;
    std::optional<int> turn;
    std::future<history::Reading> reading;
  };
  void record(const std::string& task, std::optional<int> turn, history::Reading reading);

  const plan::Task& task_;
  tasks::Tracker& tracker_;
  std::atomic<bool> abandoned_ = false;
  std::list<Question> questions_;  // last, as its threads use the rest
};

}  // namespace squall::runner
