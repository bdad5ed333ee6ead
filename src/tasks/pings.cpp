#include "tasks/pings.h"

#include "base/regex.h"

namespace squall::tasks {

bool named_like_a_ping(std::string_view path) {
  static const Regex named(
      R"((?i)(^|[/:_.-])(health|healthz|livez|readyz|ping|heartbeats?)($|[/:]))");
  return named.found_in(path);
}

bool is_probe(const protocols::Head& request, const plan::Task& task) {
  if (request.method == "OPTIONS") return true;
  const auto path = request.target.substr(0, request.target.find('?'));
  return (request.method == "GET" || request.method == "HEAD") && named_like_a_ping(path) &&
         !(task.http && path == task.http->url.path);
}

}  // namespace squall::tasks
