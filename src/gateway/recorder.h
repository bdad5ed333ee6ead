#pragma once

#include <functional>
#include <map>
#include <memory>

#include "gateway/loop_thread.h"
#include "history/file.h"
#include "history/log.h"
#include "judge/judge.h"
#include "ledger/run_in_progress.h"

namespace squall::gateway {

// Writes histories, judges and keeps the ledger on a thread of its own, so that a full disk or a
// locked ledger delays neither traffic nor `halt`. A run is also judged while it goes on, and is
// stored as unfinished once it has failed, so that the failure outlasts the process.
class Recorder {
 public:
  explicit Recorder(std::string ledger) : ledger_(std::move(ledger)) {}

  void begin(const std::shared_ptr<const plan::Plan>& plan, const history::Header& header);
  void append(const std::string& run, history::Events events);
  // A task has been counted as bad, though it may not have ended, so the run is no pass so far.
  void saw_bad_task(const std::string& run);
  // `judged` is called on the recorder's thread, whether or not the run could be stored.
  void conclude(const std::string& run, std::function<void(judge::RunResult)> judged);
  // Reads a run that another replica stored. `answer` is called on the recorder's thread, with
  // nothing if the run is missing or unfinished or the ledger cannot be read.
  void fetch(const std::shared_ptr<const plan::Plan>& plan, const std::string& run,
             std::function<void(std::optional<judge::RunResult>)> answer);

 private:
  struct Recording {
    std::shared_ptr<const plan::Plan> plan;
    history::Header header;
    history::Writer writer;
    history::Events events;
    std::unique_ptr<judge::Judge> judge;
    judge::RunResult result;
    std::unique_ptr<ledger::Record> record;  // these two are made when first needed
    std::unique_ptr<ledger::RunInProgress> so_far;
    std::unique_ptr<net::Timer> look;
    Duration last_look{};
    Duration look_took{};
    Duration ledger_retry{};
    bool has_bad_task = false;

    void plan_look() const;
  };
  void look_for_failure(Recording& recording);

  std::string ledger_;
  std::map<std::string, Recording> recordings_;
  LoopThread thread_{"squall-record"};
};

}  // namespace squall::gateway
