#include "protocols/graphql/graphql.h"

#include "base/regex.h"
#include "base/text.h"

namespace squall::protocols {

// The body may be only the start of a long one, so it is searched and not parsed.
Operation graphql_operation(std::string_view verb, std::string_view path, std::string_view body) {
  static const Regex has_document(R"("query"\s*:\s*")");
  static const Regex mutates(R"("query"\s*:\s*"((?:[^"\\]|\\.)*(\}|\\n))?(\s|\\[nrt])*mutation\b)");
  if (verb != "POST" || !contains_nocase(path, "graphql")) return Operation::unknown;
  if (mutates.found_in(body)) return Operation::mutation;
  return has_document.found_in(body) && !contains(body, "mutation") ? Operation::query
                                                                    : Operation::unknown;
}

}  // namespace squall::protocols
