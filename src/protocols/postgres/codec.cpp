#include <fmt/core.h>

#include <utility>

#include "base/text.h"
#include "protocols/postgres/call.h"
#include "protocols/postgres/login.h"
#include "protocols/postgres/opening.h"
#include "protocols/postgres/replies.h"

namespace squall::protocols::postgres {
namespace {

// To refuse a statement, squall has the server run a portal that does not exist. The server then
// aborts the transaction and skips the rest of the batch itself, as after any real error.
constexpr std::string_view missing_portal = "squall injected an error";

// Reads the client's messages, and asks the sink about each statement. While nobody watches,
// messages are only framed, and the texts of prepared statements kept.
class PostgresCodec final : public Codec {
 public:
  explicit PostgresCodec(Sink& sink) : sink_(sink), opening_(sink), login_(sink), replies_(sink) {}

  void feed(Side from, std::string_view bytes) override {
    if (stage_ == Stage::unread) return pass_unread(from, bytes);
    if (stage_ == Stage::messages)
      return from == Side::client ? read_client(bytes) : read_server(bytes);
    if (const auto sent = opening_.feed(from, bytes)) start(*sent);
  }

  void closed(Side side) override {
    if (side == Side::server) {
      replies_.end();
      return sink_.pass(Side::client, from_server_.abandon());
    }
    if (!cut_off_) sink_.pass(Side::server, from_client_.abandon());
    // An unfinished opening may hold a login that must not be sent in plain text.
    if (sink_.tls_settings().use != NegotiatedTls::Use::required)
      sink_.pass(Side::server, opening_.take_unsent());
    sink_.finish();
  }

  Status status() const override {
    const bool amid_request = !from_client_.between_messages() || opening_.under_way();
    return {.idle = stage_ == Stage::messages && is_answered() && replies_.status() == 'I' &&
                    !amid_request && from_server_.between_messages() && !cut_off_,
            .full = replies_.size() > limits::open_calls,
            .amid_request = amid_request && stage_ != Stage::unread};
  }

 private:
  enum class Stage { opening, messages, unread };
  using Fate = Decision::Fate;

  bool is_answered() const { return replies_.empty() && !in_batch_; }

  void start(std::string_view sent) {
    const auto packet = kind_of_packet(sent);
    if (packet != Packet::startup) {
      stage_ = Stage::unread;
      is_cancel_ = packet == Packet::cancel;
      if (!is_cancel_) sink_.count(Sink::Tally::not_understood, 1);
      return pass_unread(Side::client, sent);
    }
    stage_ = Stage::messages;
    const auto size = Reader{sent}.number(4);
    auto login = std::make_unique<Execution>(
        Execution{.bound = {std::make_shared<Statement>()}, .is_login = true});
    if (sink_.watch() == Watch::everything)
      login->decision = sink_.begin({.verb = "CONNECT", .connects = true, .access_known = true});
    if (!login->decision.forwards()) return cut_off(std::move(login));
    sink_.forward(login->decision.call, sent.substr(0, size));
    replies_.expect(Owed::Kind::statement, std::move(login));
    replies_.expect(Owed::Kind::query_end);
    read_client(sent.substr(size));
  }

  void pass_unread(Side from, std::string_view bytes) {
    if (from == Side::client && !is_cancel_) note_unseen("a connection");
    if (from == Side::server || !cut_off_) sink_.pass(other_than(from), bytes);
  }

  void note_unseen(const std::string& what) {
    if (sink_.watch() != Watch::everything) return;
    sink_.observe({.verb = "connection",
                   .housekeeping = true,
                   .unseen = Unseen{"squall cannot read " + what,
                                    "Use `protocol: tcp` for it, and check with `task.verify`."}},
                  {});
  }

  void stop_reading(Side from, const std::string& bytes) {
    stage_ = Stage::unread;
    sink_.count(Sink::Tally::not_understood, 1);
    note_unseen("a connection");
    replies_.end();
    pass_unread(from, bytes);
    pass_unread(other_than(from), (from == Side::client ? from_server_ : from_client_).abandon());
  }

  void read_server(std::string_view bytes) {
    const auto unread = from_server_.feed(
        bytes, [&](char type) { return replies_.reads(type); },
        [&](std::string_view message) {
          if (login_.has_failed()) return;
          if (message[0] != 'R' || login_.from_server(message, opening_.client_has_tls()))
            replies_.read(message);
        },
        [&](std::string_view piece) { replies_.read_rest(piece); });
    if (!unread.empty()) return stop_reading(Side::server, unread);
    if (cut_off_ && from_server_.between_messages()) replies_.cut_off_if_due();
  }

  void read_client(std::string_view bytes) {
    if (cut_off_) return;
    armed_ = sink_.watch() == Watch::everything;
    input_ = bytes;
    if (from_client_.between_messages()) choose_watch();
    const auto unread = from_client_.feed(
        bytes, [&](char type) { return contains("PCp", {&type, 1}) || (watching_ && type != 'd'); },
        [&](std::string_view message) {
          passes_rest_ = false;
          if (!cut_off_) read_message(message);
        },
        [&](std::string_view piece) {
          if (passes_rest_) sink_.pass(Side::server, piece);
        });
    if (batches_ > 0) sink_.count(Sink::Tally::call, std::exchange(batches_, 0));
    if (!unread.empty()) stop_reading(Side::client, unread);
  }

  // A batch is watched whole or not at all, and a watched transaction is watched to its end.
  void choose_watch() {
    if (in_batch_) return;
    const bool was_watching = std::exchange(
        watching_, armed_ || (watching_ && !(replies_.empty() && replies_.transaction().empty())));
    if (!watching_) return;
    if (replies_.empty()) work_.in_block = replies_.status() != 'I';
    if (!work_.in_block) work_ = {};
    if (!was_watching && (work_.in_block || !replies_.empty()))
      work_ = {.in_block = true, .has_others = true};
  }

  void read_message(std::string_view message) {
    auto body = body_of(message);
    switch (message[0]) {
      case 'Q':
        watching_ ? read_query(message) : pass(message);
        return end_batch(Owed::Kind::query_end);
      case 'F':
        note_unseen("the function calls of the large object interface");
        pass(message);
        return end_batch(Owed::Kind::query_end);
      case 'S': pass(message); return end_batch(Owed::Kind::sync);
      case 'E':
        in_batch_ = true;
        return watching_ && !skipping_ ? read_execute(message) : pass(message);
      case 'B':
        in_batch_ = true;
        if (watching_) prepared_.bind(body);
        break;
      case 'P': {
        const auto name = body.text();
        prepared_.parse(name, body.text());
        break;
      }
      case 'C': prepared_.close(body); break;
      case 'c':
      case 'f': replies_.expect(Owed::Kind::copy_end); break;
      case 'p':
        if (!login_.from_client(message)) return;
        break;
      default: break;
    }
    pass(message);
  }

  void pass(std::string_view message) {
    passes_rest_ = true;
    sink_.pass(Side::server, message);
  }

  void end_batch(Owed::Kind kind) {
    ++batches_;
    in_batch_ = skipping_ = false;
    if (!cut_off_ && !std::exchange(answered_itself_, false)) replies_.expect(kind);
    // A COMMIT that fails ends its transaction, where any other error leaves it open and aborted.
    if (std::exchange(refused_commit_, false)) {
      sink_.pass(Side::server, text_message('Q', "ROLLBACK"));
      replies_.expect_own_rollback();
    }
    choose_watch();
  }

  // `alone`: no other statement follows in its batch.
  std::unique_ptr<Execution> begin(Bound bound, bool alone) {
    using Kind = Statement::Kind;
    auto execution = std::make_unique<Execution>(Execution{prepared_.resolve(std::move(bound))});
    const auto kind = execution->bound.statement->kind;
    if (kind == Kind::unparsed) sink_.count(Sink::Tally::not_understood, 1);
    auto request = describe(execution->bound);
    // A statement that names no task belongs to the one that its transaction named last.
    if (!work_.text.empty()) request.fields = work_.text + request.body;
    if (kind == Kind::commit) request.body = work_.text;
    request.bundled =
        request.bundled || work_.has_others || !alone || (work_.in_block && kind != Kind::commit);
    request.unrefusable = replies_.empty() && replies_.status() == 'E';
    const bool writes = request.write;
    const bool is_work = !request.housekeeping;
    work_.text.append(request.body, 0, limits::key_search_bytes - work_.text.size());
    const auto& decision = execution->decision = sink_.begin(std::move(request));
    if (((work_.in_block ? writes : is_work) && !decision.treated) ||
        (writes && execution->bound.statement->many_rows))
      work_.has_others = true;
    if (kind == Kind::begin) work_.in_block = true;
    if (decision.fate == Fate::refuse && !decision.resets) {
      execution->injected = ServerError::of(decision.refusal.database_error, false);
      refused_commit_ = kind == Kind::commit && !execution->injected->fatal;
    }
    if (kind == Kind::commit || kind == Kind::rollback) work_ = {};
    return execution;
  }

  static bool ends_connection(const Execution& execution) {
    return !execution.decision.forwards() && (!execution.injected || execution.injected->fatal);
  }

  // The server gets nothing more, so it rolls back what is open once the connection has closed.
  void cut_off(std::unique_ptr<Execution> execution) {
    cut_off_ = true;
    const auto& decision = execution->decision;
    if (decision.fate == Fate::hang) return;
    if (execution->is_login && !decision.resets) {
      execution->injected = ServerError::of(decision.refusal.database_error, true);
      execution->injected->fatal = true;
    }
    replies_.expect(Owed::Kind::cut_off, std::move(execution));
    if (from_server_.between_messages()) replies_.cut_off_if_due();
  }

  bool sync_follows(std::string_view message) const {
    const auto* end = message.data() + message.size();
    return std::less_equal()(input_.data(), message.data()) &&
           std::less()(end, input_.data() + input_.size()) && *end == 'S';
  }

  void read_execute(std::string_view message) {
    auto bound = prepared_.execute(body_of(message).text());
    if (!bound) {
      replies_.expect(Owed::Kind::statement);
      return pass(message);
    }
    auto execution = begin(std::move(*bound), sync_follows(message));
    if (ends_connection(*execution)) return cut_off(std::move(execution));
    skipping_ = execution->injected.has_value();
    passes_rest_ = !skipping_;
    if (skipping_)
      sink_.pass(Side::server,
                 postgres::message('E', std::string(missing_portal) + '\0' + big_endian(0, 4)));
    else
      sink_.forward(execution->decision.call, message);
    replies_.expect(Owed::Kind::statement, std::move(execution));
  }

  void read_query(std::string_view message) {
    const auto text = body_of(message).text();
    auto statements = parse_sql(text);
    std::vector<std::unique_ptr<Execution>> batch;
    std::size_t offset = 0;
    for (auto& statement : statements) {
      offset = statement.offset;
      const bool is_last = &statement == &statements.back();
      batch.push_back(begin({std::make_shared<Statement>(std::move(statement))}, is_last));
      if (!batch.back()->decision.forwards()) break;
    }
    if (batch.empty()) return pass(message);
    auto& last = *batch.back();
    if (ends_connection(last)) {
      for (std::size_t i = 0; i + 1 < batch.size(); ++i)
        sink_.end(batch[i]->decision.call, Sink::Ending::failed, "not sent");
      return cut_off(std::move(batch.back()));
    }
    if (last.injected && batch.size() == 1 && is_answered() && replies_.status() == 'I' &&
        from_server_.between_messages())
      return refuse_outside_transaction(last);
    passes_rest_ = !last.injected;
    const auto shortened =
        last.injected ? text_message('Q', fmt::format("{} FETCH FROM \"{}\"",
                                                      text.substr(0, offset), missing_portal))
                      : "";
    for (auto& execution : batch) {
      if (!execution->injected) sink_.forward(execution->decision.call, "");
      replies_.expect(Owed::Kind::statement, std::move(execution));
    }
    sink_.pass(Side::server, passes_rest_ ? message : shortened);
  }

  // The server has nothing to roll back, so it need not hear of the statement.
  void refuse_outside_transaction(const Execution& execution) {
    answered_itself_ = true;
    refused_commit_ = false;
    sink_.answered(execution.decision.call, describe_error(*execution.injected, false));
    sink_.reply({execution.decision.call}, execution.injected->bytes() + message('Z', "I"), 0us);
  }

  // What the client has sent of its current transaction.
  struct Work {
    bool in_block = false;
    bool has_others = false;  // it may hold the work of a task that is not treated
    std::string text;
  };

  Sink& sink_;
  Opening opening_;
  Login login_;
  Replies replies_;
  Prepared prepared_;
  Framer from_client_{client_types};
  Framer from_server_{server_types};
  Work work_;
  std::string_view input_;  // what the client's framer is being fed
  std::uint64_t batches_ = 0;
  Stage stage_ = Stage::opening;
  bool armed_ = false;
  bool watching_ = false;
  bool in_batch_ = false;     // an extended query has begun, and its Sync has not come
  bool skipping_ = false;     // the server will skip the rest of this batch
  bool passes_rest_ = false;  // of the message that is being read
  bool refused_commit_ = false;
  bool answered_itself_ = false;
  bool cut_off_ = false;  // the server gets nothing more
  bool is_cancel_ = false;
};

}  // namespace

std::unique_ptr<Codec> make_codec(Sink& sink) { return std::make_unique<PostgresCodec>(sink); }

}  // namespace squall::protocols::postgres
