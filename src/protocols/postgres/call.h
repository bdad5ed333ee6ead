#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocols/codec.h"
#include "protocols/postgres/messages.h"
#include "protocols/postgres/statement.h"

namespace squall::protocols::postgres {

// A statement with the values of its parameters, each as text.
struct Bound {
  std::shared_ptr<const Statement> statement;
  std::vector<std::string> values;
};

// A connection's prepared statements and portals. A statement is parsed when it is first watched.
class Prepared {
 public:
  void parse(std::string_view name, std::string_view text);
  void bind(Reader body);
  void close(Reader body);
  // Nothing for a portal that has run before, or that was bound while nobody watched.
  std::optional<Bound> execute(std::string_view portal);
  // Follows SQL's own PREPARE. For an EXECUTE, gives the statement that it stands for.
  Bound resolve(Bound bound);

 private:
  struct Entry {
    std::string text;
    std::uint64_t number = 0;  // the lowest is forgotten first
    std::shared_ptr<const Statement> parsed;
  };
  std::shared_ptr<const Statement> named(std::string_view name);
  void make_room();

  std::map<std::string, Entry, std::less<>> statements_;
  std::map<std::string, Bound, std::less<>> portals_;
  std::size_t bytes_ = 0;
  std::uint64_t last_number_ = 0;
};

Request describe(const Bound& bound);
// The first few columns of a DataRow.
std::vector<std::string> columns_of(std::string_view row);
// `tag` is CommandComplete's; it is empty for a portal that has more rows to give.
Reply describe_result(const Bound& bound, std::string_view tag,
                      const std::vector<std::string>& row);
// `may_have_committed`: nothing that the client has yet to send was needed for that.
Reply describe_error(const ServerError& error, bool may_have_committed);

std::unique_ptr<Codec> make_codec(Sink& sink);

}  // namespace squall::protocols::postgres
