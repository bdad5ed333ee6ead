#include "runner/overlapping_copies.h"

#include "base/limits.h"

namespace squall::runner {

void OverlappingCopies::Copy::report(std::size_t size, std::function<void()> tell) {
  if (stood_in) return tell();
  // An answer comes last, so the oldest output goes first.
  for (; bytes > limits::answer_bytes; waiting.pop_front()) bytes -= waiting.front().first;
  waiting.emplace_back(size, std::move(tell));
  bytes += size;
}

OverlappingCopies::Copy* OverlappingCopies::begin(const std::string& id) {
  if (tracker_.overlap_of(id) != tasks::Overlap::begins) return nullptr;
  const auto [copy, is_new] = copies_.try_emplace(id);
  return is_new ? &copy->second : nullptr;
}

bool OverlappingCopies::stands_in_for(const std::string& id) {
  const auto copy = copies_.find(id);
  if (copy == copies_.end() || tracker_.overlap_of(id) != tasks::Overlap::due ||
      std::exchange(copy->second.stood_in, true))
    return false;
  for (const auto& [size, tell] : std::exchange(copy->second.waiting, {})) tell();
  return true;
}

void OverlappingCopies::run(const std::string& id, const process::Spec& spec) {
  auto* copy = begin(id);
  if (copy == nullptr) return;
  copy->process = std::make_unique<RunningProcess>(
      loop_, spec,
      [this, copy, id](bool errors, std::string_view lines) {
        copy->report(lines.size(), [this, id, errors, text = std::string(lines)] {
          tracker_.output(id, errors ? infer::OutputStream::err : infer::OutputStream::out, text);
        });
      },
      [this, copy, id](const process::Status& status) {
        copy->report(0, [this, id, status] {
          tracker_.exited(id, {.code = status.code, .signal = status.signal});
        });
      });
}

std::vector<pid_t> OverlappingCopies::keepers() const {
  std::vector<pid_t> pids;
  for (const auto& [id, copy] : copies_)
    if (copy.process) pids.push_back(copy.process->keeper());
  return pids;
}

void OverlappingCopies::post(const std::string& id,
                             const std::shared_ptr<const net::Destination>& service,
                             const net::HttpRequest& request) {
  auto* copy = begin(id);
  if (copy == nullptr) return;
  copy->request = std::make_unique<net::HttpClient>(
      loop_, service, request, limits::answer_bytes,
      [this, copy, id](const net::HttpResponse& response) {
        copy->report(
            0, [this, id, response] { tracker_.replied(id, response.status, response.body); });
      });
}

}  // namespace squall::runner
