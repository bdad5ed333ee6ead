#include "gateway/recorder.h"

#include "gateway/heap.h"
#include "gateway/log.h"
#include "judge/judge.h"
#include "lab/runs.h"
#include "ledger/record.h"

namespace squall::gateway {

void Recorder::begin(const std::shared_ptr<const plan::Plan>& plan, const history::Header& header) {
  thread_.post([this, plan, header] {
    recordings_.emplace(header.run, Recording{plan, header, lab::open_history(*plan, header)});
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
  });
}

void Recorder::conclude(const std::string& run, std::function<void(judge::RunResult)> judged) {
  thread_.post([this, run, judged = std::move(judged)] {
    const auto recording = recordings_.extract(run);
    const auto& [plan, header, writer, events] = recording.mapped();
    // Nothing that goes wrong here may end the process that carries the traffic.
    auto result = judge::run_result(header, lab::history_path(*plan, run));
    auto& experiment =
        result.experiments.emplace_back(judge::judge(header.experiments.front(), {}));
    auto trouble = writer.failure();
    try {
      experiment = judge::judge(header.experiments.front(), events);
      ledger::Record record(*plan, ledger_);
      record.settle(experiment);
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
  thread_.post(trim_heap);
}

void Recorder::fetch(const std::shared_ptr<const plan::Plan>& plan, const std::string& run,
                     std::function<void(std::optional<judge::RunResult>)> answer) {
  thread_.post([this, plan, run, answer = std::move(answer)] {
    try {
      answer(ledger::Ledger(plan->state_folder(), ledger_).run(run));
    } catch (const std::exception&) {
      answer(std::nullopt);
    }
  });
}

}  // namespace squall::gateway
