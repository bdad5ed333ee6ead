
#include "protocols/http/call.h"
#include "protocols/http/imitation.h"
#include "protocols/http/outcome.h"
#include "relay/http_session.h"
#include "relay/intercept.h"
#include "relay/signer.h"

// What the upstream answered, and what the agent saw of it.
namespace squall::relay {

void Intercept::report_answer() {
  if (reply_ || reply_head_.empty()) return;
  const auto head = protocols::parse_reply(reply_head_);
  // This one is only to be read: its last fields lie outside its bytes, so it cannot be written
  // out.
  auto with_trailers = head;
  for (const auto& trailer : protocols::trailers_in(last_framing_))
    with_trailers.fields.push_back(trailer);
  reply_ = protocols::describe_reply(with_trailers, content_, *protocol_, request_);
  status_ = reply_->status;
  if (events_.is_binary() && reply_->unseen) ++route().counters->opaque;
  if (const auto& signer = session_.signer_; signer && signer->refusal())
    reply_->unseen = signer->refusal();
  if (lists_tools_) route().tools->learn(reply_->tools);
  if (handle_ && !abridged() && (reply_complete_ || !request_.rpc.id.empty()))
    reply_->whole = protocols::repeatable_reply(head, content_, request_);
  if (request_.queue && reply_->unseen) ++route().counters->opaque;
  if (is_receive()) hand_over(*reply_);
  if (handle_) handle_->answered(*reply_);
  show_reply(reply_->body);
}

// OAuth's discovery is left out, as it names addresses that are meant to be called directly.
void Intercept::show_reply(std::string_view text) const {
  if (route().read_reply && !relocates_ && !moves_queue_urls_) route().read_reply(text);
}

void Intercept::report_unfinished(std::size_t seen) {
  if (const auto turn =
          protocols::read_turn(request_.api, std::string_view(content_).substr(0, seen)))
    handle_->left_unfinished(*turn);
}

void Intercept::on_unreachable(const net::Failure& why) {
  status_ = 502;
  report_end(Outcome::unreachable, why);
}

Intercept::Outcome Intercept::outcome_of_reply() const {
  if (garbled_) return Outcome::garbled;
  return status_ >= 400 || (reply_ && reply_->failed) ? Outcome::error : Outcome::ok;
}

// The agent's own reply is a task's answer, and cannot be judged by a part.
bool Intercept::amid_answer() const {
  return handle_ && handle_->is_task() && head_sent_ && !event_stream_ && ending_ != Ending::whole;
}

// Many clients hang up once they have what they came for: the status, or a stream's last event.
void Intercept::report_departure() {
  const bool served = head_sent_ && !outbox_.cut_off() && !amid_answer() &&
                      !(messages_ && breaking_) &&
                      (event_stream_ ? got_last_event() : outbox_.empty());
  report_answer();
  report_end(served ? outcome_of_reply() : Outcome::abandoned);
}

bool Intercept::on_client_finished() {
  if (waiting_) act(take_turn());
  // The rest of the answer may be on its way already.
  caller_left_ = amid_answer();
  if (!caller_left_) report_departure();
  return stage_ == Stage::forwarded && outbox_.empty() && ending_ != Ending::silence;
}

void Intercept::report_end(Outcome outcome, const net::Failure& failure) {
  if (!handle_ || std::exchange(ended_, true)) return;
  if (caller_left_ && outcome == Outcome::reset) outcome = Outcome::abandoned;
  tasks::CallEnd end{
      .outcome = outcome,
      .status = outcome == Outcome::reset || outcome == Outcome::abandoned ? 0 : status_,
      .forwarded = stage_ == Stage::forwarded && outcome != Outcome::unreachable,
      .retry_after = reply_ ? reply_->retry_after : std::nullopt,
      .detail = reply_ && outcome == Outcome::error ? reply_->detail : failure.text,
      .untrusted = failure.untrusted};
  if (by_event_ && head_sent_ && request_.api != nullptr && (end.status == 0 || breaking_) &&
      !got_last_event()) {
    end.stream_cut = true;
    report_unfinished(outbox_.passed());
  }
  const bool only_late = !breaking_ && !outbox_.cut_off() &&
                         (ending_ == Ending::whole || (ending_ == Ending::none && !head_sent_));
  if (outcome == Outcome::abandoned && !outbox_.empty() && only_late)
    end.due_in = outbox_.last(monotonic_now()) - monotonic_now();
  handle_->ended(std::move(end));
}

}  // namespace squall::relay
