#pragma once

#include "ledger/database.h"

struct pg_conn;
struct pg_result;

namespace squall::ledger {

// The URL without its password and parameters. Throws UsageError for one that is malformed.
std::string postgres_name(const std::string& url);

// No call waits longer than `max_wait`, even on a paused server, except for the DNS look-up and
// libpq's `connect_timeout` for each of several hosts. After
// a timeout or a lost connection, every later call throws Unavailable. A statement that the server
// refuses throws RunError and leaves it usable.
class Postgres final : public Database {
 public:
  Postgres(std::string url, Duration max_wait);

  std::vector<Row> query(const std::string& statement, const Row& parameters = {}) override;
  // The server ends the session of a client that stalls inside for longer than `max_wait`.
  void transact(const std::function<void()>& work) override;
  std::string name() const override { return name_; }

  // Readable when notifications() may have something to return. Once the connection is lost it may
  // be closed.
  int socket() const;
  // The payloads of the NOTIFYs that have come, in order, without waiting. Call it after each
  // query() too, which may have read some from the socket.
  std::vector<std::string> notifications();

 private:
  bool has_table(const std::string& table) override;
  void send(const std::string& statement, const Row& parameters, Duration deadline);
  void await(short events, Duration deadline);
  void consume();
  [[noreturn]] void refused(const pg_result* result);
  [[noreturn]] void fail_for_good(std::string_view why);

  std::string name_;
  Duration max_wait_;
  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
  std::string failure_;  // the message for every call on a dead connection
};

}  // namespace squall::ledger
