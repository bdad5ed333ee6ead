#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocols/codec.h"
#include "protocols/postgres/call.h"
#include "protocols/postgres/transaction.h"

namespace squall::protocols::postgres {

// One run of a statement that is watched, or a login.
struct Execution {
  Bound bound;
  Decision decision;
  bool is_login = false;
  // What the client is told in place of the error that squall has provoked.
  std::optional<ServerError> injected;
  std::vector<std::string> first_row;
};

// Something that the client has sent, and the server has yet to answer.
struct Owed {
  enum class Kind {
    statement,     // ends with CommandComplete, EmptyQueryResponse, PortalSuspended or an error
    sync,          // ends with ReadyForQuery
    query_end,     // likewise: the end of a simple query or of a login
    copy_end,      // gets no answer; it shows which Syncs came during a COPY
    own_rollback,  // squall's, of whose answer the client gets only the ReadyForQuery
    cut_off        // squall answers, and the connection ends
  };
  Kind kind = Kind::statement;
  std::unique_ptr<Execution> execution;  // null if nobody watches
  bool hides_ready = false;              // an `own_rollback` follows
};

// Pairs the server's messages with what it owes, tells the sink how each call ended, and passes the
// messages on. The reply to a call that is followed is held until it is whole.
class Replies {
 public:
  explicit Replies(Sink& sink) : sink_(sink), transaction_(sink) {}

  void expect(Owed::Kind kind, std::unique_ptr<Execution> execution = nullptr);
  // Keeps the ReadyForQuery that was expected last from the client.
  void expect_own_rollback();
  // The start of a message, and any further pieces of it.
  void read(std::string_view message);
  void read_rest(std::string_view piece);
  bool reads(char type) const;
  // Carries out a `cut_off` whose turn has come. No message may be under way.
  void cut_off_if_due();
  // Nothing more will be read. Whatever is held is passed on.
  void end();

  bool empty() const { return owed_.empty(); }
  std::size_t size() const { return owed_.size(); }
  const Transaction& transaction() const { return transaction_; }
  // The server's status once it has answered all: 'I', 'T' or 'E'.
  char status() const { return status_; }

 private:
  Execution* current() const;
  bool may_be_committing() const;
  void on_complete(std::string_view message);
  void on_error(std::string_view message);
  void on_ready(std::string_view message);
  void on_copy_in();
  void skip_statements(const Reply& reply);
  void send(std::string_view bytes);
  void release();

  Sink& sink_;
  Transaction transaction_;
  std::deque<Owed> owed_;
  std::string held_;
  // The call whose reply is held though complete, as the commit at ReadyForQuery may yet fail.
  struct Finished {
    CallId call = 0;
    std::optional<Reply> reply;  // unset if the transaction has it
    bool carried = false;
  };
  std::optional<Finished> finished_;
  std::size_t commits_owed_ = 0;
  char status_ = 'I';
  bool drops_rest_ = false;
  bool copying_in_ = false;
  bool said_fatal_ = false;
};

}  // namespace squall::protocols::postgres
