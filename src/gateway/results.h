#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>

#include "blast/budget.h"
#include "gateway/api.h"
#include "gateway/recorder.h"
#include "gateway/webhook.h"

namespace squall::gateway {

// Handles runs that have ended: has them judged, logs them, calls the webhook, and keeps the latest
// results for the admin API. For the gateway's own thread.
class Results {
 public:
  Results(net::Loop& loop, std::string ledger) : loop_(loop), recorder_(std::move(ledger)) {}

  Recorder& recorder() { return recorder_; }
  void announce_to(const std::optional<Url>& webhook) { webhook_.url = webhook; }

  void stopped(const std::string& experiment, const std::string& run, const blast::Stop& stop);
  // Call once the run's history is complete.
  void conclude(const ArmedState& last);
  // Begins to read from the ledger a run that another replica led.
  void fetch(const std::shared_ptr<const plan::Plan>& plan, const std::string& run);

  const std::map<std::string, ArmedState>& judging() const { return judging_; }
  // As JSON; null unless it is one of the latest runs.
  const std::string* find(const std::string& run) const;
  bool idle() const { return judging_.empty() && webhook_.idle(); }

 private:
  void keep(const judge::RunResult& result);
  void judged(const judge::RunResult& result);

  net::Loop& loop_;
  Webhook webhook_;
  std::map<std::string, ArmedState> judging_;  // by run
  std::deque<std::pair<std::string, std::string>> results_;
  bool fetching_ = false;
  Recorder recorder_;
};

}  // namespace squall::gateway
