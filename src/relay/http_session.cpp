#include "relay/http_session.h"

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"
#include "blast/slice.h"
#include "protocols/model_socket.h"
#include "relay/http2_front.h"
#include "relay/intercept.h"
#include "relay/signer.h"
#include "relay/socket_front.h"

namespace squall::relay {
namespace {

using HeadState = protocols::HeadReader::State;
using End = net::Stream::End;

// Time for a closing client to read its reply, or for a draining one to send its next request.
constexpr Duration lingering = 2s;

Duration keep_alive_of(const protocols::Head& reply) {
  if (!reply.keep_alive) return 0us;
  const auto hint = reply.field("keep-alive");
  const auto at = hint.find("timeout=");
  if (at == std::string_view::npos) return limits::idle_upstream;
  const auto timeout = parse_number<int>(hint.substr(at + 8, hint.find(',', at) - at - 8));
  return std::min<Duration>(limits::idle_upstream, timeout.value_or(0) * 500ms);
}

}  // namespace

HttpSession::HttpSession(Port& port, Fd socket) : Session(port, std::move(socket)) {}
HttpSession::HttpSession(Port& port, net::Stream& client) : Session(port, false) {
  client_.join(client);
}
HttpSession::~HttpSession() = default;

void HttpSession::on_data(net::Stream& from, std::string_view bytes) {
  // A head is timed from its first byte, so one that is trickled in still times out.
  if (request_ != Request::ignored && !request_reader_.started()) heard_ = port_.loop.now();
  if (&from != &client_) return read_reply(bytes);
  // Many clients read nothing until they have sent all, and would get a reset for their answer.
  if (answered_early_ && port_.loop.now() - began_ < limits::request_silence)
    heard_ = port_.loop.now();
  if (began_ == 0us) return read_opening(bytes);
  read_requests(bytes);
}

void HttpSession::on_end(net::Stream& from, End end) {
  if (&from == &client_) return end == End::closed ? client_finished() : close();
  if (end == End::closed && reply_ == Reply::body && reply_body_.ends_at_close()) {
    reply_body_.start(protocols::Framing::none, 0);
    std::string_view nothing;
    return relay(nullptr, {}, nothing);
  }
  if (end != End::unreachable && resend(end)) return;
  // The upstream may have acted on the first sending, so the call is lost rather than unsent.
  upstream_failed(end == End::unreachable ? lost_as_.value_or(end) : end, from.failure());
}

void HttpSession::on_drained(net::Stream& from) {
  heard_ = port_.loop.now();
  if (&from == &client_ && request_ == Request::ignored && client_.peer_finished()) return close();
  if (reply_ == Reply::done && !intercept_) return exchange_done();
  regulate();
}

// With or without TLS, a client of HTTP/2 says so in its first bytes.
void HttpSession::read_opening(std::string_view bytes) {
  if (request_ != Request::head || request_reader_.started() || client_.piped())
    return read_requests(bytes);
  std::string joined;
  joined.swap(pipelined_);
  if (!joined.empty()) bytes = joined.append(bytes);
  if (bytes.starts_with(http2_opening)) {
    serve_http2(port_, client_, bytes, draining_);
    leave();
  } else if (http2_opening.starts_with(bytes)) {
    pipelined_ = bytes;
  } else {
    read_requests(bytes);
  }
}

void HttpSession::read_requests(std::string_view bytes) {
  while (!bytes.empty() && !gone() && request_ != Request::ignored) {
    if (request_ == Request::head) {
      read_request_head(bytes);
    } else if (request_ == Request::body) {
      read_request_body({}, bytes);
    } else {
      if (wants_upgrade_ || !pipelined_.empty() || !trim(bytes).empty()) pipelined_ += bytes;
      break;
    }
  }
  regulate();
}

void HttpSession::read_request_head(std::string_view& bytes) {
  auto& head = port_.request;
  switch (request_reader_.read_request(bytes, head)) {
    case HeadState::more: return;
    case HeadState::too_large: return refuse(431, "the request's header is too large");
    case HeadState::malformed: return refuse(400, "the request is malformed or ambiguous");
    case HeadState::done: break;
  }
  const auto& route = *port_.route;
  if (route.dependency.front && head.target == blast::listener_check_path)
    return answer_check(head);
  route.counters->calls.fetch_add(1, std::memory_order_relaxed);
  began_ = port_.loop.now();
  measuring_ = Measuring::head;
  head_request_ = head.method == "HEAD";
  http10_request_ = head.http10;
  wants_upgrade_ = head.upgrade;
  last_exchange_ = !head.keep_alive;
  request_ = Request::body;
  request_body_.start(head.framing, head.length);
  classify(head);
  write_forwarded(head);
  handshake_.clear();
  if (head.upgrade && reads_socket(head)) {
    handshake_ = head.raw;
    port_.forwarded =
        protocols::head_for_plain_messages(protocols::parse_request(port_.forwarded)) + "\r\n";
    return read_request_body(port_.forwarded, bytes);
  }
  const auto wanted = port_.policy.interest(route.dependency, head);
  if (wanted ||
      (route.protocol().queue_api != nullptr && Intercept::asks_for_queue_url(route, head)) ||
      (route.relocation && Intercept::may_relocate(route, head)) ||
      (route.moves_card && Intercept::may_move_card(route, head)) ||
      (route.tools && protocols::may_list_tools(head)))
    intercept_ = std::make_unique<Intercept>(*this, head, wanted);
  read_request_body(port_.forwarded, bytes);
}

// A gateway leaves every open socket alone. At a ws:// URL, the socket itself is the call.
bool HttpSession::reads_socket(const protocols::Head& request) const {
  return port_.policy.stops_agent() && port_.route->protocol().schemes.plain == "http" &&
         protocols::opens_model_socket(request);
}

// For a proxy that asks before each request whether squall can take it.
void HttpSession::answer_check(const protocols::Head& request) {
  began_ = port_.loop.now();
  measuring_ = Measuring::nothing;
  head_request_ = request.method == "HEAD";
  last_exchange_ = !request.keep_alive || request.framing != protocols::Framing::none;
  request_ = Request::done;
  answer({*port_.route->retiring ? 503 : 200, "", ""});
}

void HttpSession::write_forwarded(const protocols::Head& request) {
  const auto& route = *port_.route;
  if (const auto host = request.field("host"); host != client_host_) client_host_ = host;
  // A load balancer before the agent may have ended the user's TLS.
  client_tls_ = route.listener_tls || (route.keeps_host && route.destination->tls() != nullptr &&
                                       equal_nocase(request.field("x-forwarded-proto"), "https"));
  auto& out = port_.forwarded;
  out.clear();
  const bool is_signed = protocols::signs_host(request);
  signer_ = is_signed && !route.keeps_host && client_host_ != route.host
                ? std::make_unique<Signer>(*route.keyring, route.url, route.host)
                : nullptr;
  const bool keeps_host = route.keeps_host || is_signed;
  protocols::write_forwarded(request,
                             keeps_host && !client_host_.empty() ? client_host_ : route.host, out);
  if (keeps_host || route.intercepted || !protocols::request_has_addresses(request)) return;
  if (const auto moved = protocols::request_for_upstream(protocols::parse_request(out),
                                                         route.origins(client_tls_, client_host_)))
    out = *moved;
}

void HttpSession::read_request_body(std::string_view head, std::string_view& bytes) {
  const bool held = intercept_ && intercept_->holds_request();
  const auto body = request_body_.take(bytes, held ? intercept_->request_content() : nullptr);
  if (request_body_.malformed()) return refuse(400, "the request's chunks are malformed");
  if (request_body_.done()) request_ = Request::done;
  if (held)
    intercept_->on_request(head, body, request_body_.done());
  else
    forward(head, body);
  if (wants_upgrade_ && !held && intercept_) intercept_->on_client_bytes(body);
  if (!gone() && reply_ == Reply::done && !intercept_) exchange_done();
}

// A client that has closed cannot be told from one that has only finished sending. The upstream is
// told the same, and does what it would have done without squall.
void HttpSession::client_finished() {
  if (request_ == Request::ignored && client_.congested()) return;
  const bool tunnel = request_ == Request::body && request_body_.ends_at_close();
  if (request_ != Request::done && !tunnel) return close();
  last_exchange_ = true;
  // If the upstream now cuts its reply short, the caller is the cause.
  if (reply_ == Reply::body) measure_departure();
  if (intercept_ && !intercept_->on_client_finished()) return close();
  if (upstream_ && !polls()) upstream_->finish();
}

void HttpSession::read_reply(std::string_view bytes) {
  if (reply_ == Reply::body) return relay(nullptr, {}, bytes);
  if (reply_ == Reply::done) return upstream_failed(End::reset, {"it said more than its reply"});
  if (!read_reply_head(bytes)) return;
  const auto& head = port_.reply;
  measure_head(blast::problem_of(head.status));
  if (signer_) signer_->on_reply(head, port_.route->dependency.upstream.address.host);
  reply_ = Reply::body;
  reply_body_.start(head);
  keep_upstream_for_ = http10_request_ ? 0us : keep_alive_of(head);
  // HTTP/1.0 has a keep-alive of its own, which squall does not keep up.
  const bool announce_close =
      head.keep_alive ? last_exchange_ || draining_
                      : head.http10 && contains_nocase(head.field("connection"), "keep-alive");
  last_exchange_ = last_exchange_ || draining_ || !head.keep_alive;
  if (head.status == 101 && !handshake_.empty()) return hand_over_socket(head, bytes);
  if (head.status == 101) {
    measuring_ = Measuring::nothing;
    request_ = Request::body;
    request_body_.start(protocols::Framing::until_close, 0);
    upstream_->write(std::exchange(pipelined_, {}));
  }
  const auto changed = head_for_client(head, announce_close);
  relay(&head, changed ? *changed : head.raw, bytes);
}

void HttpSession::hand_over_socket(const protocols::Head& reply, std::string_view rest) {
  const auto changed = head_for_client(reply, false);
  serve_model_socket(port_, client_, std::move(upstream_),
                     {handshake_, changed ? *changed : reply.raw, pipelined_, rest});
  leave();
}

// Returns nothing if the head can pass unchanged.
std::optional<std::string> HttpSession::head_for_client(const protocols::Head& reply,
                                                        bool closing) const {
  const auto& route = *port_.route;
  std::optional<std::string> changed;
  if (!route.intercepted && protocols::reply_has_addresses(reply))
    changed = protocols::reply_for_client(reply, route.origins(client_tls_, client_host_));
  if (closing)
    changed = changed ? protocols::closing_head(protocols::parse_reply(*changed))
                      : protocols::closing_head(reply);
  if (route.relocation && reply.status >= 300)
    if (auto moved = protocols::relocated_head(changed ? *changed : reply.raw, relocation()))
      return moved;
  return changed;
}

bool HttpSession::read_reply_head(std::string_view& bytes) {
  auto& head = port_.reply;
  while (true) {
    const auto state = reply_reader_.read_reply(bytes, head, head_request_);
    if (state == HeadState::more) return false;
    if (state != HeadState::done || (head.status == 101 && !wants_upgrade_)) {
      upstream_failed(End::unreachable,
                      {state == HeadState::too_large ? "its reply's header is too large"
                                                     : "its reply is not valid HTTP/1.1"});
      return false;
    }
    // This is how some servers close an idle connection, and it crossed the request.
    if (head.status == 408 && !head.keep_alive && resend(End::closed)) return false;
    resends_left_ = 0;
    if (head.status >= 200 || head.status == 101) return true;
    const auto changed = head_for_client(head, false);
    client_.write(changed ? *changed : head.raw);
    regulate();
  }
}

void HttpSession::relay(const protocols::Head* head, std::string_view head_bytes,
                        std::string_view& bytes) {
  std::string content;
  const auto body = reply_body_.take(bytes, intercept_ ? &content : nullptr);
  if (reply_body_.malformed()) return upstream_failed(End::reset, {"its chunks are malformed"});
  const bool done = reply_body_.done();
  if (done) {
    reply_ = Reply::done;
    if (keep_upstream_for_ == 0us || !bytes.empty()) net::discard(port_.loop, upstream_);
    release_upstream();
  }
  if (intercept_) {
    intercept_->on_reply(head, head_bytes, body, content, done);
  } else {
    client_.write(head_bytes, body);
    if (done) return exchange_done();
  }
  regulate();
}

// The client sees what it would have seen from the upstream itself: a reply cut short, or none.
void HttpSession::upstream_failed(End end, const net::Failure& why) {
  net::discard(port_.loop, upstream_);
  reply_reader_.reset();
  resends_left_ = 0;
  measure_failure(blast::Problem::cut_short);
  if (reply_ == Reply::done) return intercept_ ? regulate() : exchange_done();
  if (end != End::unreachable) {
    if (intercept_) return intercept_->on_upstream_lost();
    if (end == End::reset && !client_.congested()) return abort();
    last_exchange_ = true;
    return exchange_done();
  }
  const auto& route = *port_.route;
  ++route.counters->unreachable;
  port_.policy.unreachable(route.dependency, why.text);
  if (intercept_) intercept_->on_unreachable(why);
  answer(protocols::proxy_error(
      502, fmt::format("cannot reach {}: {}", route.dependency.name, why.text)));
}

void HttpSession::answer(const protocols::HttpReply& reply) {
  answered_early_ = request_ == Request::body && !request_body_.malformed();
  last_exchange_ = last_exchange_ || draining_ || request_ != Request::done;
  client_.write(reply.bytes(last_exchange_, head_request_));
  exchange_done();
}

void HttpSession::refuse(int status, std::string_view why) {
  ++port_.route->counters->malformed;
  measuring_ = Measuring::nothing;
  if (reply_ == Reply::body || reply_ == Reply::done) return abort();
  if (upstream_) upstream_->reset();
  net::discard(port_.loop, upstream_);
  head_request_ = false;
  last_exchange_ = true;
  answer(protocols::proxy_error(status, why));
}

void HttpSession::measure_head(std::optional<blast::Problem> problem) {
  auto& counters = *port_.route->counters;
  if (measuring_ == Measuring::nothing) return;
  if (measuring_ == Measuring::head) counters.count_wait(port_.loop.now() - began_);
  measuring_ = problem ? Measuring::nothing : Measuring::outcome;
  if (problem) counters.count(*problem);
}

// The exchange has ended early. `mid_reply` is what that counts as once the reply has begun.
void HttpSession::measure_failure(std::optional<blast::Problem> mid_reply) {
  if (reply_ == Reply::body)
    measure_head(mid_reply);
  else if (reply_ == Reply::head || (reply_ == Reply::none && measuring_ == Measuring::head))
    measure_head(blast::Problem::error);
  measuring_ = Measuring::nothing;
}

// To hang up on a stream that is still flowing is the caller's own choice, and no problem.
void HttpSession::measure_departure() {
  measure_failure(silence() >= limits::stalled_reply ? std::optional(blast::Problem::stalled)
                                                     : std::nullopt);
}

// A slow reader slows its source, so nothing piles up here.
void HttpSession::regulate() {
  if (gone()) return;
  const bool intercept_full = intercept_ && intercept_->full();
  const bool sending = request_ == Request::body;
  client_.pause(!pipelined_.empty() ||
                (sending && (intercept_full || (upstream_ && upstream_->congested()))));
  if (upstream_) upstream_->pause(client_.congested() || intercept_full);
}

void HttpSession::end_intercept() {
  if (!intercept_) return;
  intercept_->stop();
  port_.loop.dispose(std::move(intercept_));
}

void HttpSession::exchange_done() {
  end_intercept();
  release_upstream();
  if (upstream_) return regulate();
  if (last_exchange_ || request_ != Request::done) {
    request_ = Request::ignored;
    reply_ = Reply::none;
    pipelined_.clear();
    heard_ = port_.loop.now();
    client_.finish();
    if (client_.peer_finished() && !client_.congested()) return close();
    return regulate();
  }
  reply_ = Reply::done;
  if (client_.congested()) return regulate();
  next_exchange();
}

void HttpSession::next_exchange() {
  if (client_.peer_finished()) return close();
  request_ = Request::head;
  reply_ = Reply::none;
  if (pipelined_.empty()) return client_.pause(false);
  read_requests(std::exchange(pipelined_, {}));
}

void HttpSession::abort() {
  client_.reset();
  close();
}

void HttpSession::close() {
  measure_departure();
  end_intercept();
  net::discard(port_.loop, upstream_);
  leave();
}

void HttpSession::sweep() {
  review();
  if (gone()) return;
  sweep_upstreams();
  if (request_ == Request::done && measuring_ == Measuring::head &&
      port_.loop.now() - began_ >= port_.route->counters->slow_after.load())
    measure_head(std::nullopt);
  const auto quiet = silence();
  if (client_.congested() || (upstream_ && upstream_->congested())) {
    // TCP's own keep-alive and retransmission limits end a peer that has vanished.
    if (request_ == Request::ignored && quiet > limits::idle_client) abort();
  } else if (request_ == Request::ignored) {
    if (quiet > lingering) close();
  } else if (request_ == Request::head && !request_reader_.started()) {
    if (quiet > (draining_ ? lingering : limits::idle_client)) close();
  } else if (request_ == Request::head) {
    if (quiet > limits::request_head) refuse(408, "the request's header took too long");
  } else if (quiet > limits::request_silence) {
    // A stream of HTTP/2 may rightly stay open and silent both ways, as gRPC's do.
    if (client_.peer_finished())
      close();
    else if (request_ == Request::body && reply_ != Reply::body && !client_.paused() &&
             !client_.piped() && !request_body_.ends_at_close())
      refuse(408, "the request's body stopped coming");
  }
}

void HttpSession::drain(bool now) {
  draining_ = true;
  if (now && request_ == Request::head) return close();
  last_exchange_ = last_exchange_ || now;
}

// Clients try again when a connection that they have used before is closed, but not a new one.
bool HttpSession::expendable() const {
  return request_ == Request::head &&
         silence() > (began_ == 0us || request_reader_.started() ? 3000ms : 500ms);
}

bool HttpSession::busy_since(Duration time) const {
  return (request_ == Request::body || request_ == Request::done) && began_ < time;
}

bool HttpSession::polls() const { return awaits_upstream() && intercept_ && intercept_->polls(); }

void HttpSession::review() {
  if (intercept_) intercept_->review();
}

protocols::Relocation HttpSession::relocation() const {
  const auto& route = *port_.route;
  return route.relocation.value_or(protocols::Relocation{})
      .as_seen_from(route.origins(client_tls_, client_host_).client);
}

}  // namespace squall::relay
