#include "protocols/postgres/transaction.h"

#include <algorithm>

#include "base/limits.h"

namespace squall::protocols::postgres {

void Transaction::add(CallId call, Reply once_committed, bool carried) {
  writes_.push_back({call, std::move(once_committed), carried});
  if (writes_.size() > limits::sql_uncommitted)
    settle_from(writes_.size() - 1, Reply::Result::unknown);
}

// The tag tells what the server did, even of a statement that squall could not parse.
void Transaction::completed(const Statement* statement, std::string_view tag) {
  using Kind = Statement::Kind;
  const auto kind = statement == nullptr ? Kind::unparsed : statement->kind;
  if (kind == Kind::savepoint) {
    if (savepoints_.size() == limits::sql_uncommitted) end(Reply::Result::unknown);
    savepoints_.emplace_back(statement->name, writes_.size());
  } else if (kind == Kind::release || kind == Kind::rollback_to) {
    // One that squall did not see is older than every write that it follows.
    while (!savepoints_.empty() && savepoints_.back().first != statement->name)
      savepoints_.pop_back();
    if (kind == Kind::rollback_to)
      settle_from(savepoints_.empty() ? 0 : savepoints_.back().second, Reply::Result::refused);
    else if (!savepoints_.empty())
      savepoints_.pop_back();
    failed_ = false;
  } else if (tag == "BEGIN" || tag == "START TRANSACTION") {
    in_block_ = true;
  } else if (tag == "COMMIT" || tag == "ROLLBACK" || tag == "PREPARE TRANSACTION") {
    // In a text that was not parsed, ROLLBACK may have been to a savepoint.
    end(tag == "COMMIT"                               ? Reply::Result::done
        : tag == "ROLLBACK" && kind != Kind::unparsed ? Reply::Result::refused
                                                      : Reply::Result::unknown);
    in_block_ = failed_ = false;
  }
}

void Transaction::ready(char status) {
  if (status == 'I' && (!writes_.empty() || !savepoints_.empty()))
    end(failed_ ? Reply::Result::refused : Reply::Result::done);
  in_block_ = status != 'I';
  failed_ = status == 'E';
}

void Transaction::end(Reply::Result result) {
  settle_from(0, result);
  savepoints_.clear();
}

void Transaction::report(bool may_be_committing) {
  if (std::exchange(reported_as_unknown_, may_be_committing) != may_be_committing) reported_ = 0;
  for (; reported_ < writes_.size(); ++reported_)
    sink_.answered(writes_[reported_].call,
                   {.result = may_be_committing ? Reply::Result::unknown : Reply::Result::refused,
                    .provisional = true});
}

void Transaction::settle_from(std::size_t first, Reply::Result result) {
  for (auto index = first; index < writes_.size(); ++index) {
    const auto& write = writes_[index];
    sink_.answered(write.call,
                   result == Reply::Result::done ? write.once_committed : Reply{.result = result});
    if (write.carried) ended_.push_back(write.call);
  }
  writes_.resize(std::min(first, writes_.size()));
  reported_ = std::min(reported_, writes_.size());
}

}  // namespace squall::protocols::postgres
