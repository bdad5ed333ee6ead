#pragma once

#include <deque>
#include <optional>
#include <string>

#include "proxy/loop.h"
#include "tasks/desk.h"
#include "wire/sse.h"

namespace squall::proxy {

class HttpSession;

// One HTTP exchange that an experiment may follow: it holds the request until the desk has
// decided, carries out the fault, and reports what each side saw.
class Intercept {
 public:
  Intercept(HttpSession& session, const wire::Head& request, std::size_t wanted);

  bool holds_request() const { return stage_ != Stage::forwarded; }
  std::string* request_content() { return stage_ == Stage::gathering ? &content_ : nullptr; }
  void on_request(std::string_view head, std::string_view body, bool done);
  // `body` is as it was on the wire, and `content` the same without chunk framing.
  void on_reply(const wire::Head* head, std::string_view head_bytes, std::string_view body,
                std::string_view content, bool done);
  void on_upstream_lost();
  void on_unreachable(const std::string& why);
  // Returns whether the upstream's reply is still worth waiting for.
  bool on_client_finished();

  bool full() const;
  void review();
  // The session is done with it.
  void stop();

 private:
  using Outcome = history::CallEnd::Outcome;
  enum class Stage { gathering, held, forwarded };
  enum class Ending { none, whole, cut, reset };
  struct Piece {
    Duration due;
    std::string bytes;
  };

  void on_timer();
  void decide(bool whole);
  void fail();
  std::string mark() const;
  void forward();
  void begin_reply(const wire::Head& head, std::string_view head_bytes);
  void report_answer();
  std::optional<std::string> rewritten();
  void queue_events(std::string_view content, bool done);
  void queue(std::string bytes);
  void flush();
  Outcome outcome_of_reply() const;
  void report_departure();
  void report_end(Outcome outcome, std::string detail = "");

  HttpSession& session_;
  Timer timer_;
  std::optional<tasks::Ticket> ticket_;
  Stage stage_ = Stage::gathering;
  std::size_t wanted_;
  Duration patience_;
  std::string request_head_;
  std::string held_;     // the request, and later a reply that is to be rewritten
  std::string content_;  // of the request, and later of the reply

  std::string reply_head_;
  std::optional<wire::Reply> reply_;
  wire::EventSplitter events_;
  std::deque<Piece> pieces_;
  std::size_t queued_bytes_ = 0;
  Duration release_{};
  Ending ending_ = Ending::none;
  int status_ = 0;
  bool discovery_ = false;
  bool event_stream_ = false;
  bool encoded_ = false;
  bool chunked_ = false;
  bool rewriting_ = false;
  bool garbled_ = false;
  bool head_sent_ = false;
  bool ended_ = false;
};

}  // namespace squall::proxy
