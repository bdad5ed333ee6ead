#pragma once

#include <memory>
#include <optional>
#include <string>

#include "protocols/http/body.h"
#include "protocols/refusal.h"
#include "relay/session.h"

namespace squall::relay {

class Intercept;
class Signer;

// Relays HTTP/1.1, one exchange at a time, passing bodies on as they come. An exchange that an
// experiment follows goes through an Intercept.
class HttpSession : public Session {
 public:
  HttpSession(Port& port, Fd socket);
  ~HttpSession() override;

  void sweep() override;
  void drain(bool now) override;
  void review() override;
  bool expendable() const override;
  bool busy_since(Duration time) const override;
  bool awaits_upstream() const override { return upstream_ && reply_ != Reply::done; }
  bool polls() const override;

 protected:
  // For a client at the other end of a pipe.
  HttpSession(Port& port, net::Stream& client);
  // Where the client's own connections to the upstream wait between its requests.
  virtual std::shared_ptr<net::Pool> make_own_pool();
  // One that is `shared` may have served other clients, and any other is new.
  virtual std::unique_ptr<net::Stream> open_upstream(bool shared);
  // Whether a request may go again, now that its upstream has ended with no reply.
  virtual bool may_resend(bool repeatable) const;
  bool signed_in() const { return signed_in_; }

 private:
  friend class Intercept;
  // `ignored`: the connection is closing, and the rest of the request is read only so that the
  // kernel does not answer it with a reset, which could destroy the reply.
  enum class Request : std::uint8_t { head, body, done, ignored };
  enum class Reply : std::uint8_t { none, head, body, done };
  // What is still to be counted of this exchange, for the health of untreated traffic.
  enum class Measuring : std::uint8_t { nothing, head, outcome };

  void on_data(net::Stream& from, std::string_view bytes) override;
  void on_end(net::Stream& from, net::Stream::End end) override;
  void on_drained(net::Stream& from) override;

  void read_opening(std::string_view bytes);
  void read_requests(std::string_view bytes);
  void read_request_head(std::string_view& bytes);
  void answer_check(const protocols::Head& request);
  void write_forwarded(const protocols::Head& request);
  bool reads_socket(const protocols::Head& request) const;
  void read_request_body(std::string_view head, std::string_view& bytes);
  void client_finished();

  void read_reply(std::string_view bytes);
  void hand_over_socket(const protocols::Head& reply, std::string_view rest);
  bool read_reply_head(std::string_view& bytes);
  std::optional<std::string> head_for_client(const protocols::Head& reply, bool closing) const;
  protocols::Relocation relocation() const;
  void relay(const protocols::Head* head, std::string_view head_bytes, std::string_view& bytes);
  void upstream_failed(net::Stream::End end, const net::Failure& why);

  // In http_session_upstream.cpp.
  void classify(const protocols::Head& request);
  void take_upstream();
  void forward(std::string_view first, std::string_view second = {});
  void send(std::string_view first, std::string_view second);
  // Sends the whole request once more, its reply having been set aside.
  void forward_again(std::string_view request);
  bool resend(net::Stream::End end);
  void release_upstream();
  void sweep_upstreams();

  void answer(const protocols::HttpReply& reply);
  void refuse(int status, std::string_view why);
  void measure_head(std::optional<blast::Problem> problem);
  void measure_failure(std::optional<blast::Problem> mid_reply);
  void measure_departure();
  void regulate();
  void end_intercept();
  void exchange_done();
  void next_exchange();
  void abort();
  void close();

  std::unique_ptr<net::Stream> upstream_;
  std::shared_ptr<net::Pool> own_pool_;
  std::unique_ptr<Intercept> intercept_;
  std::unique_ptr<Signer>
      signer_;  // set if the request is signed for a Host that is not the upstream's
  protocols::HeadReader request_reader_;
  protocols::HeadReader reply_reader_;
  protocols::BodyFramer request_body_;
  protocols::BodyFramer reply_body_;
  std::string pipelined_;
  std::string sent_;         // the request, while it may have to go again
  std::string client_host_;  // its Host field
  std::string handshake_;    // the request, if it opens a model's socket that squall is to read
  int resends_left_ = 0;
  std::optional<net::Stream::End> lost_as_;  // of an earlier attempt that may have arrived
  Duration began_{};
  Duration keep_upstream_for_{};
  Request request_ = Request::head;
  Reply reply_ = Reply::none;
  bool client_tls_ = false;
  bool repeatable_ = false;
  bool signed_in_ = false;
  bool upstream_is_own_ = false;
  bool upstream_reused_ = false;
  bool head_request_ = false;
  bool http10_request_ = false;
  bool wants_upgrade_ = false;
  bool last_exchange_ = false;
  bool answered_early_ = false;  // by squall, before the request's end
  bool draining_ = false;
  Measuring measuring_ = Measuring::nothing;
};

}  // namespace squall::relay
