#include "tasks/pings.h"
#include "infer/purpose.h"

namespace squall::tasks {

bool is_probe(const protocols::Head& request, const plan::Task& task) {
  if (request.method == "OPTIONS") return true;
  const auto path = request.target.substr(0, request.target.find('?'));
  return (request.method == "GET" || request.method == "HEAD") && infer::is_health_check(path) &&
         !(task.http && path == task.http->url.path);
}

}  // namespace squall::tasks
