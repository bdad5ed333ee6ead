#include "tasks/tracker.h"

namespace squall::tasks {

void Tracker::output(const std::string& id, infer::OutputStream stream, std::string_view lines) {
  const auto held = lock();
  if (!recorder_.retired()) output_.read(tasks_.find(id), stream, lines);
}

std::optional<std::string> Tracker::rewritten(std::uint64_t id, std::string_view body) {
  const auto held = lock();
  auto* call = calls_.find(id);
  return call == nullptr || !injector_.active() ? std::nullopt : replies_.rewritten(*call, body);
}

std::optional<std::string> Tracker::corrupt_entry(std::uint64_t id) {
  const auto held = lock();
  auto* call = calls_.find(id);
  return call == nullptr ? std::nullopt : std::exchange(call->corrupt_entry, {});
}

void Tracker::fired(std::uint64_t id, plan::FaultKind kind) {
  const auto held = lock();
  if (auto* call = calls_.find(id)) replies_.fired(*call, kind);
}

void Tracker::left_unfinished(std::uint64_t id, const protocols::ModelAnswer& turn) {
  const auto held = lock();
  if (const auto* call = calls_.find(id)) replies_.left_unfinished(*call, turn);
}

void Tracker::read_by_model(const std::string& id, const history::Reading& reading) {
  const auto held = lock();
  auto* task = tasks_.find_open(id);
  if (task != nullptr) task->output.awaits_reading = false;
  // On the gateway a closed task has been judged, and its id may be another's by now.
  if (task != nullptr || setup_.owns_agent) recorder_.note(id, reading);
}

}  // namespace squall::tasks
