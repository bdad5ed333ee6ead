#include <fmt/core.h>

#include <algorithm>

#include "protocols/http/outcome.h"
#include "relay/http_session.h"
#include "relay/intercept.h"

// A reply of framed messages, while a fault paces it or breaks it: gRPC's, or a WebSocket's.
namespace squall::relay {

bool Intercept::begin_messages(const protocols::Head& head) {
  const bool upgraded = status_ == 101;
  const bool acts = action().stream || action().event_delay > 0us || (upgraded && action().network);
  // On a gateway, whose handles name their experiment, a socket may go on to serve other tasks.
  if (!acts || action().breaks != faults::Action::Break::none ||
      (upgraded && !handle_->experiment.empty()))
    return false;
  messages_ = protocols::message_stream_of(request_, head);
  if (!messages_) return false;
  by_event_ = true;
  if (action().stream) break_point_.emplace(*action().stream, request_.api);
  return true;
}

void Intercept::take_messages(std::string_view head_bytes, std::string_view content, bool done) {
  if (!head_bytes.empty()) outbox_.add(release_, std::string(head_bytes));
  for (const auto& part : messages_->read_server(content)) {
    if (ending_ != Ending::none) return;
    breaking_ = break_point_ && break_point_->is_before(part.kind);
    if (breaking_) return break_stream(part.bytes);
    if (part.kind != protocols::EventKind::ping)
      release_ = std::max(release_, monotonic_now()) + action().event_delay;
    queue_event(part.bytes);
  }
  if (!done || ending_ != Ending::none) return;
  std::string trailers;
  for (const auto& [name, value] : protocols::trailers_in(last_framing_))
    trailers += fmt::format("{}: {}\r\n", name, value);
  end_messages({messages_->rest(), trailers});
}

void Intercept::break_messages(std::string_view next) {
  using Break = protocols::MessageStream::Break;
  using Mode = plan::Stream::Mode;
  const auto mode = action().stream->mode;
  const auto how = mode == Mode::cut       ? Break::early_end
                   : mode == Mode::garbage ? Break::garbage
                                           : Break::error;
  end_messages(messages_->end(how, {std::string(next)}));
}

void Intercept::end_messages(const protocols::MessageStream::End& end) {
  if (!end.bytes.empty()) queue_event(end.bytes);
  if (chunked_) outbox_.add(release_, "0\r\n" + end.trailers + "\r\n");
}

// While the agent may yet miss something, the call stays open so that this can be recorded on it.
bool Intercept::may_break_messages() const {
  return messages_ &&
         (breaking_ || break_point_ || (action().network && action().network->limit_bytes));
}

// A client that closes a silent socket waits for the server to agree, and squall stands in for that
// server. It has given up on the call all the same.
void Intercept::on_client_bytes(std::string_view bytes) {
  if (!messages_ || !action().stream) return;
  const auto owed = messages_->read_client(bytes);
  if (ending_ != Ending::silence) return;
  if (!owed.close.empty()) {
    report_departure();
    // A `network` fault may have left a frame half sent.
    if (!action().network) session_.client_.write(owed.close);
    session_.exchange_done();
  } else if (action().stream->mode == plan::Stream::Mode::pings_only &&
             !session_.client_.congested() && !action().network) {
    session_.client_.write(owed.pongs);
  }
}

}  // namespace squall::relay
