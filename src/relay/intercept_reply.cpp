#include <fmt/core.h>

#include <algorithm>

#include "base/limits.h"
#include "protocols/http/binary_events.h"
#include "protocols/http/call.h"
#include "protocols/http/compression.h"
#include "protocols/remote_task.h"
#include "relay/http_session.h"
#include "relay/intercept.h"

// The reply's way to the agent: held, rewritten, slowed or broken.
namespace squall::relay {
namespace {

using StreamMode = plan::Stream::Mode;

// A client that is reset may drop what it has not yet read.
constexpr Duration time_to_read = 30ms;

}  // namespace

void Intercept::begin_reply(const protocols::Head& head, std::string_view head_bytes) {
  reply_head_ = head_bytes;
  status_ = head.status;
  event_stream_ = protocols::is_event_stream(head);
  events_ = protocols::EventSplitter(protocols::has_binary_events(head));
  encoded_ = !head.field("content-encoding").empty();
  chunked_ = head.framing == protocols::Framing::chunked;
  ends_at_close_ = head.framing == protocols::Framing::until_close;
  const bool framed = begin_messages(head);
  release_ =
      monotonic_now() + action().delay + (event_stream_ || framed ? 0us : action().event_delay);
  if (const auto& network = action().network; network && (status_ != 101 || framed)) {
    outbox_.shape(*network);
    if (network->bandwidth || network->slice || network->slow_close)
      handle_->fired(plan::FaultKind::network);
  }
  // What an earlier reply showed may since have been deleted.
  rewriting_ = action().earlier_reply && (status_ == 404 || status_ == 204);
  if (framed || status_ / 100 != 2 || head.framing == protocols::Framing::none) return;
  const bool is_rpc = !request_.rpc.id.empty();
  if (action().stream && !encoded_ && (event_stream_ || (is_rpc && status_ == 200)))
    break_point_.emplace(*action().stream, request_.api);
  // An MCP server may send requests of its own before it answers, so its events are never held.
  by_event_ = event_stream_ && !encoded_ &&
              (request_.api != nullptr || break_point_ || action().event_delay > 0us);
  rewriting_ = (action().rewrites || relocates_ || moves_card_ || may_change_queue_reply() ||
                (break_point_ && !event_stream_)) &&
               !(is_rpc && by_event_);
}

// Of a reply that is too long to keep, only the start and the end are kept.
void Intercept::keep(std::string_view content) {
  constexpr auto end = limits::key_search_bytes;
  if (content_.size() >= (abridged() ? 4 * end : limits::held_reply_bytes)) {
    content_.erase(end, content_.size() - 2 * end);
    content_.shrink_to_fit();
  }
  content_ += content;
  content_size_ += content.size();
}

void Intercept::on_reply(const protocols::Head* head, std::string_view head_bytes,
                         std::string_view body, std::string_view content, bool done) {
  if (head != nullptr) begin_reply(*head, head_bytes);
  if (status_ != 101) keep(content);
  if (!content.empty()) last_framing_.clear();
  if (chunked_) last_framing_ += body.substr(std::min(content.size(), body.size()));
  reply_complete_ = done;
  if (done && poll_again()) return;
  show_reply(head_bytes);
  if (!done) show_reply(content);
  const bool loses = action().breaks == faults::Action::Break::lose_reply;
  // An MCP or A2A reply says whether the work was done; any other stream shows that by beginning.
  const bool endless =
      (event_stream_ && request_.rpc.id.empty() && !protocols::outcome_is_last(request_.api)) ||
      status_ == 101;
  if (done || status_ == 101 || (endless && loses)) report_answer();
  if (done && replays() && !replayed_ && content_size_ < limits::held_reply_bytes)
    route().replayer->record(request_, *reply_);

  if (loses) {
    if (by_event_ && !endless && protocols::holds_response(request_.api, content_)) report_answer();
    if (!reply_) return;
    if (ending_ == Ending::none) outbox_.add(release_, "");
    ending_ = Ending::reset;
    return flush();
  }
  if (rewriting_) {
    held_.append(head_bytes).append(body);
    if (!done && held_.size() < limits::held_reply_bytes) return;
    take_whole_reply(done);
  } else if (messages_) {
    take_messages(head_bytes, content, done);
  } else if (by_event_) {
    if (head != nullptr) begin_events(head_bytes);
    take_events(content, done);
  } else {
    // In a compressed stream, each flush of the compressor stands for an event.
    if (event_stream_ && !content.empty())
      release_ = std::max(release_, monotonic_now()) + action().event_delay;
    outbox_.add(release_, std::string(head_bytes).append(body), content_size_);
    if (event_stream_ &&
        std::string_view(content_)
                .substr(content_.size() - std::min<std::size_t>(content_.size(), 16))
                .find("[DONE]") != std::string::npos)
      last_event_end_ = content_size_;
  }
  if (done && ending_ == Ending::none) {
    ending_ = Ending::whole;
    outbox_.finish(ends_at_close_, monotonic_now());
  }
  flush();
}

void Intercept::take_whole_reply(bool done) {
  rewriting_ = false;
  auto original = std::exchange(held_, {});
  const auto body = done ? rewritten() : std::nullopt;
  const auto head = protocols::parse_reply(reply_head_);
  if (done && break_point_) {
    // An MCP client accepts an event stream in place of any reply.
    auto events = event_stream_ ? body.value_or(content_)
                                : protocols::as_event(request_.api, body.value_or(content_));
    event_stream_ = by_event_ = true;
    chunked_ = false;
    begin_events(reply_head_);
    content_ = std::move(events);
    content_size_ = content_.size();
    return take_events(content_, true);
  }
  by_event_ = false;
  last_event_end_ = content_.size();
  if (auto earlier = body && request_.rpc.id.empty() ? action().earlier_reply : std::nullopt) {
    status_ = earlier->status;
    earlier->fields += mark();
    earlier->body = *body;
    return outbox_.add(release_, earlier->bytes(session_.last_exchange_, session_.head_request_),
                       content_.size());
  }
  outbox_.add(
      release_,
      body ? fmt::format("{}{}Content-Length: {}\r\n\r\n{}", protocols::head_for_new_body(head),
                         garbled_ ? mark() : "", body->size(), *body)
           : std::move(original),
      content_.size());
}

std::optional<std::string> Intercept::rewritten() {
  if (abridged() || (events_.is_binary() && reply_->unseen)) return std::nullopt;
  if (may_change_queue_reply()) return changed_queue_reply(reply_->body);
  if (relocates_)
    if (auto moved = protocols::relocated_document(reply_->body, session_.relocation()))
      return moved;
  const auto card =
      moves_card_ ? protocols::relocated_card(
                        reply_->body, route().origins(session_.client_tls_, session_.client_host_))
                  : std::nullopt;
  auto body = handle_ ? handle_->rewritten(card ? *card : reply_->body) : std::nullopt;
  garbled_ = body.has_value();
  if (body && events_.is_binary()) return events_.as_sent(*body);
  if (!body) body = card;
  if (!body || request_.rpc.id.empty()) return body;
  const auto plain = protocols::decompress(
      protocols::parse_reply(reply_head_).field("content-encoding"), content_);
  const auto response = protocols::response_with(request_.api, plain.value_or(""), *body);
  return event_stream_ ? protocols::as_event(request_.api, response) : response;
}

// A stream that may change cannot keep a length that the upstream announced.
void Intercept::begin_events(std::string_view head_bytes) {
  const bool changes = break_point_ || action().rewrites;
  if (chunked_ || !changes) return outbox_.add(release_, std::string(head_bytes));
  session_.last_exchange_ = ends_at_close_ = true;
  outbox_.add(release_, protocols::head_for_events(protocols::parse_reply(head_bytes)));
}

void Intercept::take_events(std::string_view content, bool done) {
  auto events = events_.feed(content);
  if (auto rest = done ? events_.rest() : ""; !rest.empty()) events.push_back(std::move(rest));
  for (auto& event : events) {
    if (ending_ != Ending::none) return;
    const auto kind = protocols::kind_of(request_.api, events_.as_text(event));
    const bool is_response = kind == protocols::EventKind::last && !request_.rpc.id.empty();
    if (is_response) report_answer();
    if (request_.rpc.carries_replies && handle_)
      if (const auto response = responses_.read(event, request_.rpc.session))
        handle_->answered(*response);
    breaking_ = breaking_ || (break_point_ && break_point_->is_before(kind));
    // What became of an MCP call must be known before the connection to its server is let go.
    if (breaking_ && (is_response || request_.rpc.id.empty())) return break_stream(event);
    if (breaking_) continue;
    events_end_ += event.size();
    if (kind == protocols::EventKind::last && !last_event_end_) last_event_end_ = events_end_;
    const auto other = is_response && action().rewrites && !garbled_ ? rewritten() : std::nullopt;
    release_ = std::max(release_, monotonic_now()) + action().event_delay;
    queue_event(other ? *other : event);
  }
  if (done && chunked_ && ending_ == Ending::none) outbox_.add(release_, protocols::chunk(""));
}

void Intercept::queue_event(std::string_view event) {
  outbox_.add(release_, chunked_ ? protocols::chunk(event) : std::string(event), events_end_);
}

void Intercept::break_stream(std::string_view event) {
  const auto mode = action().stream->mode;
  handle_->fired(plan::FaultKind::stream);
  report_answer();
  report_unfinished(events_end_);
  net::discard(session_.port_.loop, session_.upstream_);
  session_.reply_ = HttpSession::Reply::done;
  if (mode == StreamMode::stall || mode == StreamMode::pings_only) {
    ending_ = Ending::silence;
  } else if (mode == StreamMode::reset) {
    outbox_.add(std::max(release_, monotonic_now()) + time_to_read, "");
    ending_ = Ending::reset;
  } else {
    if (messages_)
      break_messages(event);
    else if (mode != StreamMode::cut)
      queue_event(events_.as_sent(mode == StreamMode::garbage
                                      ? protocols::garbled_event(events_.as_text(event))
                                      : protocols::error_event(request_)));
    if (chunked_ && !messages_) outbox_.add(release_, protocols::chunk(""));
    garbled_ = true;
    ending_ = Ending::whole;
  }
}

void Intercept::flush() {
  const auto now = monotonic_now();
  const auto due = outbox_.take(now);
  head_sent_ = head_sent_ || !due.empty();
  session_.client_.write(due);
  if (outbox_.cut_off() && ending_ != Ending::cut) {
    handle_->fired(plan::FaultKind::network);
    // The upstream is heard out, as its reply may say whether a write was done.
    if (reply_ || (event_stream_ && request_.rpc.id.empty())) {
      report_answer();
      net::discard(session_.port_.loop, session_.upstream_);
      ending_ = Ending::cut;
    }
  }
  if (ending_ == Ending::silence && outbox_.empty() &&
      action().stream->mode == StreamMode::pings_only) {
    release_ = now + limits::ping_interval;
    if (const auto ping =
            messages_ ? messages_->ping() : events_.as_sent(protocols::ping_event(request_.api));
        !ping.empty())
      queue_event(ping);
  }
  // An open socket must not keep its task open, as the agent may hold it for the next one.
  if (status_ == 101 && messages_ && head_sent_ && !may_break_messages()) report_end(Outcome::ok);
  if (!outbox_.empty()) return timer_.at(outbox_.next());

  if (ending_ == Ending::reset) {
    report_end(Outcome::reset);
    session_.abort();
  } else if (ending_ == Ending::whole || ending_ == Ending::cut) {
    report_end(ending_ == Ending::cut ? Outcome::reset : outcome_of_reply());
    session_.last_exchange_ = session_.last_exchange_ || ending_ == Ending::cut;
    session_.exchange_done();
  } else if (status_ == 101 && !messages_) {
    report_end(Outcome::ok);
    session_.end_intercept();
  } else if (!request_.rpc.id.empty() && got_last_event()) {
    report_end(outcome_of_reply());
  }
}

void Intercept::on_upstream_lost() {
  report_answer();
  if (std::exchange(rewriting_, false)) outbox_.add(release_, std::exchange(held_, {}));
  if (by_event_ && !breaking_)
    if (const auto rest = messages_ ? messages_->rest() : events_.rest(); !rest.empty())
      queue_event(rest);
  ending_ = reply_head_.empty() || ending_ == Ending::reset ? Ending::reset : Ending::cut;
  flush();
}

}  // namespace squall::relay
