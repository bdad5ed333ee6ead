#include "history/file.h"

#include <fmt/core.h>

#include <array>

#include "base/encoding.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/limits.h"
#include "base/text.h"
#include "history/format.h"

namespace squall::history {

Writer::Writer(std::string path, const Header& header)
    : path_(std::move(path)), out_(path_, std::ios::binary) {
  check();
  out_ << to_line(header) << '\n';
  flush();
}

void Writer::write(const Event& event) {
  if (failure_) return;
  out_ << to_line(event) << '\n';
  check();
}

void Writer::flush() {
  out_.flush();
  check();
}

void Writer::check() {
  if (!out_ && !failure_)
    failure_ = fmt::format("cannot write the history {}: {}", printable(path_), system_reason());
}

Reader::Reader(std::string path)
    : path_(std::move(path)), in_(path_ == "-" ? "/dev/stdin" : path_, std::ios::binary) {
  if (!in_) throw UsageError("cannot read {}: {}", printable(path_), system_reason());
  if (!read_line()) fail("it holds nothing");
  try {
    header_ = header_from(first_utf8_line(line_));
  } catch (const UsageError& error) {
    fail(error.what());
  }
  if (header_.version < format_version) migration_.emplace(header_);
}

std::optional<Event> Reader::next() {
  while (read_line()) {
    if (trim(line_).empty()) continue;
    try {
      return event_from(line_, migration_ ? &*migration_ : nullptr);
    } catch (const UsageError& error) {
      if (!in_.eof()) fail(error.what());
    }
  }
  return std::nullopt;
}

bool Reader::read_line() {
  line_.clear();
  ++number_;
  std::array<char, 4096> piece;
  while (true) {
    in_.getline(piece.data(), piece.size());
    const auto taken = static_cast<std::size_t>(in_.gcount());
    line_.append(piece.data(), in_.good() ? taken - 1 : taken);
    if (in_.good()) return true;
    if (in_.eof() || in_.bad()) return !line_.empty();
    if (line_.size() > limits::history_line_bytes)
      fail(fmt::format("a line is longer than {} MiB", limits::history_line_bytes / limits::mib));
    in_.clear();
  }
}

void Reader::fail(std::string_view why) const {
  throw UsageError("{}:{}: cannot be read as a history: {}", printable(path_), number_, why);
}

}  // namespace squall::history
