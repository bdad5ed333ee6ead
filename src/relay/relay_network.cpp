#include "relay/relay.h"

// A `network` fault sets the pace of one reply. Where that reply ends is not known, so the fault
// lasts until the client has caught up and then speaks, leaves or falls silent.
namespace squall::relay {

void Relay::start_pacing(CallId id) {
  auto* call = find(id);
  if (call == nullptr || !call->handle.action.network) return;
  const auto& network = *call->handle.action.network;
  paced_ = std::make_unique<PacedReply>(PacedReply{id});
  paced_->schedule.shape(network);
  if (network.bandwidth || network.slice) call->handle.fired(plan::FaultKind::network);
}

void Relay::send_paced() {
  auto& schedule = paced_->schedule;
  auto& handle = calls_.at(paced_->call).handle;
  if (server_.peer_finished() && to_client_.held.empty() && !std::exchange(paced_->closing, true)) {
    schedule.finish(true, monotonic_now());
    if (handle.action.network->slow_close) handle.fired(plan::FaultKind::network);
  }
  client_.write(schedule.take(monotonic_now()));
  if (schedule.cut_off()) handle.fired(plan::FaultKind::network);
  if (paced_->closing || !to_client_.held.empty()) end_pacing();
}

// Does nothing while the fault still holds bytes back, or if it has cut the reply short.
void Relay::end_pacing() {
  if (!paced_ || !paced_->schedule.empty() || paced_->schedule.cut_off()) return;
  end(std::exchange(paced_, nullptr)->call, Ending::ok, "");
}

}  // namespace squall::relay
