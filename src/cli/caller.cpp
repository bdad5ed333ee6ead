#include "cli/caller.h"

#include <optional>

namespace squall::cli {

Caller::Caller(Url server, std::string token, std::size_t longest_reply, Duration patience)
    : server_(std::move(server)),
      token_(std::move(token)),
      longest_reply_(longest_reply),
      patience_(patience) {}

proxy::HttpResponse Caller::send(const Call& call) {
  std::optional<proxy::HttpResponse> response;
  const proxy::HttpClient client(
      waiter_.loop(), proxy::Destination::to(server_),
      {call.method,
       call.target,
       {{"Authorization", "Bearer " + token_}, {"Content-Type", "application/json"}},
       call.body},
      longest_reply_, [&](proxy::HttpResponse got) { response = std::move(got); });
  waiter_.until([&] { return response.has_value(); }, patience_);
  return std::move(response).value_or(proxy::HttpResponse{.failure = "it does not answer"});
}

void Caller::pause(Duration wait) {
  waiter_.until([] { return false; }, wait);
}

}  // namespace squall::cli
