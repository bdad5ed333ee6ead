#include "cli/commons_client.h"

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"
#include "commons/json.h"
#include "commons/token.h"
#include "gateway/token.h"

namespace squall::cli {

void fields(CommonsAnswer& x, auto&& f) {
  f("error", x.error);
  f("retry_after", x.retry_after);
  f("page", x.page);
  f("acceptances", x.acceptances);
  f("projects", x.projects);
}

namespace {

Url commons_url(const Arguments& arguments) {
  const auto url = parse_url(*arguments.one("--to"));
  if (!url || (url->scheme != "http" && url->scheme != "https") || !url->userinfo.empty())
    throw UsageError("--to takes an http:// or https:// URL, with no password in it");
  return *url;
}

std::string publishers_token() {
  const auto token = gateway::token_in_environment("SQUALL_TOKEN");
  if (!token)
    throw UsageError("set SQUALL_TOKEN to a token from `squall token create --scope publish`");
  return *token;
}

}  // namespace

CommonsClient::CommonsClient(const Arguments& arguments)
    : project_(arguments.one("--project").value_or("")),
      url_(commons_url(arguments)),
      caller_(url_, publishers_token(), limits::form_bytes, limits::publish_wait) {
  read_project();
}

std::string CommonsClient::folder() const { return fmt::format("{}/p/{}/", url_.path, project_); }

void CommonsClient::read_project() {
  auto& path = url_.path;
  if (path.ends_with("/index.html")) path.erase(path.rfind('/'));
  if (path.ends_with('/')) path.pop_back();
  if (const auto at = path.rfind("/p/"); at != npos && path.find('/', at + 3) == npos) {
    if (!project_.empty() && project_ != path.substr(at + 3))
      throw UsageError("--to and --project name different projects");
    project_ = path.substr(at + 3);
    path.erase(at);
  }
  if (project_.empty()) {
    const auto own = send({"GET", path + "/token.json"}).projects;
    if (own.size() != 1 || own.front() == "*")
      throw UsageError("the token is not for one project alone, so name one with --project");
    project_ = own.front();
  }
  commons::check_project_name(project_);
}

CommonsAnswer CommonsClient::send_once(const ApiClient::ApiRequest& call) {
  const auto response = caller_.send(call);
  if (response.status == 0)
    throw RunError(fmt::format("no answer from the commons at {}: {}. It is safe to try again.",
                               url_.origin(), response.failure));
  CommonsAnswer answer{response.status};
  try {
    json::read(json::parse(response.body), answer);
  } catch (const UsageError&) {
    answer = {response.status};
  }
  const bool fits = answer.status >= 300 ? !answer.error.empty()
                                         : !answer.page.empty() || !answer.projects.empty();
  if (!fits) answer.error = "its answer is not that of a commons; check --to";
  return answer;
}

CommonsAnswer CommonsClient::send(const ApiClient::ApiRequest& call) {
  const auto end = monotonic_now() + limits::publish_wait;
  auto answer = send_once(call);
  while (answer.retry_after > 0 && monotonic_now() + answer.retry_after * 1s < end) {
    caller_.pause(answer.retry_after * 1s);
    answer = send_once(call);
  }
  if (answer.error.empty()) return answer;
  throw Error(
      answer.status >= 500 || answer.status == 429 ? ExitCode::inconclusive : ExitCode::usage,
      fmt::format("{} answered {}: {}", url_.origin(), answer.status,
                  printable(shorten(answer.error, limits::report_text_bytes))));
}

}  // namespace squall::cli
