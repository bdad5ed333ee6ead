#include "cli/commons_client.h"

#include <fmt/core.h>

#include "base/json_fields.h"
#include "base/limits.h"
#include "base/text.h"
#include "commons/token.h"
#include "gateway/token.h"
#include "net/fetch.h"

namespace squall::cli {

BOOST_DESCRIBE_STRUCT(CommonsAnswer, (),
                      (error, retry_after, page, acceptances, not_updated, projects));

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

CommonsAnswer answer_in(const net::HttpResponse& response, const Url& commons) {
  if (response.status == 0)
    throw RunError("no answer from the commons at {}: {}. It is safe to try again.",
                   commons.origin(), response.failure);
  CommonsAnswer answer{response.status};
  try {
    json::read(json::parse(response.body), answer);
  } catch (const UsageError&) {
    answer = {response.status};
  }
  const bool expected = answer.status >= 300 ? !answer.error.empty()
                                             : !answer.page.empty() || !answer.projects.empty();
  if (!expected) answer.error = "this does not look like a squall commons; check --to";
  return answer;
}

}  // namespace

CommonsClient::CommonsClient(const Arguments& arguments)
    : project_(arguments.one("--project").value_or("")),
      url_(commons_url(arguments)),
      token_(publishers_token()) {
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
    const auto own = send("GET", path + "/token.json").projects;
    if (own.size() != 1 || own.front() == "*")
      throw UsageError("the token covers several projects, so name one with --project");
    project_ = own.front();
  }
  commons::check_project_name(project_);
}

// Tries again for as long as the commons asks for that with `retry_after`.
CommonsAnswer CommonsClient::send(const std::string& method, const std::string& path,
                                  const std::string& body) {
  const net::ApiRequest request{method, url_.origin() + path, body,
                                token_, limits::form_bytes,   limits::publish_wait};
  const auto end = monotonic_now() + limits::publish_wait;
  CommonsAnswer answer;
  do {
    waiter_.until([] { return false; }, answer.retry_after * 1s);
    answer = answer_in(net::fetch(request, [this] { waiter_.turn(0us); }), url_);
  } while (answer.retry_after > 0 && monotonic_now() + answer.retry_after * 1s < end);
  if (answer.error.empty()) return answer;
  throw Error(
      answer.status >= 500 || answer.status == 429 ? ExitCode::inconclusive : ExitCode::usage,
      fmt::format("{} answered {}: {}", url_.origin(), answer.status,
                  printable(shorten(answer.error, limits::report_text_bytes))));
}

}  // namespace squall::cli
