#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>

#include "blast/budget.h"
#include "gateway/api.h"
#include "gateway/recorder.h"
#include "gateway/span_exporter.h"
#include "gateway/webhook.h"

namespace squall::gateway {

// Handles runs that have ended: has them judged, logs them, calls the webhook, exports spans, and
// keeps the latest results for the admin API. For the gateway's own thread.
class Results {
 public:
  Results(net::Loop& loop, std::string ledger) : loop_(loop), recorder_(std::move(ledger)) {}

  Recorder& recorder() { return recorder_; }
  void announce_to(const plan::Gateway& settings) {
    webhook_.url = settings.webhook;
    exporter_.url = settings.collector;
  }

  void stopped(const std::string& experiment, const std::string& run, const blast::Stop& stop);
  // Call once the run's history is complete.
  void conclude(const ArmedState& last, TaskSpans spans);
  // Begins to read from the ledger a run that another replica led.
  void fetch(const std::shared_ptr<const plan::Plan>& plan, const std::string& run);

  const std::map<std::string, ArmedState>& judging() const { return judging_; }
  // As JSON; null unless it is one of the latest runs.
  const std::string* find(const std::string& run) const;
  bool idle() const { return judging_.empty() && webhook_.idle() && exporter_.idle(); }

  // Of the runs that this gateway has judged.
  struct Counts {
    std::map<std::pair<judge::Group, plan::Verdict>, std::uint64_t> tasks;
    std::map<judge::Status, std::uint64_t> runs;
  };
  Counts counts(const std::string& experiment) const;

 private:
  void keep(const judge::RunResult& result);
  void judged(const judge::RunResult& result);

  net::Loop& loop_;
  Webhook webhook_;
  SpanExporter exporter_;
  std::map<std::string, Counts> counts_;       // by experiment
  std::map<std::string, ArmedState> judging_;  // by run
  std::deque<std::pair<std::string, std::string>> results_;
  bool fetching_ = false;
  Recorder recorder_;
};

}  // namespace squall::gateway
