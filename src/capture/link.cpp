#include "capture/link.h"

#include "protocols/refusal.h"

namespace squall::capture {

void Links::drop(const void* connection) {
  if (auto kept = open.extract(connection)) loop.dispose(std::move(kept.mapped()));
}

void Link::dial(const std::shared_ptr<const net::Destination>& destination) {
  net::discard(links_.loop, far_);
  far_ = std::make_unique<net::Stream>(links_.loop, *this, destination);
}

void Link::dial(const Url& origin) {
  net::discard(links_.loop, far_);
  note_other_host();
  finding_ = true;
  links_.lookups.find(origin, [this, weak = weak_from_this()](const auto& destination) {
    if (weak.expired() || over_) return;
    finding_ = false;
    if (!destination) return on_unreachable("too many names are being looked up");
    dial(destination);
    send(std::exchange(unsent_, {}));
    regulate();
  });
}

void Link::note_other_host() {
  to_other_host_ = links_.to_other_host;
  ++links_.other_hosts_dialled;
}

void Link::send(std::string_view bytes) {
  if (finding_)
    unsent_ += bytes;
  else if (far_)
    far_->write(bytes);
}

// The connection stays open until the client closes it, since a reset could discard the reply.
void Link::complain(int status, const std::string& why) {
  over_ = true;
  finding_ = false;
  net::discard(links_.loop, far_);
  near_.write(protocols::proxy_error(status, why).bytes(true));
  near_.finish();
  regulate();
}

void Link::abort() {
  over_ = true;
  near_.reset();
  if (far_) far_->reset();
  links_.drop(this);
}

void Link::regulate() {
  near_.pause(!over_ &&
              (finding_ || holds_input() || (far_ && (far_->congested() || !far_->connected()))));
  if (far_) far_->pause(near_.congested());
  const bool far_done = far_ ? far_->peer_finished() && !far_->congested() : !finding_;
  if (!far_done || !near_.peer_finished() || near_.congested()) return;
  over_ = true;
  near_.close();
  net::discard(links_.loop, far_);
  links_.drop(this);
}

void Link::on_drained(net::Stream& /*from*/) { regulate(); }

void Link::on_end(net::Stream& from, net::Stream::End end) {
  if (end == net::Stream::End::unreachable) return on_unreachable(from.failure().text);
  if (end == net::Stream::End::reset) return abort();
  if (&from != &near_)
    near_.finish();
  else if (far_)
    far_->finish();
  regulate();
}

}  // namespace squall::capture
