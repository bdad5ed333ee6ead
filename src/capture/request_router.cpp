#include "capture/request_router.h"

#include <fmt/core.h>

#include "base/text.h"

namespace squall::capture {
namespace {

using Reading = protocols::HeadReader::State;

// Of a request in the absolute form, which the head's reader has cut down to the path.
std::optional<Url> origin_named_by(const protocols::Head& request) {
  const auto target = request.raw.substr(request.method.size() + 1);
  const auto scheme = target.find("://");
  if (target.starts_with('/') || scheme == npos) return std::nullopt;
  auto url = parse_url(target.substr(0, target.find_first_of("/? ", scheme + 3)));
  return url && (url->scheme == "http" || url->scheme == "https") ? url : std::nullopt;
}

std::string head_for_next_hop(const protocols::Head& request, const Url& origin, const Url* proxy) {
  auto head =
      fmt::format("{} {}{} HTTP/1.{}\r\n", request.method, proxy != nullptr ? origin.origin() : "",
                  request.target, request.http10 ? 0 : 1);
  for (const auto& [name, value] : request.fields)
    if (!equal_nocase(name, "proxy-connection") && !equal_nocase(name, "proxy-authorization"))
      head.append(name).append(": ").append(value).append("\r\n");
  return head + (proxy != nullptr ? proxy_login(*proxy) : "") + "\r\n";
}

}  // namespace

void RequestRouter::on_data(net::Stream& from, std::string_view bytes) {
  if (&from == &near_) return take(bytes);
  // A reply passes as it came. It is read only to learn where it ends.
  near_.write(bytes);
  read_reply(bytes);
  if (request_ == Part::head && !pipelined_.empty()) take(std::exchange(pipelined_, {}));
  regulate();
}

void RequestRouter::take(std::string_view bytes) {
  while (!bytes.empty() && !over() && request_ != Part::done) {
    if (request_ == Part::head) {
      protocols::Head head;
      const auto state = request_reader_.read_request(bytes, head);
      if (state == Reading::more) break;
      if (state != Reading::done) return complain(400, "the request is malformed or ambiguous");
      // The client has been told that its connection is closed, and could get no reply.
      if (far_ && far_->peer_finished()) return abort();
      route(head);
    }
    send(request_body_.take(bytes, nullptr));
    if (request_body_.malformed()) return abort();
    if (request_body_.done()) request_ = Part::done;
    end_exchange();
  }
  if (!over() && (!pipelined_.empty() || !trim(bytes).empty())) pipelined_ += bytes;
  regulate();
}

void RequestRouter::route(const protocols::Head& request) {
  const auto origin = origin_ ? origin_ : origin_named_by(request);
  if (!origin) return complain(400, "this is a proxy: a request must name its http:// URL in full");
  const auto local_route = local_route_ ? local_route_(*origin, request.target) : nullptr;
  const auto* proxy = local_route ? nullptr : links_.upstream_proxies.proxy_for(*origin);
  const auto& next = local_route ? local_route->url() : proxy != nullptr ? *proxy : *origin;
  if (std::exchange(bound_for_, next.origin()) != next.origin())
    local_route ? dial(local_route) : dial(next);
  send(head_for_next_hop(request, *origin, proxy));
  head_request_ = request.method == "HEAD";
  request_body_.start(request.framing, request.length);
  request_ = Part::body;
  reply_ = Part::head;
}

void RequestRouter::read_reply(std::string_view bytes) {
  while (reply_ == Part::head) {
    protocols::Head head;
    const auto state = reply_reader_.read_reply(bytes, head, head_request_);
    if (state == Reading::more) return;
    if (state == Reading::done && head.status < 200 && head.status != 101) continue;
    reply_ = Part::body;
    if (state == Reading::done)
      reply_body_.start(head);
    else
      reply_body_.start(protocols::Framing::until_close, 0);
    if (state == Reading::done && head.status == 101) {
      request_ = Part::body;
      request_body_.start(protocols::Framing::until_close, 0);
      send(std::exchange(pipelined_, {}));
    }
  }
  if (reply_ != Part::body) return;
  reply_body_.take(bytes, nullptr);
  if (reply_body_.done()) reply_ = Part::done;
  end_exchange();
}

void RequestRouter::end_exchange() {
  if (request_ == Part::done && reply_ == Part::done) request_ = Part::head;
}

// Without squall the client would have had no connection, and so no reply.
void RequestRouter::on_unreachable(const std::string& /*why*/) { abort(); }

}  // namespace squall::capture
