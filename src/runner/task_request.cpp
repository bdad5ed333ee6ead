#include "runner/task_request.h"

#include <algorithm>
#include <utility>

#include "base/limits.h"
#include "protocols/remote_task.h"

namespace squall::runner {

TaskRequest::TaskRequest(net::Loop& loop, std::shared_ptr<const net::Destination> destination,
                         net::HttpRequest request,
                         std::function<void(const net::HttpResponse&)> done)
    : loop_(loop),
      destination_(std::move(destination)),
      request_(std::move(request)),
      done_(std::move(done)) {
  send(&TaskRequest::on_reply);
}

void TaskRequest::send(void (TaskRequest::*then)(const net::HttpResponse&)) {
  client_ = std::make_unique<net::HttpClient>(loop_, destination_, request_, limits::answer_bytes,
                                              std::bind_front(then, this));
}

void TaskRequest::on_reply(const net::HttpResponse& response) {
  auto poll = response.status / 100 == 2
                  ? protocols::poll_for(request_.target, request_.body, response.body)
                  : std::nullopt;
  // The callback may destroy this.
  if (!poll) return std::exchange(done_, nullptr)(response);
  first_ = response;
  request_ = {poll->method, poll->target, request_.fields, poll->body};
  timer_.after(wait_);
}

void TaskRequest::on_poll(const net::HttpResponse& response) {
  // A service that does not answer may be restarting.
  if (response.status == 0 || response.status >= 500 ||
      protocols::holds_running_task(response.body)) {
    wait_ = std::min<Duration>(2 * wait_, limits::task_poll);
    return timer_.after(wait_);
  }
  auto last = std::move(first_);
  if (protocols::remote_task_in(response.body)) last.body = response.body;
  std::exchange(done_, nullptr)(last);
}

}  // namespace squall::runner
