#pragma once

#include <string>
#include <string_view>

namespace squall::plan {

inline constexpr std::string_view mutation_verb = "MUTATION";

// One exchange with a dependency: "calendar POST /events", "jobs RPUSH results".
struct CallName {
  std::string dependency;
  std::string verb;
  std::string path;
  bool mutation = false;  // a GraphQL write, which `mutation_verb` matches as well as its own

  std::string text() const;
  bool operator==(const CallName&) const = default;
};

// A call's name in which `*` matches any text and trailing words may be left out.
struct CallPattern {
  std::string dependency;
  std::string verb;  // upper case; empty matches any
  std::string path;  // empty matches any

  static CallPattern parse(std::string_view text);
  bool matches(const CallName& call) const;
  bool names_whole_dependency() const;
  std::string text() const;
};

}  // namespace squall::plan
