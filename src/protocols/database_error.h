#pragma once

#include <string_view>

namespace squall::protocols {

// Which of a database's errors an outage answers with.
enum class DatabaseError {
  unavailable,
  serialization_failure,
  deadlock,
  read_only,
  too_many_connections,
  shutdown
};
constexpr std::string_view words(DatabaseError) {
  return "unavailable serialization-failure deadlock read-only too-many-connections shutdown";
}

}  // namespace squall::protocols
