#pragma once

#include <functional>
#include <map>
#include <memory>

#include "gateway/loop_thread.h"
#include "history/file.h"
#include "history/log.h"
#include "judge/result.h"

namespace squall::gateway {

// Writes histories, judges and keeps the ledger on a thread of its own, so that a full disk or a
// locked ledger delays neither traffic nor `halt`.
class Recorder {
 public:
  explicit Recorder(std::string ledger) : ledger_(std::move(ledger)) {}

  void begin(const std::shared_ptr<const plan::Plan>& plan, const history::Header& header);
  void append(const std::string& run, history::Events events);
  // `judged` is called on the recorder's thread, once the ledger has been tried.
  void conclude(const std::string& run, std::function<void(judge::RunResult)> judged);
  // A run that another replica stored, if the ledger has it and can be read. On the same thread.
  void fetch(const std::shared_ptr<const plan::Plan>& plan, const std::string& run,
             std::function<void(std::optional<judge::RunResult>)> answer);

 private:
  struct Recording {
    std::shared_ptr<const plan::Plan> plan;
    history::Header header;
    history::Writer writer;
    history::Events events;
  };
  std::string ledger_;
  std::map<std::string, Recording> recordings_;
  LoopThread thread_{"squall-record"};
};

}  // namespace squall::gateway
