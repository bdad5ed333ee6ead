#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/regex.h"

namespace squall::plan {

inline constexpr std::string_view mutation_verb = "MUTATION";
// In a pattern, what comes before the expression for the request's body.
inline constexpr std::string_view body_mark = " body~";

// One exchange with a dependency: "calendar POST /events", "jobs RPUSH results".
struct CallName {
  std::string dependency;
  std::string verb;
  std::string path;
  bool mutation = false;  // a GraphQL write, which `mutation_verb` matches as well as its own
  // Where several share the URL: a JSON-RPC method, say. Those of one request are joined by commas.
  std::string operation;
  std::string alias;  // the client's own name for the operation, which patterns match too
  std::shared_ptr<const std::string> body;  // the request's, while it is matched; never stored

  std::string text() const;
  bool operator==(const CallName&) const = default;
};

// A call's name in which `*` matches any text and trailing words may be left out.
struct CallPattern {
  std::string dependency;
  std::string verb;  // upper case; empty matches any
  std::string path;  // empty matches any; a URL's path may be followed by a space and an operation
  std::string body;  // an RE2 expression; empty matches any
  std::optional<Regex> body_regex;  // unset if `body` does not compile

  static CallPattern parse(std::string_view text);
  bool matches(const CallName& call) const;
  bool names_whole_dependency() const;
  std::string text() const;
};

}  // namespace squall::plan
