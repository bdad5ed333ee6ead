#include "cli/api_client.h"

#include <optional>

namespace squall::cli {

ApiClient::ApiClient(Url server, std::string token, std::size_t longest_reply, Duration max_wait)
    : server_(std::move(server)),
      token_(std::move(token)),
      longest_reply_(longest_reply),
      max_wait_(max_wait) {}

net::HttpResponse ApiClient::send(const ApiRequest& call) {
  std::optional<net::HttpResponse> response;
  const net::HttpClient client(
      waiter_.loop(), net::Destination::to(server_),
      {call.method,
       call.target,
       {{"Authorization", "Bearer " + token_}, {"Content-Type", "application/json"}},
       call.body},
      longest_reply_, [&](net::HttpResponse got) { response = std::move(got); });
  waiter_.until([&] { return response.has_value(); }, max_wait_);
  return std::move(response).value_or(net::HttpResponse{.failure = "it does not answer"});
}

void ApiClient::pause(Duration wait) {
  waiter_.until([] { return false; }, wait);
}

}  // namespace squall::cli
