#include "proxy/intercept.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "history/details.h"
#include "proxy/http_session.h"
#include "wire/http_call.h"

namespace squall::proxy {
namespace {

using Break = faults::Action::Break;

// How long in all to wait for a body before deciding without it. A client that expects
// "100 Continue" sends none until the upstream has the head, and a chunked one may be a stream.
Duration patience_for(const wire::Head& request) {
  if (!request.field("expect").empty()) return 0us;
  return request.framing == wire::Framing::chunked ? 250ms : 1000ms;
}

// What ends an answer in this stream of Chat Completions or Responses.
const Regex& answer_end_in(std::string_view stream) {
  static const Regex reason(
      R"re("finish_reason":\s*"|"response\.(completed|incomplete|failed)")re");
  static const Regex done(R"(data: ?\[DONE\])");
  return reason.found_in(stream) ? reason : done;
}

wire::Head parse_reply(std::string_view bytes) {
  wire::Head head;
  wire::HeadReader().read_reply(bytes, head, false);
  return head;
}

}  // namespace

Intercept::Intercept(HttpSession& session, const wire::Head& request, std::size_t wanted)
    : session_(session),
      timer_(session.port_.loop, [this] { on_timer(); }),
      wanted_(wanted),
      patience_(patience_for(request)),
      request_head_(request.raw) {}

bool Intercept::full() const {
  return queued_bytes_ > limits::held_reply_bytes ||
         (stage_ == Stage::held && held_.size() > limits::inspected_body_bytes);
}

void Intercept::on_timer() {
  if (stage_ == Stage::gathering)
    decide(false);
  else if (stage_ == Stage::held)
    fail();
  else
    flush();
  session_.regulate();
}

void Intercept::on_request(std::string_view head, std::string_view body, bool done) {
  held_.append(head).append(body);
  if (stage_ != Stage::gathering) return;
  if (done || held_.size() >= wanted_ + request_head_.size() || wanted_ == 0 || patience_ == 0us)
    decide(done);
  else if (!head.empty())
    timer_.after(patience_);
}

void Intercept::decide(bool whole) {
  timer_.cancel();
  const auto& route = *session_.port_.route;
  wire::Head head;
  std::string_view bytes = request_head_;
  wire::HeadReader().read_request(bytes, head);
  if (!session_.port_.desk.selects(route.dependency, head, content_)) return forward();
  auto request = wire::describe_request(
      head, route.dependency.upstream.path,
      std::string_view(std::exchange(content_, {})).substr(0, whole ? std::string::npos : wanted_),
      route.dialect);
  // All that tells two long requests apart, where only their starts are seen.
  if (!whole) request.body.append("\n").append(head.field("content-length"));
  discovery_ = route.moves_token_endpoint && wire::is_discovery(request);
  if (auto ticket = session_.port_.desk.begin(route.dependency, std::move(request), &head))
    ticket_.emplace(std::move(*ticket));
  std::string().swap(request_head_);
  if (ticket_ && ticket_->treated) session_.measuring_ = false;

  if (!ticket_ || ticket_->action.forwards()) return forward();
  stage_ = Stage::held;
  if (ticket_->action.breaks != Break::hang) timer_.after(ticket_->action.delay);
}

void Intercept::fail() {
  if (ticket_->action.breaks == Break::reset) {
    report_end(Outcome::reset);
    return session_.abort();
  }
  auto reply = wire::http_refusal(ticket_->action.refusal, session_.port_.route->dialect);
  reply.fields += mark();
  status_ = reply.status;
  report_end(Outcome::error);
  session_.answer(reply);
}

std::string Intercept::mark() const {
  return ticket_->experiment.empty()
             ? ""
             : fmt::format("x-squall-experiment: {}\r\n", ticket_->experiment);
}

void Intercept::forward() {
  stage_ = Stage::forwarded;
  session_.forward(std::exchange(held_, {}));
  if (!ticket_ && !discovery_) session_.end_intercept();
}

void Intercept::begin_reply(const wire::Head& head, std::string_view head_bytes) {
  const auto action = ticket_ ? ticket_->action : faults::Action{};
  reply_head_ = head_bytes;
  status_ = head.status;
  event_stream_ = wire::is_event_stream(head);
  encoded_ = !head.field("content-encoding").empty();
  chunked_ = head.framing == wire::Framing::chunked;
  rewriting_ =
      (action.rewrites || discovery_) && status_ / 100 == 2 && head.framing != wire::Framing::none;
  release_ = monotonic_now() + action.delay + (event_stream_ ? 0us : action.event_delay);
}

void Intercept::on_reply(const wire::Head* head, std::string_view head_bytes, std::string_view body,
                         std::string_view content, bool done) {
  if (head != nullptr) begin_reply(*head, head_bytes);
  if (content_.size() < (rewriting_ ? limits::held_reply_bytes : limits::inspected_body_bytes))
    content_ += content;
  const auto action = ticket_ ? ticket_->action : faults::Action{};
  const bool endless = event_stream_ || status_ == 101;
  if (done || status_ == 101 || (endless && action.breaks == Break::lose_reply)) report_answer();

  if (action.breaks == Break::lose_reply) {
    if (!done && !endless) return;
    if (ending_ == Ending::none) queue("");
    ending_ = Ending::reset;
    return flush();
  }
  if (rewriting_) {
    held_.append(head_bytes).append(body);
    if (!done && held_.size() < limits::held_reply_bytes) return;
    rewriting_ = false;
    auto whole = std::exchange(held_, {});
    queue((done ? rewritten() : std::nullopt).value_or(std::move(whole)));
  } else if (event_stream_ && action.event_delay > 0us && !encoded_) {
    queue(std::string(head_bytes));
    queue_events(content, done);
  } else {
    // In a compressed stream, each flush of the compressor stands for an event.
    if (event_stream_ && !content.empty())
      release_ = std::max(release_, monotonic_now()) + action.event_delay;
    queue(std::string(head_bytes).append(body));
  }
  if (done) ending_ = Ending::whole;
  flush();
}

void Intercept::queue_events(std::string_view content, bool done) {
  auto events = events_.feed(content);
  if (auto rest = done ? events_.rest() : ""; !rest.empty()) events.push_back(std::move(rest));
  for (auto& event : events) {
    release_ = std::max(release_, monotonic_now()) + ticket_->action.event_delay;
    queue(chunked_ ? wire::chunk(event) : std::move(event));
  }
  if (done && chunked_) queue(wire::chunk(""));
}

void Intercept::report_answer() {
  if (reply_ || reply_head_.empty()) return;
  reply_ = wire::describe_reply(parse_reply(reply_head_), content_, session_.port_.route->dialect);
  if (ticket_) ticket_->answered(*reply_);
}

std::optional<std::string> Intercept::rewritten() {
  const auto& route = *session_.port_.route;
  auto body = discovery_ ? wire::move_token_endpoint(
                               reply_->body, route.dependency.upstream.origin(), route.url.origin())
                         : std::nullopt;

  if (auto corrupted = ticket_ ? ticket_->corrupted(body.value_or(reply_->body)) : std::nullopt) {
    body = std::move(corrupted);
    garbled_ = true;
  }
  if (!body) return std::nullopt;
  return fmt::format("{}{}Content-Length: {}\r\n\r\n{}",
                     wire::head_for_new_body(parse_reply(reply_head_)), garbled_ ? mark() : "",
                     body->size(), *body);
}

void Intercept::queue(std::string bytes) {
  queued_bytes_ += bytes.size();
  pieces_.push_back({release_, std::move(bytes)});
}

void Intercept::flush() {
  const auto now = monotonic_now();
  std::string due;
  for (; !pieces_.empty() && pieces_.front().due <= now; pieces_.pop_front())
    due += pieces_.front().bytes;
  queued_bytes_ -= due.size();
  head_sent_ = head_sent_ || !due.empty();
  session_.client_.write(due);
  if (!pieces_.empty()) return timer_.at(pieces_.front().due);

  if (ending_ == Ending::reset) {
    report_end(Outcome::reset);
    session_.abort();
  } else if (ending_ != Ending::none) {
    report_end(ending_ == Ending::cut ? Outcome::reset : outcome_of_reply());
    session_.last_exchange_ = session_.last_exchange_ || ending_ == Ending::cut;
    session_.exchange_done();
  } else if (status_ == 101) {
    report_end(Outcome::ok);
    session_.end_intercept();
  }
}

void Intercept::on_upstream_lost() {
  report_answer();
  if (std::exchange(rewriting_, false)) queue(std::exchange(held_, {}));
  ending_ = reply_head_.empty() || ending_ == Ending::reset ? Ending::reset : Ending::cut;
  flush();
}

void Intercept::on_unreachable(const std::string& why) {
  if (!ticket_) return;
  status_ = 502;
  report_end(Outcome::unreachable, why);
}

Intercept::Outcome Intercept::outcome_of_reply() const {
  if (status_ >= 400) return Outcome::error;
  return garbled_ ? Outcome::garbled : Outcome::ok;
}

// Many clients hang up once they have what they came for: the status, or a stream's last event.
void Intercept::report_departure() {
  const auto tail = std::string_view(content_).substr(content_.size() -
                                                      std::min<std::size_t>(content_.size(), 16));
  const bool served = head_sent_ && pieces_.empty() && (!event_stream_ || contains(tail, "[DONE]"));
  report_answer();
  report_end(served ? outcome_of_reply() : Outcome::abandoned);
}

bool Intercept::on_client_finished() {
  report_departure();
  return stage_ == Stage::forwarded && pieces_.empty();
}

void Intercept::report_end(Outcome outcome, std::string detail) {
  if (!ticket_ || std::exchange(ended_, true)) return;
  history::CallEnd end{
      .outcome = outcome,
      .status = outcome == Outcome::reset || outcome == Outcome::abandoned ? 0 : status_,
      .forwarded = stage_ == Stage::forwarded && outcome != Outcome::unreachable,
      .retry_after = reply_ ? reply_->retry_after : std::nullopt,
      .detail = std::move(detail)};
  if (event_stream_ && head_sent_ && !encoded_ && end.status == 0 &&
      session_.port_.route->dialect == wire::Dialect::openai) {
    const auto& last = answer_end_in(content_);
    if (!last.found_in(content_) || std::ranges::any_of(pieces_, [&](const Piece& piece) {
          return last.found_in(piece.bytes);
        }))
      end.detail = history::stream_cut;
  }
  const bool only_late = ending_ == Ending::whole || (ending_ == Ending::none && !head_sent_);
  if (outcome == Outcome::abandoned && !pieces_.empty() && only_late)
    end.due_in = pieces_.back().due - monotonic_now();
  ticket_->ended(std::move(end));
}

void Intercept::review() {
  const auto release = ticket_ && !ended_ ? ticket_->release() : tasks::Release::not_yet;
  if (release == tasks::Release::not_yet) return;
  if (stage_ == Stage::held && ticket_->action.breaks == Break::hang &&
      release == tasks::Release::drop)
    ticket_->action.breaks = Break::reset;
  if (stage_ == Stage::held && ticket_->action.breaks != Break::hang) return timer_.after(0us);
  // A reply that is already lost cannot be given back.
  if (reply_head_.empty() || ticket_->action.breaks != Break::lose_reply)
    ticket_->action.breaks = Break::none;
  ticket_->action.delay = 0us;
  // A stream that is being cut into events must go on being so.
  ticket_->action.event_delay = std::min(ticket_->action.event_delay, Duration(1));
  release_ = 0us;
  for (auto& piece : pieces_) piece.due = 0us;
  if (stage_ == Stage::held)
    forward();
  else if (!pieces_.empty())
    flush();
  session_.regulate();
}

void Intercept::stop() {
  timer_.cancel();
  if (!ended_) report_departure();
  ticket_.reset();
}

}  // namespace squall::proxy
