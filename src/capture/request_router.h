#pragma once

#include <optional>

#include "capture/link.h"
#include "protocols/http/body.h"
#include "protocols/http/head.h"

namespace squall::capture {

// Sends each HTTP/1.1 request of one connection where it belongs. A client may use its connection
// to a proxy for any host, and its connection to a host for any dependency there.
class RequestRouter final : public Link {
 public:
  // Where squall itself serves a request; null sends it to its host.
  using LocalRoute = std::function<std::shared_ptr<const net::Destination>(
      const Url& origin, std::string_view target)>;

  // With no `origin`, each request must name its own.
  RequestRouter(Links& links, Fd socket, ssl_ctx_st* tls, std::optional<Url> origin,
                LocalRoute local_route)
      : Link(links, std::move(socket), tls),
        origin_(std::move(origin)),
        local_route_(std::move(local_route)) {}

  void take(std::string_view bytes);

 private:
  enum class Part : std::uint8_t { head, body, done };

  void on_data(net::Stream& from, std::string_view bytes) override;
  void on_unreachable(const std::string& why) override;
  bool holds_input() const override { return !pipelined_.empty(); }
  void route(const protocols::Head& request);
  void read_reply(std::string_view bytes);
  void end_exchange();

  std::optional<Url> origin_;
  LocalRoute local_route_;
  std::string bound_for_;  // what the far connection leads to
  std::string pipelined_;
  protocols::HeadReader request_reader_;
  protocols::HeadReader reply_reader_;
  protocols::BodyFramer request_body_;
  protocols::BodyFramer reply_body_;
  Part request_ = Part::head;
  Part reply_ = Part::done;
  bool head_request_ = false;
};

}  // namespace squall::capture
