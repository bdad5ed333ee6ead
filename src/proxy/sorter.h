#pragma once

#include <optional>

#include "proxy/link.h"
#include "wire/http_body.h"
#include "wire/http_head.h"

namespace squall::proxy {

// Sends each HTTP/1.1 request of one connection where it belongs. A client may use its connection
// to a proxy for any host, and its connection to a host for any dependency there.
class Sorter final : public Link {
 public:
  // Where squall itself serves a request; null sends it to its host.
  using Door =
      std::function<std::shared_ptr<const Destination>(const Url& origin, std::string_view target)>;

  // With no `origin`, each request must name its own.
  Sorter(Links& links, Fd socket, ssl_ctx_st* tls, std::optional<Url> origin, Door door)
      : Link(links, std::move(socket), tls), origin_(std::move(origin)), door_(std::move(door)) {}

  void take(std::string_view bytes);

 private:
  enum class Part : std::uint8_t { head, body, done };

  void on_data(Stream& from, std::string_view bytes) override;
  void on_unreachable(const std::string& why) override;
  bool holds_input() const override { return !pipelined_.empty(); }
  void route(const wire::Head& request);
  void read_reply(std::string_view bytes);
  void end_exchange();

  std::optional<Url> origin_;
  Door door_;
  std::string bound_for_;  // what the far connection leads to
  std::string pipelined_;
  wire::HeadReader request_reader_;
  wire::HeadReader reply_reader_;
  wire::BodyFramer request_body_;
  wire::BodyFramer reply_body_;
  Part request_ = Part::head;
  Part reply_ = Part::done;
  bool head_request_ = false;
};

}  // namespace squall::proxy
