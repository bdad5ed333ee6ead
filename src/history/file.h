#pragma once

#include <fstream>
#include <optional>
#include <string>

#include "history/event.h"
#include "history/migration.h"
#include "history/setup.h"

namespace squall::history {

// A failed write does not stop the run: the verdict matters more than its record.
class Writer {
 public:
  Writer(std::string path, const Header& header);
  // One that could not be made.
  explicit Writer(std::string failure) : failure_(std::move(failure)) {}
  void write(const Event& event);
  void flush();
  // Why the file is incomplete, if it is.
  const std::optional<std::string>& failure() const { return failure_; }

 private:
  void check();

  std::string path_;
  std::ofstream out_;
  std::optional<std::string> failure_;
};

// Throws UsageError, with the line number, for a file that is not a history. A last line that was
// cut off is left out; the judge sees the missing closing events as a gap.
class Reader {
 public:
  explicit Reader(std::string path);
  const Header& header() const { return header_; }
  std::optional<Event> next();

 private:
  bool read_line();
  [[noreturn]] void fail(std::string_view why) const;

  std::string path_;
  std::ifstream in_;
  std::string line_;
  std::size_t number_ = 0;
  Header header_;
  std::optional<Migration> migration_;
};

}  // namespace squall::history
