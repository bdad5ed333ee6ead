#include "protocols/postgres/messages.h"

#include <fmt/core.h>

#include "base/text.h"

namespace squall::protocols::postgres {

std::string big_endian(std::uint64_t value, std::size_t bytes) {
  std::string written(bytes, '\0');
  for (; bytes > 0; value >>= 8U) written[--bytes] = static_cast<char>(value & 0xffU);
  return written;
}

std::string message(char type, std::string_view body) {
  return (type + big_endian(body.size() + 4, 4)).append(body);
}

std::string text_message(char type, std::string_view text) {
  return message(type, std::string(text) + '\0');
}

ServerError ServerError::read(std::string_view message) {
  ServerError error;
  auto fields = body_of(message);
  for (auto field = fields.text(); !field.empty(); field = fields.text()) {
    const auto value = field.substr(1);
    if (field[0] == 'C') error.code = value.substr(0, 5);
    if (field[0] == 'M') error.text = value;
    // `S` is translated, and old servers and poolers send no `V`.
    if (field[0] == 'S' || field[0] == 'V') error.fatal = value == "FATAL" || value == "PANIC";
  }
  return error;
}

ServerError ServerError::of(DatabaseError error, bool at_login) {
  switch (error) {
    case DatabaseError::serialization_failure:
      return {"40001", "could not serialize access due to concurrent update"};
    case DatabaseError::deadlock: return {"40P01", "deadlock detected"};
    case DatabaseError::read_only:
      return {"25006", "cannot execute this statement in a read-only transaction"};
    case DatabaseError::too_many_connections:
      return {"53300", "sorry, too many clients already", true};
    case DatabaseError::shutdown:
      if (at_login) return {"57P03", "the database system is shutting down", true};
      return {"57P01", "terminating connection due to administrator command", true};
    case DatabaseError::unavailable: break;
  }
  if (at_login) return {"57P03", "the database system is starting up", true};
  return {"57014", "canceling statement due to statement timeout"};
}

std::string ServerError::bytes() const {
  return text_message('E', fmt::format("S{1}{0}V{1}{0}C{2}{0}M{3}{0}", '\0',
                                       fatal ? "FATAL" : "ERROR", code, text));
}

bool ServerError::is_outage() const {
  const auto kind = code.substr(0, 2);
  return kind == "08" || kind == "53" || kind == "57" || kind == "58" || kind == "XX";
}

bool Framer::collect(Reader& input, bool whole) {
  if (start_.size() < head_bytes) start_ += input.take(head_bytes - start_.size());
  const auto size = size_of(start_);
  malformed_ = start_.size() < head_bytes ? types_.find(start_[0]) == npos : size == 0;
  if (size == 0) return false;
  const auto wanted = whole ? std::min(size, limits::inspected_body_bytes) : head_bytes;
  if (start_.size() < wanted) start_ += input.take(wanted - start_.size());
  if (start_.size() < wanted) return false;
  rest_ = size - start_.size();
  return true;
}

}  // namespace squall::protocols::postgres
