#include "relay/http2_upstreams.h"

#include <nghttp2/nghttp2.h>

#include <algorithm>

#include "base/limits.h"
#include "relay/http2_link.h"

namespace squall::relay {
namespace {

// How long an upstream that showed that it has no HTTP/2 is not asked again.
constexpr Duration http1_remembered = 60s;
// What RFC 9113 advises every server to allow, and so the guess until it has said.
constexpr std::size_t http2_assumed_streams = 100;
// A frame's type follows three bytes of length.
constexpr std::size_t http2_type_at = 3;

}  // namespace

// No request is read from its pipe until the server's SETTINGS have come. So where they do not,
// it can go over HTTP/1.1 and still be sent only once.
class Http2Upstreams::Link final : public Http2Link {
 public:
  Link(Port& port, std::shared_ptr<Http2Upstreams> group)
      : Http2Link(port, false), group_(std::move(group)) {
    group_->links_.push_back(this);
    client_.dial(port.route->destination, true);
  }
  ~Link() override { std::erase(group_->links_, this); }

  bool has_room() const {
    if (closing() || draining_ || client_.generation() != destination().generation()) return false;
    if (!ready_) return streams_.size() < http2_assumed_streams;
    return nghttp2_session_check_request_allowed(session()) != 0 &&
           streams_.size() < nghttp2_session_get_remote_settings(
                                 session(), NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
  }

  void carry(net::Stream& pipe, std::shared_ptr<Http2Extras> extras) {
    auto& stream = add(0, std::move(extras));
    stream.pipe.join(pipe);
    stream.pipe.pause(!ready_);
    stream.on_reused_connection = ready_;
  }

  void drain(bool /*now*/) override {
    draining_ = true;
    send_soon();
  }

  void sweep() override {
    if (streams_.empty() && port_.loop.now() - used_ > limits::idle_upstream) drain(true);
    if (!ready_ && !closing() && client_.connected() && silence() > limits::connect)
      return fall_back(false);
    Http2Link::sweep();
  }

  bool expendable() const override { return streams_.empty(); }

 private:
  const net::Destination& destination() const { return *port_.route->destination; }

  bool prepare() override {
    if (streams_.empty() && (draining_ || group_->retired_)) {
      draining_ = true;
      if (!ready_) {
        close();
        return false;
      }
      go_away(NGHTTP2_NO_ERROR);
    }
    return client_.connected();
  }

  void on_drained(net::Stream& from) override {
    if (destination().tls() != nullptr && !client_.agreed_http2()) return fall_back(true);
    Http2Link::on_drained(from);
  }

  void on_data(net::Stream& from, std::string_view bytes) override {
    if (received_ <= http2_type_at && http2_type_at < received_ + bytes.size() &&
        bytes[http2_type_at - received_] != NGHTTP2_SETTINGS)
      return fall_back(true);
    received_ += bytes.size();
    Http2Link::on_data(from, bytes);
  }

  void on_settings() override {
    if (std::exchange(ready_, true)) return;
    for (const auto& stream : streams_) stream->pipe.pause(false);
  }

  // Some servers of HTTP/1.1 hang up on the preface, but so does any server that is stopping.
  void on_end(net::Stream& from, net::Stream::End end) override {
    if (end == net::Stream::End::unreachable)
      for (const auto& stream : streams_) stream->pipe.refuse(from.failure());
    else if (!ready_ && destination().tls() == nullptr)
      return fall_back(false);
    close();
  }

  void fall_back(bool certain) {
    if (certain) destination().lacks_http2_until = port_.loop.now() + http1_remembered;
    for (const auto& stream : streams_) stream->pipe.divert(port_.route->destination);
    close();
  }

  std::shared_ptr<Http2Upstreams> group_;
  std::size_t received_ = 0;
  bool ready_ = false;
  bool draining_ = false;
};

std::unique_ptr<net::Stream> Http2Upstreams::open(Port& port, net::Stream::Owner& owner,
                                                  std::shared_ptr<Http2Extras> extras) {
  const auto found = std::ranges::find_if(links_, &Link::has_room);
  const bool lacking = port.loop.now() < port.route->destination->lacks_http2_until.load();
  if (found == links_.end() && lacking) return nullptr;
  auto& link = found != links_.end() ? **found : add_session<Link>(port, shared_from_this());
  auto pipe = std::make_unique<net::Stream>(port.loop, owner);
  link.carry(*pipe, std::move(extras));
  return pipe;
}

std::shared_ptr<net::Pool> Http2Upstreams::signed_in(Port& port) {
  if (!signed_in_) signed_in_ = std::make_shared<net::Pool>(port.loop, port.route->destination);
  return signed_in_;
}

void Http2Upstreams::retire() {
  retired_ = true;
  for (auto* link : links_) link->send_soon();
}

}  // namespace squall::relay
