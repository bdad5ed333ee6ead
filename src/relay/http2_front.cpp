#include "relay/http2_front.h"

#include <nghttp2/nghttp2.h>

#include "base/limits.h"
#include "relay/http2_link.h"
#include "relay/http2_upstreams.h"
#include "relay/http_session.h"

namespace squall::relay {
namespace {

// A client that has broken the protocol this often gets no more streams on that connection.
constexpr int http2_violations = 1000;
// Time for the requests that a client sent before it heard of a drain.
constexpr Duration http2_drain_notice = 1s;

class Http2Exchange final : public HttpSession {
 public:
  Http2Exchange(Port& port, Http2Stream& stream, std::shared_ptr<Http2Upstreams> upstreams)
      : HttpSession(port, stream.pipe), extras_(stream.extras), upstreams_(std::move(upstreams)) {}

  // The connection drains, and each stream that it has taken runs to its end.
  void drain(bool /*now*/) override {}
  bool expendable() const override { return false; }

 private:
  // Over HTTP/1.1, a request that cannot be repeated gets a connection for itself alone: its client
  // cannot be shown that a kept one has closed. Only a sign-in outlasts its stream.
  std::shared_ptr<net::Pool> make_own_pool() override {
    return signed_in() ? upstreams_->signed_in(port_) : HttpSession::make_own_pool();
  }

  std::unique_ptr<net::Stream> open_upstream(bool shared) override {
    extras_->upstream = {};
    extras_->loss = Http2Extras::Loss::other;
    auto pipe = upstreams_->open(port_, *this, extras_);
    return pipe ? std::move(pipe) : HttpSession::open_upstream(shared);
  }

  bool may_resend(bool repeatable) const override {
    return extras_->loss == Http2Extras::Loss::unread ||
           (repeatable && extras_->loss == Http2Extras::Loss::reused_connection) ||
           HttpSession::may_resend(repeatable);
  }

  std::shared_ptr<Http2Extras> extras_;
  std::shared_ptr<Http2Upstreams> upstreams_;
};

class Http2Front final : public Http2Link {
 public:
  explicit Http2Front(Port& port) : Http2Link(port, true) {}

  void start(net::Stream& client, std::string_view read) {
    client_.adopt(client);
    on_data(client_, read);
  }

  void drain(bool now) override {
    if (now) return go_away(NGHTTP2_NO_ERROR);
    if (closing() || warned_) return;
    warned_ = port_.loop.now();
    nghttp2_submit_shutdown_notice(session());
    send_soon();
  }

  void sweep() override {
    const bool idle = streams_.empty() && port_.loop.now() - used_ > limits::idle_client;
    if (idle || (warned_ && port_.loop.now() - *warned_ >= http2_drain_notice))
      go_away(NGHTTP2_NO_ERROR);
    Http2Link::sweep();
  }

  bool expendable() const override { return streams_.empty() && port_.loop.now() - used_ > 3s; }

 private:
  void on_request(Http2Stream& stream) override {
    add_session<Http2Exchange>(port_, stream, upstreams_);
  }

  void on_violation() override {
    ++port_.route->counters->malformed;
    ++violations_;
    if (violations_ == http2_violations) go_away(NGHTTP2_ENHANCE_YOUR_CALM);
  }

  void on_closing() override { upstreams_->retire(); }

  std::shared_ptr<Http2Upstreams> upstreams_ = std::make_shared<Http2Upstreams>();
  std::optional<Duration> warned_;
  int violations_ = 0;
};

}  // namespace

void serve_http2(Port& port, net::Stream& client, std::string_view read, bool draining) {
  auto& front = add_session<Http2Front>(port);
  front.start(client, read);
  if (draining) front.drain(false);
}

}  // namespace squall::relay
