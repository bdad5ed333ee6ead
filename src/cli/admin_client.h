#pragma once

#include <optional>
#include <string>

#include "cli/api_client.h"
#include "cli/command.h"
#include "gateway/api.h"

namespace squall::cli {

Option admin_option();
// Throws UsageError for a bad --admin.
Address admin_address(const Arguments& arguments);

// The commands' side of the gateway's admin API.
class AdminClient {
 public:
  explicit AdminClient(const Arguments& arguments);

  // Returns a reply of 2xx. Throws UsageError for a refusal, RunError where the gateway cannot be
  // reached, and Interrupted.
  net::HttpResponse send(const std::string& method, const std::string& target,
                         const std::string& body = "");
  void pause(Duration wait) { caller_.pause(wait); }

 private:
  Address address_;
  ApiClient caller_;
};

// "/v1/experiments/NAME/ACTION"
std::string experiment_route(const std::string& name, std::string_view action);

// One line on where an armed experiment stands.
std::string describe(const gateway::ArmedState& state);

}  // namespace squall::cli
