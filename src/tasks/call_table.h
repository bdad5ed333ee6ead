#pragma once

#include "tasks/call_describer.h"
#include "tasks/call_handle.h"
#include "tasks/foreign_guard.h"
#include "tasks/late_outcomes.h"
#include "tasks/local_calls.h"
#include "tasks/precedents.h"
#include "tasks/reply_faults.h"
#include "tasks/skip_rules.h"
#include "tasks/work_watch.h"

namespace squall::tasks {

struct BegunCall {
  std::uint64_t call = 0;
  faults::Action action;
  bool treated = false;
  bool idles = false;  // as in CallHandle
};

// The calls under way. It takes each through attribution, the faults and the history.
class CallTable : TrackerPart {
 public:
  CallTable(const TrackerPart& shared, const history::SignalFinder& signals,
            Attribution& attribution, FaultInjector& injector, ReplyFaults& replies,
            Deliveries& deliveries, ForeignGuard& foreign)
      : TrackerPart(shared),
        signals_(signals),
        attribution_(attribution),
        injector_(injector),
        replies_(replies),
        deliveries_(deliveries),
        foreign_(foreign),
        precedents_(shared) {}

  std::optional<BegunCall> begin(const plan::Dependency& dependency, protocols::Request request,
                                 const std::string& owner, bool may_fault);
  // Null once the call is forgotten, or the tracker retired.
  OpenCall* find(std::uint64_t id);
  void answered(std::uint64_t id, const protocols::Reply& reply);
  void ended(history::CallEnd end);
  void forget(std::uint64_t id);
  Release release_of(std::uint64_t id) const;
  void refused(const plan::Dependency& dependency, std::size_t fault);
  // Whether a fault keeps the agent waiting for some call.
  bool holds_any() const;
  LocalCalls& local_calls() { return local_calls_; }
  SkipRules& skip_rules() { return skip_rules_; }
  void spoil_tokens() { precedents_.spoil_tokens(); }

 private:
  void record_start(const plan::Dependency& dependency, OpenCall& call, bool holds_task);
  void apply_faults(OpenCall& call, bool may_fault);
  void take_outcome(OpenCall& call, const protocols::Reply& reply);
  void note_unseen(const OpenCall& call, const protocols::Unseen& unseen);
  void release_task(OpenCall& call);
  void restart_after(OpenCall& call);

  // An RPC server lists its tools and keeps sessions, and its client can give up on a call without
  // closing the connection.
  void take_cancellation(const OpenCall& notice);
  bool rpc_begins(OpenCall& call);
  bool session_is_dead(const OpenCall& call) const;
  void supersede(const OpenCall& retry);
  void give_up(const OpenCall& call);

  const history::SignalFinder& signals_;
  Attribution& attribution_;
  FaultInjector& injector_;
  ReplyFaults& replies_;
  Deliveries& deliveries_;
  ForeignGuard& foreign_;
  Precedents precedents_;
  CallDescriber describer_{setup_, signals_};
  std::map<std::uint64_t, OpenCall> calls_;
  LateOutcomes late_;
  std::uint64_t last_id_ = 0;
  std::set<std::pair<std::string, std::string>> dead_sessions_;  // with their dependencies
  WorkWatch work_{*this};
  SkipRules skip_rules_{*this};
  LocalCalls local_calls_{*this, attribution_};
};

}  // namespace squall::tasks
