#include "ledger/postgres.h"

#include <fmt/core.h>
#include <libpq-fe.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "base/text.h"

namespace squall::ledger {
namespace {

using PgResult = std::unique_ptr<PGresult, decltype(&PQclear)>;

// "squall" in ASCII. Advisory locks share one space of numbers with the database's other users.
constexpr std::int64_t writers_lock = 0x737175616c6c;

// libpq adds lines of advice, and a line for each address that it tried.
std::string first_line_of(const char* message) {
  const std::string_view text = trim(message ? message : "");
  return printable(replace_all(text.substr(0, text.find('\n')), "  ", " "));
}

bool is_ready(int socket, short events, Duration wait) {
  pollfd watched{.fd = socket, .events = events};
  const auto whole = std::chrono::ceil<std::chrono::milliseconds>(wait);
  return ::poll(&watched, 1, static_cast<int>(whole.count())) > 0;
}

std::vector<Database::Row> rows_of(const PGresult* result) {
  std::vector<Database::Row> rows(PQntuples(result));
  for (int row = 0; row < PQntuples(result); ++row)
    for (int column = 0; column < PQnfields(result); ++column)
      rows[row].emplace_back(PQgetvalue(result, row, column), PQgetlength(result, row, column));
  return rows;
}

using Parts = std::map<std::string, std::string>;

// Nothing for a URL that libpq cannot read.
std::optional<Parts> parts_of(const std::string& url) {
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  if (!options) return std::nullopt;
  Parts parts;
  for (const auto* option = options.get(); option->keyword; ++option)
    if (option->val) parts[option->keyword] = option->val;
  return parts;
}

}  // namespace

// The URL is validated here to keep passwords out of messages. libpq's errors quote the URL, and it
// would read parts of a password with a bare @ or / as the host, port or database.
std::string postgres_name(const std::string& url) {
  const auto rest = std::string_view(url).substr(url.find("://") + 3);
  const auto at = rest.rfind('@');
  const auto read = parts_of(url);
  auto parts = read.value_or(Parts{});
  if (!read || (at != npos && rest.find_first_of("@/?") < at) ||
      parts["port"].find_first_not_of("0123456789,") != npos)
    throw UsageError(
        "the ledger's URL is malformed, or has a parameter that libpq does not know. Write "
        "postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with any @ / ? & or % inside a part "
        "percent-encoded");
  const auto& [user, host, port] = std::tie(parts["user"], parts["host"], parts["port"]);
  return printable(fmt::format("postgresql://{}{}{}{}{}/{}", user, user.empty() ? "" : "@",
                               contains(host, ":") ? "[" + host + "]" : host,
                               port.empty() ? "" : ":", port, parts["dbname"]));
}

Postgres::Postgres(std::string url, Duration max_wait)
    : name_(postgres_name(url)), max_wait_(max_wait), connection_(nullptr, PQfinish) {
  const auto deadline = monotonic_now() + max_wait_;
  // The URL (`dbname`) can override the settings before it, but not those after it.
  const auto hosts = std::ranges::count(parts_of(url).value_or(Parts{})["host"], ',') + 1;
  const auto seconds_each = std::to_string(std::max<std::int64_t>(1, max_wait_ / hosts / 1s));
  const std::array<const char*, 5> keys{"fallback_application_name", "connect_timeout", "dbname",
                                        "client_encoding"};
  const std::array<const char*, 5> values{"squall", seconds_each.data(), url.data(), "UTF8"};
  // Only libpq's blocking call goes on to the next host when one is silent.
  const auto connect = hosts > 1 ? PQconnectdbParams : PQconnectStartParams;
  connection_.reset(connect(keys.data(), values.data(), 1));
  auto* connection = connection_.get();
  // libpq would print the server's notices on standard error.
  PQsetNoticeProcessor(connection, [](void*, const char*) {}, nullptr);
  auto state = PQstatus(connection) == CONNECTION_BAD  ? PGRES_POLLING_FAILED
               : PQstatus(connection) == CONNECTION_OK ? PGRES_POLLING_OK
                                                       : PGRES_POLLING_WRITING;
  while (state != PGRES_POLLING_OK) {
    if (state == PGRES_POLLING_FAILED) fail_for_good(first_line_of(PQerrorMessage(connection)));
    await(state == PGRES_POLLING_READING ? POLLIN : POLLOUT, deadline);
    state = PQconnectPoll(connection);
  }
  PQsetnonblocking(connection, 1);
}

int Postgres::socket() const { return PQsocket(connection_.get()); }

void Postgres::fail_for_good(std::string_view why) {
  failure_ = fmt::format("cannot reach the ledger {}: {}", name_, why);
  // The server then frees this session's locks without waiting for the destructor.
  if (socket() >= 0) ::shutdown(socket(), SHUT_RDWR);
  throw Unavailable(failure_);
}

void Postgres::await(short events, Duration deadline) {
  for (auto now = monotonic_now(); now < deadline; now = monotonic_now())
    if (is_ready(socket(), events, deadline - now)) return;
  fail_for_good(fmt::format("it did not answer within {}", show(max_wait_)));
}

void Postgres::consume() {
  if (PQconsumeInput(connection_.get()) == 0 || PQstatus(connection_.get()) == CONNECTION_BAD)
    fail_for_good(first_line_of(PQerrorMessage(connection_.get())));
}

void Postgres::refused(const PGresult* result) {
  const auto field = [&](int code) { return first_line_of(PQresultErrorField(result, code)); };
  const auto state = field(PG_DIAG_SQLSTATE);
  const auto why = field(PG_DIAG_MESSAGE_PRIMARY);
  if (field(PG_DIAG_SEVERITY_NONLOCALIZED) != "ERROR")
    fail_for_good(why.empty() ? first_line_of(PQerrorMessage(connection_.get())) : why);
  if (state == "55P03") locked_out(max_wait_);  // lock_not_available
  const auto message = fmt::format("cannot use the ledger {}: {}", name_, why);
  // The server is short of resources, or cancelled the statement.
  if (state.starts_with("53") || state.starts_with("57")) throw Unavailable(message);
  throw RunError(message);
}

void Postgres::send(const std::string& statement, const Row& parameters, Duration deadline) {
  std::vector<const char*> values;
  values.reserve(parameters.size());
  for (const auto& parameter : parameters) {
    // libpq would silently truncate the text at the NUL.
    if (parameter.find('\0') != npos)
      throw RunError("the ledger {} cannot hold text with a NUL byte", name_);
    values.push_back(parameter.c_str());
  }
  auto* connection = connection_.get();
  const int sent = values.empty() ? PQsendQuery(connection, statement.c_str())
                                  : PQsendQueryParams(connection, statement.c_str(),
                                                      static_cast<int>(values.size()), nullptr,
                                                      values.data(), nullptr, nullptr, 0);
  if (sent == 0) fail_for_good(first_line_of(PQerrorMessage(connection)));
  while (PQflush(connection) != 0) {
    await(POLLIN | POLLOUT, deadline);
    consume();
  }
}

std::vector<Database::Row> Postgres::query(const std::string& statement, const Row& parameters) {
  if (!failure_.empty()) throw Unavailable(failure_);
  const auto deadline = monotonic_now() + max_wait_;
  send(statement, parameters, deadline);
  PgResult last(nullptr, PQclear);
  const auto failed = [&] {
    const auto status = PQresultStatus(last.get());
    return status != PGRES_TUPLES_OK && status != PGRES_COMMAND_OK;
  };
  for (;;) {
    while (PQisBusy(connection_.get()) != 0) {
      await(POLLIN, deadline);
      consume();
    }
    auto* next = PQgetResult(connection_.get());
    if (next == nullptr) break;
    last.reset(next);
    // After a mere ERROR the server has more to send, which must be read before the next query.
    if (failed() &&
        first_line_of(PQresultErrorField(next, PG_DIAG_SEVERITY_NONLOCALIZED)) != "ERROR")
      break;
  }
  if (failed()) refused(last.get());
  return rows_of(last.get());
}

void Postgres::transact(const std::function<void()>& work) {
  const auto most = std::max<std::int64_t>(max_wait_ / 1ms, 2);
  try {
    // The server's lock timeout is shorter than ours, so a busy ledger can be told from a dead one.
    // A stricter isolation level would take its snapshot before the lock is held.
    query(fmt::format(
        "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = {}; "
        "SET LOCAL statement_timeout = {}; SET LOCAL idle_in_transaction_session_timeout = {}; "
        "SELECT pg_advisory_xact_lock({})",
        most * 9 / 10, most, most, writers_lock));
    work();
    // After a failed statement, COMMIT would roll back and still report success.
    if (PQtransactionStatus(connection_.get()) == PQTRANS_INERROR)
      throw RunError("cannot use the ledger {}: a statement failed", name_);
    query("COMMIT");
  } catch (...) {
    if (failure_.empty()) query("ROLLBACK");
    throw;
  }
}

bool Postgres::has_table(const std::string& table) {
  // Not to_regclass(), whose cache can miss a table made while this session waited for the lock.
  const auto found = query(
                         "SELECT current_schema(), COUNT(*) FROM pg_tables "
                         "WHERE tablename = $1 AND schemaname = current_schema()",
                         {table})
                         .at(0);
  // With no usable schema the ledger would look empty, and so hide every open failure.
  if (found.at(0).empty())
    throw RunError(
        "cannot use the ledger {}: no schema in its search_path exists and grants this role USAGE",
        name_);
  return found.at(1) != "0";
}

std::vector<std::string> Postgres::notifications() {
  if (!failure_.empty()) throw Unavailable(failure_);
  const auto deadline = monotonic_now() + max_wait_;
  std::vector<std::string> payloads;
  // One read may leave some behind, in the socket or in the TLS layer.
  for (bool more = true; more && monotonic_now() < deadline;) {
    const auto before = payloads.size();
    consume();
    while (auto* notice = PQnotifies(connection_.get())) {
      payloads.emplace_back(notice->extra);
      PQfreemem(notice);
    }
    more = payloads.size() > before || is_ready(socket(), POLLIN, 0us);
  }
  return payloads;
}

}  // namespace squall::ledger
