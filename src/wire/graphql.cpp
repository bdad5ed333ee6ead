#include "wire/graphql.h"

#include "base/regex.h"
#include "base/text.h"

namespace squall::wire {

// The body may be only the start of a long one, so it is searched and not parsed.
void describe_graphql(Request& request) {
  static const Regex has_document(R"("query"\s*:\s*")");
  static const Regex mutates(R"("query"\s*:\s*"((?:[^"\\]|\\.)*(\}|\\n))?(\s|\\[nrt])*mutation\b)");
  if (request.verb != "POST" || !contains_nocase(request.path, "graphql")) return;
  request.mutation = mutates.found_in(request.body);
  request.write = contains(request.body, "mutation") || !has_document.found_in(request.body);
}

}  // namespace squall::wire
