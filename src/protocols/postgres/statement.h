#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace squall::protocols::postgres {

// What one SQL statement does, as far as its text tells.
struct Statement {
  enum class Kind {
    housekeeping,  // it touches none of the application's data
    read,
    write,
    assumed_write,  // it runs code that squall cannot see
    unparsed,
    begin,
    commit,
    rollback,
    savepoint,
    release,
    rollback_to,
    prepare,
    execute
  };
  Kind kind = Kind::housekeeping;
  std::string verb;
  std::string name;                       // of its table, function, savepoint or prepared statement
  std::string text;                       // of a PREPARE: of the statement that it prepares
  std::size_t offset = 0;                 // within the query
  std::vector<std::string> literals;      // the first few
  std::vector<std::string> other_writes;  // tables that it changes beside the one in its name

  bool counts_rows = false;     // the count in its reply is of the rows that it changed
  bool overwrites = false;      // what it leaves does not depend on whether it has run before
  bool idempotent = false;      // to run it again with the same values changes nothing more
  bool many_rows = false;       // it is written for a list of rows
  bool whole_table = false;     // a DELETE with no WHERE
  bool compares_clock = false;  // which rows it finds depends on the server's time
  bool may_commit = false;      // a procedure or a DO block

  bool writes() const {
    return kind == Kind::write || kind == Kind::assumed_write || kind == Kind::unparsed;
  }
};

// Text that cannot be parsed gives one statement, whose kind is `unparsed`.
std::vector<Statement> parse_sql(std::string_view query);

}  // namespace squall::protocols::postgres
