#include "relay/intercept.h"

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"
#include "protocols/http/call.h"
#include "protocols/http/credential.h"
#include "protocols/queue_api.h"
#include "protocols/remote_task.h"
#include "protocols/signature.h"
#include "relay/http_session.h"

// The request's way to the upstream, or to a fault that answers in its place.
namespace squall::relay {
namespace {

using Break = faults::Action::Break;

// How long in all to wait for a body before deciding without it. A client that expects
// "100 Continue" sends none until the upstream has the head, and a chunked one may be a stream.
Duration observed_timeout_for(const protocols::Head& request) {
  if (!request.field("expect").empty()) return 0us;
  return request.framing == protocols::Framing::chunked ? 250ms : 1000ms;
}

}  // namespace

Intercept::Intercept(HttpSession& session, const protocols::Head& request,
                     std::optional<std::size_t> wanted)
    : session_(session),
      protocol_(&session.port_.policy.protocol_for(route().dependency, request)),
      timer_(session.port_.loop, [this] { on_timer(); }),
      wanted_(wanted),
      max_wait_(observed_timeout_for(request)),
      request_head_(request.raw),
      relocates_(may_relocate(route(), request)),
      moves_card_(may_move_card(route(), request)) {
  moves_queue_urls_ =
      protocol_->queue_api != nullptr && queue_api().asks_for_url(request) && !route().intercepted;
  if (!replays()) return;
  // Only a whole request can be looked up, and there may be no upstream to ask for it.
  max_wait_.reset();
  if (!request.field("expect").empty()) session_.client_.write("HTTP/1.1 100 Continue\r\n\r\n");
}

bool Intercept::may_relocate(const Route& route, const protocols::Head& request) {
  return route.relocation &&
         (protocols::is_discovery(request.target) || contains(request.target, "resource=") ||
          contains_nocase(request.field("content-type"), "x-www-form-urlencoded"));
}

bool Intercept::may_move_card(const Route& route, const protocols::Head& request) {
  return route.moves_card && !route.intercepted && protocols::is_agent_card(request.target);
}

const Route& Intercept::route() const { return *session_.port_.route; }

bool Intercept::replays() const { return wanted_ && route().replayer; }

const faults::Action& Intercept::action() const {
  static const faults::Action none;
  return handle_ ? handle_->action : none;
}

std::string Intercept::mark() const {
  return handle_->experiment.empty()
             ? ""
             : fmt::format("x-squall-experiment: {}\r\n", handle_->experiment);
}

bool Intercept::full() const {
  return outbox_.size() > limits::held_reply_bytes ||
         ((stage_ == Stage::waiting || stage_ == Stage::delayed) &&
          held_.size() > limits::inspected_body_bytes);
}

void Intercept::on_timer() {
  if (stage_ == Stage::gathering)
    decide(false);
  else if (stage_ == Stage::waiting && !waiting_->turn->has_come())
    timer_.after(1ms);
  else if (stage_ == Stage::waiting)
    act(take_turn());
  else if (stage_ == Stage::held)
    fail();
  else if (stage_ == Stage::delayed)
    forward();
  else
    flush();
  session_.regulate();
}

void Intercept::on_request(std::string_view head, std::string_view body, bool done) {
  if (stage_ == Stage::held) return hold(body);
  held_.append(head).append(body);
  if (stage_ != Stage::gathering) return;
  // A retry must be seen as far as its first attempt was, however its chunks and reads fall.
  const auto wanted = wanted_.value_or(limits::key_search_bytes);
  if (done || content_.size() >= wanted || held_.size() >= 2 * wanted + request_head_.size() ||
      max_wait_ == 0us)
    return decide(done);
  // A body that keeps arriving in bulk is an upload and not a stream, so the wait starts again.
  const auto passes_a_mark = held_.size() % limits::read_bytes < body.size();
  if (max_wait_ && (!head.empty() || passes_a_mark)) timer_.after(*max_wait_);
}

// The client is not slowed, as its hanging up would then wait unseen behind the unread body. Only a
// gateway, whose handles name their experiment, ever lets a request through after all.
void Intercept::hold(std::string_view body) {
  const bool may_pass = action().breaks == Break::hang && !handle_->experiment.empty();
  if (may_pass && !held_.empty() && held_.size() + body.size() <= limits::held_request_bytes)
    held_ += body;
  else
    std::string().swap(held_);
}

void Intercept::decide(bool whole) {
  timer_.cancel();
  auto& policy = session_.port_.policy;
  const auto head = protocols::parse_request(request_head_);
  lists_tools_ = route().tools && whole && protocols::may_list_tools(content_);
  if (lists_tools_) request_ = protocols::describe_request(head, "", content_, route().protocol());
  if (wanted_ && policy.selects(route().dependency, head, content_)) {
    auto request =
        protocols::describe_request(head, route().dependency.upstream.path,
                                    std::string_view(content_).substr(0, whole ? npos : *wanted_),
                                    *protocol_, route().dependency.upstream.address.host);
    if (route().tools) route().tools->annotate(request);
    // Where only the start of a long request is seen, its length helps to tell it from others.
    if (!whole) request.body.append("\n").append(head.field("content-length"));
    if (relocates_ && request.grant)
      request.unseen = protocols::misaddressed_assertion(content_, session_.relocation());
    if (request.opaque) ++route().counters->opaque;
    request_ = {.verb = request.verb,
                .path = request.path,
                .body = replays() ? request.body : "",
                .write = request.write,
                .credential = request.credential,
                .queue = request.queue,
                .api = request.api,
                .rpc = request.rpc,
                .service = request.service,
                .content_type = request.content_type,
                .dialect = request.dialect,
                .failure_members = request.failure_members};
    if (auto turn = policy.turn()) {
      waiting_ = std::make_unique<Waiting>(Waiting{std::move(turn), std::move(request), whole});
      stage_ = Stage::waiting;
      return timer_.after(1ms);
    }
    if (auto handle = policy.begin(route().dependency, std::move(request), &head))
      handle_.emplace(std::move(*handle));
  }
  act(whole);
}

// Returns whether the whole request was seen.
bool Intercept::take_turn() {
  timer_.cancel();
  const auto waited = std::exchange(waiting_, nullptr);
  if (auto handle = waited->turn->take(route().dependency, protocols::parse_request(request_head_),
                                       waited->request))
    handle_.emplace(std::move(*handle));
  return waited->whole;
}

void Intercept::act(bool whole) {
  const auto head = protocols::parse_request(request_head_);
  if (handle_ && handle_->treated) session_.measuring_ = HttpSession::Measuring::nothing;
  if (handle_ && request_.queue && whole) prepare_queue_call();
  edit_request(head, whole);
  relocates_ = relocates_ && protocols::is_discovery(head.target);
  std::string().swap(request_head_);
  std::string().swap(content_);

  if (action().forwards() && action().hold > 0us) {
    stage_ = Stage::delayed;
    return timer_.after(action().hold);
  }
  if (action().forwards()) return forward();
  stage_ = Stage::held;
  if (action().breaks != Break::hang) timer_.after(action().delay);
}

void Intercept::edit_request(const protocols::Head& original, bool whole) {
  // A compressed stream cannot be broken between two events, and a request that names no
  // encoding allows any.
  const bool wants_plain =
      (action().stream || (handle_ && action().event_delay > 0us && request_.api != nullptr)) &&
      !protocols::signs_field(original, "accept-encoding") &&
      (!original.upgrade || handle_->experiment.empty());
  if (!wants_plain && !relocates_ && !action().spoils_tokens && !action().request_body) return;
  const auto head = protocols::parse_request(held_);
  auto text = action().spoils_tokens ? protocols::with_spoiled_tokens(head) : std::string(head.raw);
  if (wants_plain)
    text = protocols::head_for_plain_messages(protocols::parse_request(text)) +
           "Accept-Encoding: identity\r\n\r\n";
  if (relocates_ && contains(original.target, "resource="))
    text = protocols::with_real_resource(text, session_.relocation()).value_or(text);
  auto body = whole && !protocols::signs_host(original) ? action().request_body : std::nullopt;
  if (relocates_ && whole && !body)
    body = protocols::with_real_resource(content_, session_.relocation());
  if (body)
    text = fmt::format("{}Content-Length: {}\r\n\r\n",
                       protocols::head_for_new_body(protocols::parse_request(text)), body->size());
  held_ = text + (body ? *body : held_.substr(head.raw.size()));
}

void Intercept::fail() {
  if (action().breaks == Break::reset) {
    report_end(Outcome::reset);
    return session_.abort();
  }
  const auto& refusal = action().refusal;
  // The success of an RPC is a response with the request's id, which its protocol must make.
  const bool as_given = refusal.kind == protocols::Refusal::Kind::given &&
                        (request_.rpc.id.empty() || refusal.status / 100 != 2);
  auto reply = as_given ? refusal.given : protocol_->refuse(refusal, request_);
  reply.fields += mark();
  const auto bytes = reply.bytes(false);
  reply_ =
      protocols::describe_reply(protocols::parse_reply(bytes), reply.body, *protocol_, request_);
  status_ = reply_->status;
  report_end(Outcome::error);
  session_.answer(reply);
}

void Intercept::forward() {
  stage_ = Stage::forwarded;
  const auto request = std::exchange(held_, {});
  if (const auto recorded = replays() ? route().replayer->reply_to(request_) : std::nullopt) {
    replayed_ = true;
    session_.reply_ = HttpSession::Reply::head;
    return session_.read_reply(recorded->bytes(false, session_.head_request_));
  }
  session_.forward(request);
  if (!handle_ && !relocates_ && !moves_card_ && !lists_tools_ && !replays() && !is_receive() &&
      !moves_queue_urls_)
    session_.end_intercept();
}

void Intercept::review() {
  const auto release = handle_ && !ended_ ? handle_->release() : tasks::Release::not_yet;
  if (release == tasks::Release::not_yet) return;
  auto& action = handle_->action;
  if (stage_ == Stage::held && action.breaks == Break::hang &&
      (release == tasks::Release::drop || held_.empty()))
    action.breaks = Break::reset;
  if (stage_ == Stage::held && action.breaks != Break::hang) return timer_.after(0us);
  // A reply that is already lost cannot be given back, nor the rest of a broken stream.
  if (reply_head_.empty() || action.breaks != Break::lose_reply) action.breaks = Break::none;
  if (ending_ == Ending::silence) ending_ = Ending::reset;
  if (!breaking_) action.stream.reset();
  break_point_.reset();
  action.network.reset();
  action.delay = action.event_delay = release_ = 0us;
  outbox_.release();
  if (stage_ == Stage::held)
    forward();
  else if (!outbox_.empty() || ending_ == Ending::reset)
    flush();
  session_.regulate();
}

void Intercept::stop() {
  timer_.cancel();
  if (waiting_) take_turn();
  if (!ended_) report_departure();
  handle_.reset();
}

}  // namespace squall::relay
