#include "gateway/recorder.h"

#include <malloc.h>

#include <algorithm>

#include "gateway/log.h"
#include "report/reasons.h"
#include "runner/runs.h"

namespace squall::gateway {

void Recorder::begin(const std::shared_ptr<const plan::Plan>& plan, const history::Header& header) {
  thread_.post([this, plan, header] {
    auto& recording =
        recordings_
            .emplace(header.run, Recording{plan, header, runner::open_history(*plan, header)})
            .first->second;
    recording.judge =
        std::make_unique<judge::Judge>(recording.header.experiments.front(), recording.events);
    recording.result = judge::run_result(header, runner::history_path(*plan, header.run));
    recording.look = std::make_unique<net::Timer>(
        thread_.loop(), [this, &recording] { look_for_failure(recording); });
  });
}

void Recorder::append(const std::string& run, history::Events events) {
  if (events.empty()) return;
  thread_.post([this, run, batch = std::make_shared<history::Events>(std::move(events))] {
    auto& recording = recordings_.at(run);
    for (auto& event : *batch) {
      recording.writer.write(event);
      recording.events.push_back(std::move(event));
    }
    recording.writer.flush();
    recording.plan_look();
  });
}

void Recorder::saw_bad_task(const std::string& run) {
  thread_.post([this, run] {
    auto& recording = recordings_.at(run);
    recording.has_bad_task = true;
    recording.plan_look();
  });
}

// The run is one trial, which each look judges anew. So looks get a hundredth of this thread's
// time, or a tenth while a bad task has yet to be stored.
void Recorder::Recording::plan_look() const {
  look->at(std::max(last_look + (has_bad_task && !so_far ? 10 : 100) * look_took, ledger_retry));
}

void Recorder::look_for_failure(Recording& recording) {
  const auto began = monotonic_now();
  try {
    auto experiment = report::in_words(recording.judge->judgement());
    recording.last_look = began;
    recording.look_took = monotonic_now() - began;
    if (experiment.status != judge::Status::open && !recording.has_bad_task && !recording.so_far)
      return;
    experiment.stopped_by = "not yet, when this was stored; the gateway may have been killed since";
    if (!recording.so_far) {
      recording.record = std::make_unique<ledger::Record>(*recording.plan, ledger_);
      recording.so_far =
          std::make_unique<ledger::RunInProgress>(*recording.record, recording.result, 1);
    }
    recording.so_far->add_unfinished(std::move(experiment));
  } catch (const std::exception& error) {
    log(Level::error, "record-failed", {{"run", recording.header.run}, {"reason", error.what()}});
    recording.ledger_retry = monotonic_now() + limits::ledger_wait;
    recording.plan_look();
  }
}

void Recorder::conclude(const std::string& run, std::function<void(judge::RunResult)> judged) {
  thread_.post([this, run, judged = std::move(judged)] {
    const auto recording = recordings_.extract(run);
    const auto& ended = recording.mapped();
    const auto& setup = ended.header.experiments.front();
    // Nothing that goes wrong here may end the process that carries the traffic.
    auto result = judge::run_result(ended.header, ended.result.history);
    auto& experiment = result.experiments.emplace_back(report::in_words(judge::judge(setup, {})));
    auto trouble = ended.writer.failure();
    try {
      experiment = report::in_words(ended.judge->judgement());
      ledger::Record record(*ended.plan, ledger_);
      record.settle(experiment, result);
      record.store(result);
    } catch (const std::exception& error) {
      trouble = error.what();
    }
    if (trouble) {
      log(Level::error, "record-failed", {{"run", run}, {"reason", *trouble}});
      experiment.notes.push_back(*trouble);
    }
    judged(std::move(result));
  });
  // Returns the memory of the run's events to the system.
  thread_.post([] { malloc_trim(0); });
}

void Recorder::fetch(const std::shared_ptr<const plan::Plan>& plan, const std::string& run,
                     std::function<void(std::optional<judge::RunResult>)> answer) {
  thread_.post([this, plan, run, answer = std::move(answer)] {
    try {
      auto stored = ledger::Ledger(plan->state_folder(), ledger_).run(run);
      if (stored && stored->unfinished) stored.reset();
      answer(std::move(stored));
    } catch (const std::exception&) {
      answer(std::nullopt);
    }
  });
}

}  // namespace squall::gateway
