#pragma once

#include <list>
#include <memory>
#include <optional>
#include <span>

#include "net/stream.h"
#include "protocols/http/http2_message.h"

namespace squall::relay {

class Http2Link;

// What HTTP/1.1 cannot carry between a client's stream and the upstream's.
struct Http2Extras {
  struct Side {
    protocols::Http2Fields trailers;  // beside a Content-Length
    std::optional<std::uint32_t> reset_code;
  };
  Side client;
  Side upstream;
  // How the upstream's stream ended early: before the upstream had taken it, or with a connection
  // that was open before it.
  enum class Loss { other, unread, reused_connection };
  Loss loss = Loss::other;
};

// One stream of an HTTP/2 connection, as HTTP/1.1 on a pipe whose other end an HttpSession has.
// A client's stream writes a request there and reads the reply; an upstream's does the reverse.
class Http2Stream final : net::Stream::Owner {
 public:
  // An upstream's stream has the id 0 until it has read its request's head.
  Http2Stream(Http2Link& link, std::int32_t id, std::shared_ptr<Http2Extras> extras);

  // What the peer sent.
  void on_field(std::string_view name, std::string_view value);
  void on_fields(bool ended);
  void on_content(std::string_view bytes);
  void on_ended();

  // Fills a DATA frame, as nghttp2's data source.
  std::ptrdiff_t fill(std::span<std::uint8_t> frame, std::uint32_t& flags);
  void on_sent(bool head, bool ended);
  void reset(std::uint32_t code);
  // With no code, its connection was lost.
  void on_closed(std::optional<std::uint32_t> code);

  net::Stream pipe;
  std::shared_ptr<Http2Extras> extras;
  std::list<std::unique_ptr<Http2Stream>>::iterator place;
  bool on_reused_connection = false;

 private:
  void on_data(net::Stream& from, std::string_view bytes) override;
  void on_end(net::Stream& from, net::Stream::End end) override;
  void on_drained(net::Stream& from) override;

  void on_request_head(const protocols::Http2Fields& fields, bool ended, bool too_large);
  void on_reply_head(const protocols::Http2Fields& fields, bool too_large);
  void pass(const std::optional<std::string>& bytes);
  void send_read();
  void send_head(const protocols::Http2Fields& fields, bool last);
  void reset_if_due();
  Http2Extras::Side& own_side() const;
  Http2Extras::Side& other_side() const;
  const protocols::Http2Fields& trailers_to_send() const;

  Http2Link& link_;
  std::int32_t id_;
  protocols::Http1Writer writer_;
  protocols::Http1Reader reader_;
  protocols::Http2Fields fields_;
  std::size_t field_bytes_ = 0;
  std::size_t unacknowledged_ = 0;  // of the peer's window
  std::size_t filled_ = 0;          // of the reader's content
  int heads_received_ = 0;
  int heads_waiting_ = 0;
  bool head_request_ = false;
  bool sent_any_ = false;
  bool sent_all_ = false;
  bool received_all_ = false;
  bool pipe_ended_ = false;
  bool was_reset_ = false;
};

}  // namespace squall::relay
