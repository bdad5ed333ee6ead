#include "protocols/postgres/call.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/random.h"
#include "base/regex.h"
#include "base/text.h"
#include "protocols/json.h"

namespace squall::protocols::postgres {
namespace {

constexpr std::size_t open_portals = 16;

// In binary, a timestamp is microseconds since 2000. These are the years 2020 and 2100.
constexpr std::uint64_t earliest_timestamp = 631'152'000'000'000;
constexpr std::uint64_t latest_timestamp = 3'155'760'000'000'000;

// Binary values become text, so that a retry is recognised though its ids and times are new.
std::string as_text(std::string_view value) {
  const auto is_control = [](unsigned char byte) { return byte < '\t'; };
  if (is_utf8(value) && std::ranges::none_of(value, is_control)) return std::string(value);
  if (value.size() <= 8) {
    const auto number = Reader{value}.number(value.size());
    const bool is_time = number > earliest_timestamp && number < latest_timestamp;
    return is_time ? "2000-01-01 00:00:00" : std::to_string(number);
  }
  if (value.size() != 16) return std::string(value);
  Reader uuid{value};
  std::string text;
  for (const std::size_t bytes : {4, 2, 2, 2, 6})
    text += fmt::format("{}{:0{}x}", text.empty() ? "" : "-", uuid.number(bytes), 2 * bytes);
  return text;
}

// A row is known by one or two of its values, as in `DELETE FROM holds WHERE id = $1`.
std::string row_id(const Statement& statement, const std::string& one, const std::string& other) {
  return fmt::format("{}\n{}\n{}", statement.name, std::min(one, other), std::max(one, other));
}

std::vector<std::string> first_values(const Bound& bound) {
  auto values = bound.values;
  values.insert(values.end(), bound.statement->literals.begin(), bound.statement->literals.end());
  std::erase(values, "");
  values.resize(std::min(values.size(), limits::sql_row_values));
  return values;
}

std::vector<std::string> row_ids(const Bound& bound, const std::vector<std::string>& returned) {
  auto values = first_values(bound);
  if (!returned.empty()) values.push_back(returned.front());
  std::vector<std::string> ids;
  for (std::size_t one = 0; one < values.size(); ++one)
    for (auto other = one; other < values.size(); ++other)
      ids.push_back(row_id(*bound.statement, values[one], values[other]));
  return ids;
}

// LangGraph's checkpointers keep three tables, whose rows are keyed by a thread and a namespace.
bool is_checkpoint(const Statement& statement) {
  const auto& table = statement.name;
  return (table == "checkpoints" || table == "checkpoint_blobs" || table == "checkpoint_writes") &&
         statement.writes() && statement.other_writes.empty() &&
         contains(statement.text, "thread_id") && contains(statement.text, "checkpoint_ns");
}

}  // namespace

void Prepared::parse(std::string_view name, std::string_view text) {
  auto found = statements_.find(name);
  if (found == statements_.end()) {
    found = statements_.emplace(name, Entry{}).first;
    bytes_ += name.size();
  }
  auto& entry = found->second;
  entry.number = ++last_number_;
  if (entry.text == text) return;
  bytes_ = bytes_ - entry.text.size() + text.size();
  entry.text = text;
  entry.parsed.reset();
  make_room();
}

// DEALLOCATE goes unseen while nobody watches, so the oldest statements are likely to be gone.
void Prepared::make_room() {
  for (auto kept = limits::sql_prepared / 2;
       statements_.size() > limits::sql_prepared || bytes_ > limits::sql_prepared_bytes; kept /= 2)
    std::erase_if(statements_, [&](const auto& pair) {
      const bool is_old = pair.second.number + kept <= last_number_;
      if (is_old) bytes_ -= pair.first.size() + pair.second.text.size();
      return is_old;
    });
}

std::shared_ptr<const Statement> Prepared::named(std::string_view name) {
  const auto found = statements_.find(name);
  if (found == statements_.end())
    return std::make_shared<Statement>(
        Statement{.kind = Statement::Kind::unparsed, .verb = "EXECUTE", .many_rows = true});
  auto& entry = found->second;
  if (!entry.parsed) {
    auto statements = parse_sql(entry.text);
    statements.resize(1);
    entry.parsed = std::make_shared<Statement>(std::move(statements.front()));
  }
  return entry.parsed;
}

void Prepared::bind(Reader body) {
  // Only a client that binds portals and never runs them has more than one.
  if (portals_.size() >= open_portals) portals_.erase(portals_.begin());
  auto& portal = portals_[std::string(body.text())];
  portal = {named(body.text())};
  body.take(2 * body.number(2));  // the formats
  for (auto count = body.number(2); count > 0 && !body.rest.empty(); --count)
    portal.values.push_back(as_text(body.value()));
}

void Prepared::close(Reader body) {
  const bool is_statement = body.take(1) == "S";
  const auto found = statements_.find(body.text());
  if (!is_statement || found == statements_.end()) return;
  bytes_ -= found->first.size() + found->second.text.size();
  statements_.erase(found);
}

std::optional<Bound> Prepared::execute(std::string_view portal) {
  const auto found = portals_.find(portal);
  if (found == portals_.end()) return std::nullopt;
  return std::move(portals_.extract(found).mapped());
}

Bound Prepared::resolve(Bound bound) {
  const auto& statement = *bound.statement;
  if (statement.kind == Statement::Kind::prepare) parse(statement.name, statement.text);
  if (statement.kind != Statement::Kind::execute) return bound;
  bound.values.insert(bound.values.end(), statement.literals.begin(), statement.literals.end());
  bound.values.push_back(statement.text);
  return {named(statement.name), std::move(bound.values)};
}

Request describe(const Bound& bound) {
  using Kind = Statement::Kind;
  static const Regex time(R"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*)");
  const auto& statement = *bound.statement;
  Request request{.verb = statement.verb, .write = statement.writes()};
  request.housekeeping =
      !request.write && statement.kind != Kind::read && statement.kind != Kind::commit;
  if (request.housekeeping) return request;
  request.path = statement.name;
  request.body = statement.text + "\n" + join(bound.values, "\n");
  request.access_known = statement.kind != Kind::assumed_write &&
                         (statement.kind != Kind::unparsed || statement.counts_rows);
  request.overwrites = statement.overwrites;
  request.saves_state = is_checkpoint(statement);
  request.bundled = statement.many_rows;
  request.timed_by_server = statement.compares_clock;
  // A retry may well set `updated_at` to a later time.
  if (request.write && statement.idempotent) request.repeat_key = time.replace(request.body, "");
  // Each run of ON CONFLICT DO NOTHING that inserts has made a row of its own.
  if (statement.overwrites && !statement.idempotent) request.repeat_key = random_hex(16);
  if (statement.verb == "DELETE" && !statement.whole_table) {
    const auto values = first_values(bound);
    request.removes = values.empty() || values.size() > 2
                          ? request.body
                          : row_id(statement, values.front(), values.back());
  }
  if (!statement.other_writes.empty() || statement.verb == "DO")
    request.script = Script{statement.text, statement.other_writes};
  return request;
}

Reply describe_result(const Bound& bound, std::string_view tag,
                      const std::vector<std::string>& row) {
  const auto& statement = *bound.statement;
  Reply reply;
  if (statement.kind == Statement::Kind::commit && tag == "ROLLBACK")
    return {.result = Reply::Result::refused, .detail = "rolled back"};
  if (statement.counts_rows && tag.ends_with(" 0"))
    return {.result = Reply::Result::refused, .detail = "no rows"};
  if (statement.kind == Statement::Kind::unparsed && !statement.counts_rows)
    reply.unseen = Unseen{"squall could not parse a statement that the server ran",
                          "It reads the SQL of PostgreSQL 15. Use `protocol: tcp` and "
                          "`task.verify` for an agent that needs more."};
  // What a function returns shows whether it looks something up or makes something.
  if (statement.kind == Statement::Kind::assumed_write)
    reply.body = row.size() == 1 ? row.front() : bj::serialize(bj::array(row.begin(), row.end()));
  if (statement.kind == Statement::Kind::assumed_write && row.empty()) reply.body.clear();
  if (statement.overwrites && statement.idempotent)
    reply.body = bj::serialize(bj::object{{"tag", tag}});
  if (statement.kind == Statement::Kind::write && statement.verb != "DELETE")
    reply.ids = row_ids(bound, row);
  return reply;
}

std::vector<std::string> columns_of(std::string_view row) {
  auto body = body_of(row);
  std::vector<std::string> columns(std::min<std::size_t>(body.number(2), limits::sql_row_values));
  for (auto& column : columns) column = as_text(body.value().substr(0, limits::kib));
  return columns;
}

// The server's own text may quote the statement's values, so only the code is kept.
Reply describe_error(const ServerError& error, bool may_have_committed) {
  const bool lost_track = error.fatal || error.code.starts_with("08") || error.code == "40003";
  return {
      .result = lost_track && may_have_committed ? Reply::Result::unknown : Reply::Result::refused,
      .failed = true,
      .detail = "SQLSTATE " + printable(error.code)};
}

}  // namespace squall::protocols::postgres
