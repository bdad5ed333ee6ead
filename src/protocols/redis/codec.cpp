#include <algorithm>
#include <list>
#include <utility>

#include "base/limits.h"
#include "base/text.h"
#include "protocols/redis/call.h"
#include "protocols/redis/empty_queue.h"
#include "protocols/redis/subscriptions.h"

namespace squall::protocols {
namespace {

bool ends_transaction(std::string_view verb) {
  return verb == "EXEC" || verb == "DISCARD" || verb == "RESET";
}

// Redis answers commands in the order in which they came. A command that nobody watches is only
// framed and counted, and so is its reply.
class RedisCodec final : public Codec {
 public:
  explicit RedisCodec(Sink& sink) : sink_(sink) {}

  void feed(Side from, std::string_view bytes) override {
    from == Side::client ? read_commands(bytes) : read_replies(bytes);
  }

  void closed(Side side) override {
    if (side == Side::client) {
      sink_.pass(Side::server, std::exchange(command_, {}));
      return sink_.finish();
    }
    sink_.pass(Side::client, std::exchange(reply_, {}));
    if (owes_replies()) sink_.count(Sink::Tally::error, 1);
  }

  // Redis forgets a blocked receive once its client has finished sending.
  void review() override {
    for (const auto& command : owed_)
      if (command.forwarded && command.if_empty && command.if_empty->after > 0us &&
          !sink_.delivers(*command.request.queue))
        return sink_.finish();
  }

  Status status() const override {
    return {.idle = !owes_replies() && !hung_ && !in_transaction_ && commands_.between_values() &&
                    replies_.between_values(),
            .full = owed_.size() > limits::open_calls,
            .amid_request = !commands_.between_values() && !unpaired_};
  }

 private:
  using Arguments = std::vector<std::string>;
  struct Command {
    Request request;
    CallId call = 0;
    std::uint64_t unwatched_before = 0;  // replies that come before this command's
    std::string own_reply;               // squall's, in place of the server's
    std::optional<EmptyReply> if_empty;  // of a receive
    bool forwarded = false;
    bool in_transaction = false;
    std::size_t confirmations = 0;  // still owed, if it changes subscriptions

    bool receives() const {
      return request.queue && request.queue->kind == QueueCommand::Kind::receive;
    }
  };

  bool owes_replies() const { return !owed_.empty() || unwatched_ > 0; }
  bool next_is_watched() const { return !owed_.empty() && owed_.front().unwatched_before == 0; }

  void read_commands(std::string_view bytes) {
    const auto watch = sink_.watch();
    const bool understood = !commands_.malformed();
    std::uint64_t count = 0;
    // A command whose reply is to be lost must still reach Redis whole.
    while (!bytes.empty() && !unpaired_ && !(ending_ && commands_.between_values())) {
      if (commands_.between_values()) {
        if (!in_transaction_)
          watched_ =
              watch == Watch::everything || hung_ || (watch == Watch::receives && may_block(bytes));
        holds_command_ = watched_;
        passes_command_ = true;
      }
      const auto taken = commands_.take(bytes);
      const bool whole = commands_.between_values();
      count += whole ? 1 : 0;
      unpaired_ = commands_.malformed();
      if (holds_command_) {
        command_ += taken;
        // A command that is too long to hold is decided on by its start.
        holds_command_ = !whole && command_.size() < limits::inspected_body_bytes;
        if (!holds_command_ && !unpaired_) decide(std::exchange(command_, {}));
      } else if (passes_command_) {
        sink_.pass(Side::server, taken);
        if (whole && !watched_) follow_unwatched(taken);
      }
    }
    if (unpaired_) {
      sink_.pass(Side::server, std::exchange(command_, {}));
      sink_.pass(Side::server, bytes);
    }
    if (understood && commands_.malformed()) sink_.count(Sink::Tally::not_understood, 1);
    sink_.count(Sink::Tally::call, count);
  }

  void follow_unwatched(std::string_view bytes) {
    const auto& verb = commands_.verb();
    if (changes_subscriptions(verb)) return follow_subscription(parse_command(bytes), verb);
    if (!verb.empty()) ++unwatched_;
    if (verb.size() < 4) return;
    if (verb == "SELECT" || verb == "CLIENT")
      follow_connection(parse_command(bytes));
    else if (verb == "MULTI" || ends_transaction(verb) || ends_pairing(verb))
      follow_connection({verb});
  }

  // In a transaction, the confirmations would come in the middle of EXEC's reply.
  void follow_subscription(const Arguments& arguments, const std::string& verb) {
    if (in_transaction_) return stop_reading(verb + " inside MULTI");
    subscriber_ = true;
    const bool whole = !arguments.empty() && equal_nocase(arguments[0], verb);
    owed_.push_back({.unwatched_before = std::exchange(unwatched_, 0),
                     .forwarded = true,
                     .confirmations = whole && arguments.size() > 1 ? arguments.size() - 1 : 1});
  }

  // The client may go on to write, with nothing to show what became of it.
  void stop_reading(const std::string& cause) {
    unpaired_ = true;
    if (sink_.watch() != Watch::everything) return;
    sink_.observe({.verb = "connection",
                   .housekeeping = true,
                   .unseen = Unseen{"squall cannot read a connection after " + cause,
                                    "Have the agent do without that during experiments."}},
                  {});
  }

  void follow_connection(const Arguments& arguments) {
    const auto verb = arguments.empty() ? "" : upper(arguments[0]);
    const auto first = arguments.size() > 1 ? arguments[1] : "";
    if (verb == "SELECT") database_ = parse_number<int>(first).value_or(database_);
    if (verb == "HELLO" && !first.empty()) resp3_ = first == "3";
    if (verb == "MULTI" || ends_transaction(verb)) in_transaction_ = verb == "MULTI";
    if (ends_pairing(verb)) unpaired_ = true;
    if (verb == "CLIENT" && equal_nocase(first, "REPLY") && !equal_nocase(arguments.back(), "ON"))
      stop_reading("CLIENT REPLY");
  }

  void decide(std::string bytes) {
    const auto arguments = parse_command(bytes);
    const bool was_in_transaction = in_transaction_;
    follow_connection(arguments);
    // Redis does not answer an empty command.
    if (arguments.empty() || unpaired_) return sink_.pass(Side::server, bytes);
    if (const auto verb = upper(arguments[0]); changes_subscriptions(verb) && !hung_) {
      follow_subscription(arguments, verb);
      return sink_.pass(Side::server, bytes);
    }
    Command command{.request = describe_command(arguments, database_)};
    auto& request = command.request;
    command.in_transaction = was_in_transaction && in_transaction_;
    if (request.grant) credential_ = request.credential;
    request.credential = credential_;
    if (request.queue) request.queue->connection = reinterpret_cast<std::uintptr_t>(this);
    const auto decision = sink_.begin(request);
    command.call = decision.call;

    // Replies come in order, so nothing behind a hang is ever answered.
    hung_ = hung_ || decision.fate == Decision::Fate::hang;
    passes_command_ = false;
    if (hung_) return;
    if (decision.forwards()) {
      forward(command, arguments, std::move(bytes));
    } else {
      command.own_reply = redis_refusal(decision.refusal, request.verb);
      transaction_failed_ = transaction_failed_ || command.in_transaction;
    }
    // The reply that a queued command loses is EXEC's, so reading goes on until then.
    resets_ = resets_ || decision.resets;
    ending_ = command.in_transaction ? decision.resets && !command.forwarded : resets_;
    if (command.call == 0 && !command.receives() && !command.in_transaction &&
        !ends_transaction(request.verb))
      return void(++unwatched_);
    command.unwatched_before = std::exchange(unwatched_, 0);
    owed_.push_back(std::move(command));
    send_own_replies();
  }

  void forward(Command& command, const Arguments& arguments, std::string bytes) {
    const auto& queue = command.request.queue;
    if (queue && queue->carrier != &plain_carrier && queue->kind == QueueCommand::Kind::push)
      if (const auto corrupted = sink_.corrupted_message(command.call)) {
        auto changed = arguments;
        std::ranges::replace(changed, queue->messages.front().bytes, *corrupted);
        bytes = write_command(changed);
      }
    if (queue && !command.in_transaction) {
      command.if_empty = empty_reply(arguments, command.request, resp3_);
      // Once deliveries have stopped, the worker finds its queue empty.
      if (!sink_.delivers(*queue)) {
        if (command.if_empty) return void(command.own_reply = command.if_empty->bytes);
        if (const auto changed = without_next_job(arguments, command.request))
          bytes = write_command(*changed);
      }
    }
    command.forwarded = passes_command_ = true;
    // A queued command counts as forwarded only once EXEC has been.
    if (command.in_transaction) {
      if (command.call != 0) uncommitted_.push_back(command.call);
      return sink_.pass(Side::server, bytes);
    }
    const auto queued = std::exchange(uncommitted_, {});
    const bool failed = std::exchange(transaction_failed_, false);
    if (command.request.verb == "EXEC" && failed) {
      // As Redis itself does when it has refused a command of the transaction.
      bytes = write_command({"DISCARD"});
      command.own_reply = "-EXECABORT Transaction discarded because of previous errors.\r\n";
    } else if (command.request.verb == "EXEC") {
      for (const auto call : queued) sink_.forward(call, "");
    }
    sink_.forward(command.call, bytes);
  }

  void read_replies(std::string_view bytes) {
    while (!bytes.empty() && !replies_.malformed() && !(unpaired_ && !owes_replies())) {
      if (replies_.between_values()) {
        begin_reply(bytes.front() == '>');
        unsorted_ = subscriber_;
      }
      auto taken = replies_.take(bytes);
      const bool whole = replies_.between_values();
      if (whole && (replies_.type() == '-' || replies_.type() == '!'))
        sink_.count(Sink::Tally::error, 1);
      std::string start;
      if (unsorted_) {
        reply_ += taken;
        if (!whole && reply_.size() < limits::resp_line_bytes) continue;
        taken = start = std::exchange(reply_, {});
        sort_for_subscriber(start);
      }
      if (holds_reply_) {
        reply_ += taken;
        holds_reply_ = !whole && reply_.size() < limits::held_reply_bytes;
        if (!holds_reply_) take_reply(std::exchange(reply_, {}));
      } else {
        sink_.pass(Side::client, taken);
        auto& unwatched = owed_.empty() ? unwatched_ : owed_.front().unwatched_before;
        if (whole && !reply_is_watched_ && !reply_is_push_ && unwatched > 0) --unwatched;
      }
      send_own_replies();
    }
    if (replies_.malformed()) sink_.pass(Side::client, std::exchange(reply_, {}));
    if (!bytes.empty()) sink_.pass(Side::client, bytes);
  }

  // A push answers no command.
  void begin_reply(bool is_push) {
    reply_is_push_ = is_push;
    holds_reply_ = reply_is_watched_ = !is_push && next_is_watched();
  }

  void sort_for_subscriber(std::string_view start) {
    unsorted_ = false;
    const bool awaited = next_is_watched() && owed_.front().confirmations > 0;
    const auto kind = subscriptions_.read(parse_resp(start), awaited);
    begin_reply(kind != Subscriptions::Kind::reply);
    if (awaited && kind == Subscriptions::Kind::confirmation && --owed_.front().confirmations == 0)
      owed_.pop_front();
  }

  void take_reply(std::string bytes) {
    auto command = std::move(owed_.front());
    owed_.pop_front();
    if (!command.own_reply.empty()) bytes = command.own_reply;
    auto reply = parse_resp(bytes);
    if (command.in_transaction && !reply.is_error()) {
      if (queued_.size() < limits::open_calls) queued_.push_back(std::move(command));
      return sink_.pass(Side::client, bytes);
    }
    std::vector<CallId> calls;
    bool corrupted = false;
    if (ends_transaction(command.request.verb)) {
      Resp undone{'-', reply.is_error() ? reply.text : "discarded"};
      for (auto& queued : std::exchange(queued_, {})) {
        auto& result = calls.size() < reply.items.size() ? reply.items[calls.size()] : undone;
        corrupted = report(queued, result) == Change::corrupted || corrupted;
        calls.push_back(queued.call);
      }
    } else if (const auto change = report(command, reply); change == Change::withheld) {
      return sink_.reply({command.call}, command.if_empty->bytes, command.if_empty->after);
    } else {
      corrupted = change == Change::corrupted;
    }
    calls.push_back(command.call);
    sink_.reply(std::move(calls), corrupted ? write_resp(reply) : std::move(bytes), 0us);
  }

  // Tells the sink what the reply means. A corrupted payload is put into `reply`.
  enum class Change { none, corrupted, withheld };
  Change report(Command& command, Resp& reply) {
    // An experiment may have been armed while the receive was blocked.
    if (command.call == 0 && command.receives() && !reply.is_nil()) {
      command.call = sink_.begin(command.request).call;
      sink_.forward(command.call, "");
    }
    if (command.call == 0) return Change::none;
    const auto described = describe_reply(command.request, reply);
    const bool withheld = !hands_over(command, described);
    sink_.answered(command.call, withheld ? describe_reply(command.request, {}) : described);
    if (withheld) return Change::withheld;
    auto* payload = replies_.between_values() ? payload_of(reply) : nullptr;
    auto text = payload ? sink_.corrupted_reply(command.call, payload->text) : std::nullopt;
    if (text) payload->text = std::move(*text);
    return text ? Change::corrupted : Change::none;
  }

  // Only what was popped from a list can be put back.
  bool hands_over(const Command& command, const Reply& reply) {
    const auto& messages = command.receives() ? reply.messages : reply.next;
    if (messages.empty()) return true;
    const auto& queue = *command.request.queue;
    return sink_.hands_over(queue, messages,
                            command.if_empty && !queue.stream && queue.carrier == &plain_carrier &&
                                replies_.between_values());
  }

  void send_own_replies() {
    while (next_is_watched() && !owed_.front().forwarded && replies_.between_values()) {
      auto command = std::move(owed_.front());
      owed_.pop_front();
      if (!command.if_empty)
        sink_.answered(command.call,
                       describe_reply(command.request, parse_resp(command.own_reply)));
      sink_.reply({command.call}, std::move(command.own_reply),
                  command.if_empty ? command.if_empty->after : 0us);
    }
  }

  Sink& sink_;
  RespFramer commands_{true};
  RespFramer replies_{false};
  std::string command_;  // as much as has come of a watched one
  std::string reply_;
  std::list<Command> owed_;          // watched commands that await a reply
  std::uint64_t unwatched_ = 0;      // replies that come after all of theirs
  std::vector<CallId> uncommitted_;  // of the transaction that the client is sending
  std::vector<Command> queued_;      // of the transaction that the server is answering
  Subscriptions subscriptions_;
  std::string credential_;
  int database_ = 0;
  bool resp3_ = false;
  bool watched_ = false;  // these three are about the command being read
  bool holds_command_ = false;
  bool passes_command_ = false;
  bool reply_is_watched_ = false;
  bool reply_is_push_ = false;
  bool holds_reply_ = false;
  bool subscriber_ = false;  // it has subscribed at some time
  bool unsorted_ = false;    // what is being read may be a reply or a published message
  bool in_transaction_ = false;
  bool transaction_failed_ = false;
  bool hung_ = false;
  bool resets_ = false;    // the connection will be reset
  bool ending_ = false;    // and no further command is read
  bool unpaired_ = false;  // replies no longer pair off with commands, so all passes unread
};

}  // namespace

std::unique_ptr<Codec> make_redis_codec(Sink& sink) { return std::make_unique<RedisCodec>(sink); }

}  // namespace squall::protocols
