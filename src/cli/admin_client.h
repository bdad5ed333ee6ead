#pragma once

#include <string>

#include "base/json_fields.h"
#include "cli/command.h"
#include "gateway/api.h"
#include "net/fetch.h"
#include "runner/waiter.h"

namespace squall::cli {

Option admin_option();
// Throws UsageError for a bad --admin.
Address admin_address(const Arguments& arguments);

// The commands' side of the gateway's admin API.
class AdminClient {
 public:
  explicit AdminClient(const Arguments& arguments);

  // Returns a 2xx reply. Throws UsageError for a refusal, RunError where the gateway cannot be
  // reached, and Interrupted.
  net::HttpResponse send(const std::string& method, const std::string& target,
                         const std::string& body = "");
  // Like send(), and reads the reply's body.
  template <class Reply>
  Reply call(const std::string& method, const std::string& target, const std::string& body = "") {
    return json::from_text<Reply>(send(method, target, body).body, "the body");
  }
  void pause(Duration wait) {
    waiter_.until([] { return false; }, wait);
  }

 private:
  Address address_;
  std::string token_;
  runner::Waiter waiter_;
};

// "/v1/experiments/NAME/ACTION"
std::string experiment_route(const std::string& name, std::string_view action);

// An armed experiment's progress, on one line.
std::string describe(const gateway::ArmedState& state);

}  // namespace squall::cli
