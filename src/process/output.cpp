#include "process/output.h"

#include <fmt/core.h>
#include <sys/inotify.h>

#include <map>
#include <tuple>

#include "base/limits.h"

namespace squall::process {
namespace {

// Finds the order of writes to a child's two pipes, which inotify reports. The order matters: "gave
// up" and then "booked" is a success, and the reverse is not. One instance serves the whole
// program, as closing an inotify descriptor takes the kernel about 20 ms.
class WriteOrder {
 public:
  int watch(int fd) {
    const int id = inotify_add_watch(fd_, fmt::format("/proc/self/fd/{}", fd).c_str(), IN_MODIFY);
    if (id >= 0) spans_[id] = {};
    return id;
  }

  void forget(int id) {
    if (spans_.erase(id) > 0) inotify_rm_watch(fd_, id);
  }

  // Sequence numbers of a pipe's first and last write since the previous take(); zeros if unknown.
  struct Span {
    std::uint64_t first = 0;
    std::uint64_t last = 0;
  };
  std::pair<Span, Span> take(int out, int err) {
    alignas(inotify_event) std::array<char, 4096> events;
    for (ssize_t size = 0; (size = ::read(fd_, events.data(), events.size())) > 0;) {
      for (std::size_t at = 0; at < static_cast<std::size_t>(size); at += sizeof(inotify_event)) {
        const auto span = spans_.find(reinterpret_cast<const inotify_event*>(&events[at])->wd);
        if (span == spans_.end()) continue;
        span->second.last = ++count_;
        if (span->second.first == 0) span->second.first = count_;
      }
    }
    return {std::exchange(spans_[out], {}), std::exchange(spans_[err], {})};
  }

 private:
  int fd_ = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
  std::uint64_t count_ = 0;
  std::map<int, Span> spans_;
};

WriteOrder& write_order() {
  static WriteOrder order;
  return order;
}

}  // namespace

OutputReader::OutputReader(const Child& child, Sink sink)
    : pipes_{{{.fd = child.output()}, {.fd = child.errors()}}}, sink_(std::move(sink)) {
  if (child.errors() >= 0)
    for (auto& pipe : pipes_) pipe.watch = write_order().watch(pipe.fd);
}

OutputReader::~OutputReader() {
  for (const auto& pipe : pipes_)
    if (pipe.watch >= 0) write_order().forget(pipe.watch);
}

std::string OutputReader::lines_from(Pipe& pipe) {
  if (pipe.fd < 0) return {};
  std::array<char, limits::output_line_bytes> bytes;
  const auto size = ::read(pipe.fd, bytes.data(), bytes.size());
  if (size == 0) pipe.fd = -1;
  if (size > 0) pipe.partial.append(bytes.data(), static_cast<std::size_t>(size));
  auto end = pipe.partial.rfind('\n') + 1;
  if (size == 0 || pipe.partial.size() - end >= limits::output_line_bytes)
    end = pipe.partial.size();
  auto rest = pipe.partial.substr(end);
  pipe.partial.resize(end);
  return std::exchange(pipe.partial, std::move(rest));
}

void OutputReader::read() {
  const std::array<std::string, 2> texts{lines_from(pipes_[0]), lines_from(pipes_[1])};
  const auto give = [&](bool errors, std::string_view lines) {
    if (!lines.empty()) sink_(errors, lines);
  };
  if (pipes_[0].watch < 0 || pipes_[1].watch < 0) {
    give(true, texts[1]);
    give(false, texts[0]);
    return;
  }
  const auto [out, err] = write_order().take(pipes_[0].watch, pipes_[1].watch);
  // A write is reported a moment after it can be read, so one with no report yet is the latest.
  const bool errors_last = out.last != 0 && (err.last == 0 || err.last > out.last);
  const auto& [last, other] = errors_last ? std::tie(err, out) : std::tie(out, err);
  std::string_view lines = texts[errors_last ? 1 : 0];
  if (last.first != 0 && last.first < other.first) {
    // The streams alternated. The first line of this one came before the other's, the rest after.
    const auto first = lines.substr(0, lines.find('\n') + 1);
    if (first.size() < lines.size()) {
      give(errors_last, first);
      lines.remove_prefix(first.size());
    }
  }
  give(!errors_last, texts[errors_last ? 0 : 1]);
  give(errors_last, lines);
}

void OutputReader::finish() {
  read();
  for (const bool errors : {true, false})
    if (auto& partial = pipes_[errors ? 1 : 0].partial; !partial.empty())
      sink_(errors, std::exchange(partial, {}));
}

}  // namespace squall::process
