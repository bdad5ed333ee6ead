#pragma once

#include <optional>
#include <string>

#include "faults/reply_schedule.h"
#include "faults/stream.h"
#include "net/loop.h"
#include "net/stream.h"
#include "tasks/call_policy.h"

#include "protocols/http/sse.h"
#include "protocols/message_stream.h"
#include "protocols/response_stream.h"

namespace squall::relay {

class HttpSession;
struct Route;

// One HTTP exchange that an experiment may follow: it holds the request until the policy has
// decided, carries out the fault, and reports what each side saw.
class Intercept {
 public:
  // `wanted` is how many bytes of the body the policy wants to see; see CallPolicy::interest().
  Intercept(HttpSession& session, const protocols::Head& request,
            std::optional<std::size_t> wanted);
  // Whether the exchange may hold a URL to rewrite, even if no experiment follows it.
  static bool may_relocate(const Route& route, const protocols::Head& request);
  // The same for a queue's URL, on a route whose protocol has a queue API.
  static bool asks_for_queue_url(const Route& route, const protocols::Head& request);
  static bool may_move_card(const Route& route, const protocols::Head& request);

  bool holds_request() const { return stage_ != Stage::forwarded; }
  std::string* request_content() { return stage_ == Stage::gathering ? &content_ : nullptr; }
  void on_request(std::string_view head, std::string_view body, bool done);
  // `body` is as it was on the wire, and `content` the same without chunk framing.
  void on_reply(const protocols::Head* head, std::string_view head_bytes, std::string_view body,
                std::string_view content, bool done);
  // What the client sends once the request has been forwarded.
  void on_client_bytes(std::string_view bytes);
  void on_upstream_lost();
  void on_unreachable(const net::Failure& why);
  // Returns whether the upstream's reply is still worth waiting for.
  bool on_client_finished();

  // Whether it is a receive that must end before its worker is stopped.
  bool polls() const;
  bool full() const;
  void review();
  // Called when the session is done with the exchange.
  void stop();

 private:
  using Outcome = tasks::CallEnd::Outcome;
  // A request is `waiting` for the other replicas of a fleet, `held` by a fault, or only `delayed`.
  enum class Stage { gathering, waiting, held, delayed, forwarded };
  // `silence` is a broken stream that stays open.
  enum class Ending { none, whole, cut, reset, silence };

  // The request, in intercept.cpp.
  void on_timer();
  void hold(std::string_view body);
  void decide(bool whole);
  bool take_turn();
  void act(bool whole);
  void edit_request(const protocols::Head& head, bool whole);
  void fail();
  void forward();
  const Route& route() const;
  bool replays() const;
  const faults::Action& action() const;
  std::string mark() const;

  // The reply, in intercept_reply.cpp.
  void begin_reply(const protocols::Head& head, std::string_view head_bytes);
  void keep(std::string_view content);
  bool abridged() const { return content_.size() < content_size_; }
  void take_whole_reply(bool done);
  std::optional<std::string> rewritten();
  void begin_events(std::string_view head_bytes);
  void take_events(std::string_view content, bool done);
  void break_stream(std::string_view event);
  void queue_event(std::string_view event);
  void flush();

  // A call to a queue, in intercept_queue.cpp.
  const protocols::QueueApi& queue_api() const;
  bool is_receive() const;
  bool may_change_queue_reply() const;
  bool replace_body(const std::string& body);
  void prepare_queue_call();
  bool poll_again();
  void hand_over(const protocols::Reply& reply);
  std::optional<std::string> changed_queue_reply(const std::string& body) const;

  // A reply of framed messages, in intercept_messages.cpp.
  bool begin_messages(const protocols::Head& head);
  void take_messages(std::string_view head_bytes, std::string_view content, bool done);
  void break_messages(std::string_view next);
  void end_messages(const protocols::MessageStream::End& end);
  bool may_break_messages() const;

  // What each side saw, in intercept_report.cpp.
  void report_answer();
  void show_reply(std::string_view text) const;
  void report_unfinished(std::size_t seen);
  void report_departure();
  void report_end(Outcome outcome, const net::Failure& failure = {});
  Outcome outcome_of_reply() const;
  bool amid_answer() const;
  bool got_last_event() const { return last_event_end_ && outbox_.passed() >= *last_event_end_; }

  HttpSession& session_;
  const protocols::Protocol* protocol_;
  net::Timer timer_;
  std::optional<tasks::CallHandle> handle_;
  struct Waiting {
    std::unique_ptr<tasks::FleetBarrier> turn;
    protocols::Request request;
    bool whole = false;
  };
  std::unique_ptr<Waiting> waiting_;
  Stage stage_ = Stage::gathering;
  std::optional<std::size_t> wanted_;
  std::optional<Duration> max_wait_;
  std::string request_head_;
  protocols::Request request_;  // with its body only where the reply is to be recorded

  std::string held_;     // the request, and later a reply that is to be rewritten
  std::string content_;  // of the request, and later of the reply

  struct Poll {
    std::string request;  // for one slice of it
    Duration until{};
  };
  std::optional<Poll> poll_;
  std::vector<std::string> withheld_;  // the ids of deliveries that the worker is not to get
  bool moves_queue_urls_ = false;
  bool changed_message_ = false;

  std::string reply_head_;
  std::string last_framing_;  // the end of a chunked reply, where its trailers are
  std::optional<protocols::Reply> reply_;
  protocols::ResponseStream responses_;
  protocols::EventSplitter events_;
  std::unique_ptr<protocols::MessageStream> messages_;  // set in place of those, where a fault acts
  std::optional<faults::BreakPoint> break_point_;
  std::size_t content_size_ = 0;  // these count bytes of the reply's whole content
  std::size_t events_end_ = 0;
  std::optional<std::size_t> last_event_end_;
  faults::ReplySchedule outbox_;
  Duration release_{};
  Ending ending_ = Ending::none;
  int status_ = 0;
  bool relocates_ = false;
  bool moves_card_ = false;
  bool lists_tools_ = false;
  bool replayed_ = false;
  bool reply_complete_ = false;
  bool event_stream_ = false;
  bool by_event_ = false;  // the stream is passed on event by event, not as it was read
  bool encoded_ = false;
  bool chunked_ = false;
  bool ends_at_close_ = false;
  bool rewriting_ = false;
  bool garbled_ = false;
  bool breaking_ = false;  // no further event is passed on
  bool head_sent_ = false;
  bool ended_ = false;
  bool caller_left_ = false;  // amid the agent's reply
};

}  // namespace squall::relay
