#include "tasks/recorder.h"

namespace squall::tasks {

void Recorder::record(Task& task, history::Body body) {
  if (task.closed || retired_) return;
  if (auto& signal = task.output.unrecorded_signal)
    setup_.log.add(task.id, *std::exchange(signal, {}));
  setup_.log.add(task.id, std::move(body));
  ++count_;
}

void Recorder::signal(Task& task, history::Signal signal) {
  using Kind = history::Signal::Kind;
  const bool claims = signal.kind == Kind::success || signal.kind == Kind::failure;
  if (claims) {
    task.claim = signal.kind;
    task.last_activity = setup_.now();
  }
  // Only the last claim counts, so of a flood the latest is enough.
  if (signal.kind != Kind::trouble && ++task.output.signals > limits::kept_signals) {
    signal.text = "(one of many)";
    if (claims) task.output.unrecorded_signal = std::move(signal);
    return;
  }
  signal.text = setup_.redactor.evidence(signal.text);
  record(task, std::move(signal));
}

void Recorder::note(const std::string& id, history::Body body) const {
  if (retired_) return;
  if (auto* gap = std::get_if<history::Gap>(&body))
    gap->reason = setup_.redactor.redact(gap->reason);
  setup_.log.add(id, std::move(body));
}

}  // namespace squall::tasks
