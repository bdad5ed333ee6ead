#pragma once

#include <string>
#include <vector>

#include "base/url.h"
#include "cli/command.h"
#include "runner/waiter.h"

namespace squall::cli {

// The members of the commons' replies that the commands read.
struct CommonsAnswer {
  int status = 0;
  std::string error;
  int retry_after = 0;
  std::string page;
  int acceptances = 0;
  std::vector<std::string> not_updated;
  std::vector<std::string> projects;
};

// Calls the commons for the project that --to, --project and SQUALL_TOKEN select. A refusal throws
// Error.
class CommonsClient {
 public:
  explicit CommonsClient(const Arguments& arguments);

  std::string page(const std::string& path) const { return url_.origin() + folder() + path; }
  CommonsAnswer post(const std::string& path, const std::string& body) {
    return send("POST", folder() + path, body);
  }

 private:
  std::string folder() const;
  void read_project();
  CommonsAnswer send(const std::string& method, const std::string& path,
                     const std::string& body = "");

  std::string project_;
  Url url_;
  std::string token_;
  runner::Waiter waiter_;
};

}  // namespace squall::cli
