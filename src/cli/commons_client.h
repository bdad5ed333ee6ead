#pragma once

#include <string>
#include <vector>

#include "cli/api_client.h"
#include "cli/command.h"

namespace squall::cli {

// The members of the commons' replies that the commands read.
struct CommonsAnswer {
  int status = 0;
  std::string error;
  int retry_after = 0;
  std::string page;
  int acceptances = 0;
  std::vector<std::string> projects;
};

// One project of a commons, by --to, --project and SQUALL_TOKEN. A refusal throws Error.
class CommonsClient {
 public:
  explicit CommonsClient(const Arguments& arguments);

  std::string page(const std::string& path) const { return url_.origin() + folder() + path; }
  CommonsAnswer post(const std::string& path, const std::string& body) {
    return send({"POST", folder() + path, body});
  }

 private:
  std::string folder() const;
  void read_project();
  CommonsAnswer send_once(const ApiClient::ApiRequest& call);
  CommonsAnswer send(const ApiClient::ApiRequest& call);

  std::string project_;
  Url url_;
  ApiClient caller_;
};

}  // namespace squall::cli
