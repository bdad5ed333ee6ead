#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "protocols/codec.h"
#include "protocols/postgres/statement.h"

namespace squall::protocols::postgres {

// The writes that the server has run and not yet committed. The sink has a provisional result for
// each, and gets the final one when the transaction ends.
class Transaction {
 public:
  explicit Transaction(Sink& sink) : sink_(sink) {}

  // A write that is `carried` ends with the transaction, as its fault must meet the commit.
  void add(CallId call, Reply once_committed, bool carried);
  // Follows a statement that the server has completed. `statement` may be null.
  void completed(const Statement* statement, std::string_view tag);
  void failed() { failed_ = true; }
  // Follows ReadyForQuery, which ends a transaction that no BEGIN opened.
  void ready(char status);
  void end(Reply::Result result);
  // Gives each write that needs it the result that stands if nothing more is heard.
  void report(bool may_be_committing);

  bool in_block() const { return in_block_; }
  bool has_failed() const { return failed_; }
  bool empty() const { return writes_.empty(); }
  // The carried writes that have ended since this was last asked.
  std::vector<CallId> take_ended() { return std::exchange(ended_, {}); }
  bool any_ended() const { return !ended_.empty(); }

 private:
  struct Write {
    CallId call = 0;
    Reply once_committed;
    bool carried = false;
  };
  void settle_from(std::size_t first, Reply::Result result);

  Sink& sink_;
  std::vector<Write> writes_;
  std::vector<std::pair<std::string, std::size_t>> savepoints_;  // with the writes before each
  std::vector<CallId> ended_;
  std::size_t reported_ = 0;  // how many writes have a provisional result
  bool reported_as_unknown_ = false;
  bool in_block_ = false;
  bool failed_ = false;
};

}  // namespace squall::protocols::postgres
