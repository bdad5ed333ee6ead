#include "base/limits.h"
#include "relay/http_session.h"
#include "relay/signer.h"

// Which connection carries a request to the upstream, and when the request is sent again.
//
// An upstream may close an idle connection just as a request is on its way. A request that can be
// repeated is then sent again, so it may take any connection. Any other goes only on a connection
// that was made for its client, and so runs no risk that the client would not have run itself.
namespace squall::relay {

void HttpSession::classify(const protocols::Head& request) {
  signed_in_ = signed_in_ || protocols::signs_in_connection(request);
  repeatable_ = !signed_in_ && protocols::is_idempotent(request) &&
                request.framing != protocols::Framing::chunked &&
                request.length <= limits::resent_request_bytes;
  if (!repeatable_ && !own_pool_) own_pool_ = make_own_pool();
}

// A client whose sign-in has gone with the upstream's connection must learn of that.
std::shared_ptr<net::Pool> HttpSession::make_own_pool() {
  return std::make_shared<net::Pool>(port_.loop, port_.route->destination, [this] {
    if (signed_in_ && !gone()) drain(true);
  });
}

std::unique_ptr<net::Stream> HttpSession::open_upstream(bool shared) {
  return shared ? port_.pool.take(*this) : port_.pool.dial(*this);
}

void HttpSession::take_upstream() {
  if (own_pool_) upstream_ = own_pool_->take_idle(*this, !repeatable_);
  upstream_is_own_ = upstream_ || !repeatable_;
  if (!upstream_) upstream_ = open_upstream(repeatable_);
  upstream_reused_ = upstream_->connected();
  // A stream of HTTP/2 may be turned away unread, whatever its method.
  resends_left_ = upstream_->piped() || (repeatable_ && upstream_reused_) ? limits::resends : 0;
  lost_as_.reset();
  sent_.clear();
}

void HttpSession::forward(std::string_view first, std::string_view second) {
  if (!signer_ || signer_->is_done()) return send(first, second);
  const auto ready = signer_->take(std::string(first).append(second));
  if (signer_->owes_continue()) client_.write("HTTP/1.1 100 Continue\r\n\r\n");
  if (!ready.empty()) send(ready, {});
}

void HttpSession::forward_again(std::string_view request) {
  const auto& route = *port_.route;
  if (signer_) signer_ = std::make_unique<Signer>(*route.keyring, route.url, route.host);
  reply_ = Reply::none;
  forward(request);
}

void HttpSession::send(std::string_view first, std::string_view second) {
  if (reply_ == Reply::none) {
    take_upstream();
    reply_ = Reply::head;
  }
  if (sent_.size() + first.size() + second.size() >
      limits::http_head_bytes + limits::resent_request_bytes)
    resends_left_ = 0;
  if (resends_left_ > 0) sent_.append(first).append(second);
  if (upstream_) upstream_->write(first, second);
}

bool HttpSession::may_resend(bool repeatable) const { return repeatable && upstream_reused_; }

// Returns whether the request was sent again. If the client has left, the upstream closed for that
// reason, and nothing is resent.
bool HttpSession::resend(net::Stream::End end) {
  if (resends_left_ == 0 || reply_reader_.started() || client_.peer_finished() ||
      !may_resend(repeatable_))
    return false;
  --resends_left_;
  if (repeatable_) lost_as_ = end;
  net::discard(port_.loop, upstream_);
  upstream_ = open_upstream(false);
  upstream_reused_ = false;
  upstream_->write(sent_);
  regulate();
  return true;
}

// An upstream may answer before it has the whole request, and is still owed the rest.
void HttpSession::release_upstream() {
  if (!upstream_ || request_ != Request::done || upstream_->congested()) return;
  if (!upstream_is_own_) return port_.pool.give(std::move(upstream_), keep_upstream_for_);
  if (last_exchange_) return net::discard(port_.loop, upstream_);
  own_pool_->give(std::move(upstream_), signed_in_ ? limits::idle_client : keep_upstream_for_);
}

// So that an idle client holds no buffer and, before long, no connection to the upstream.
void HttpSession::sweep_upstreams() {
  if (own_pool_) own_pool_->sweep();
  if (resends_left_ == 0) std::string().swap(sent_);
}

}  // namespace squall::relay
