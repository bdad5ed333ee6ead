#include "commons/publish.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"
#include "base/limits.h"
#include "cli/admin_client.h"
#include "commons/json.h"
#include "gateway/token.h"

namespace squall::cli {
namespace {

// The members of the commons' replies that this command reads.
struct CommonsAnswer {
  int status = 0;
  std::string error;
  int retry_after = 0;
  std::string page;
  int acceptances = 0;
  std::vector<std::string> projects;
};

void fields(CommonsAnswer& x, auto&& f) {
  f("error", x.error);
  f("retry_after", x.retry_after);
  f("page", x.page);
  f("acceptances", x.acceptances);
  f("projects", x.projects);
}

class CommonsClient {
 public:
  explicit CommonsClient(const Arguments& arguments)
      : project_(arguments.one("--project").value_or("")) {
    const auto url = parse_url(*arguments.one("--to"));
    if (!url || (url->scheme != "http" && url->scheme != "https") || !url->userinfo.empty())
      throw UsageError("--to takes an http:// or https:// URL, with no password in it");
    const auto token = gateway::token_in_environment("SQUALL_TOKEN");
    if (!token)
      throw UsageError("set SQUALL_TOKEN to a token from `squall token create --scope publish`");
    token_ = *token;
    url_ = *url;
    read_project();
  }

  std::string page(const std::string& path) const { return url_.origin() + folder() + path; }
  CommonsAnswer post(const std::string& path, const std::string& body) {
    return send("POST", folder() + path, body);
  }

 private:
  std::string folder() const { return fmt::format("{}/p/{}/", url_.path, project_); }

  void read_project() {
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
      const auto own = send("GET", path + "/token.json", "").projects;
      if (own.size() != 1 || own.front() == "*")
        throw UsageError("the token is not for one project alone, so name one with --project");
      project_ = own.front();
    }
    commons::check_project_name(project_);
  }

  CommonsAnswer send_once(const proxy::HttpRequest& request) {
    std::optional<proxy::HttpResponse> response;
    const proxy::HttpClient client(waiter_.loop(), proxy::Destination::to(url_), request,
                                   limits::form_bytes,
                                   [&](proxy::HttpResponse got) { response = std::move(got); });
    waiter_.until([&] { return response.has_value(); }, limits::publish_wait);
    if (!response || response->status == 0)
      throw RunError(fmt::format("no answer from the commons at {}: {}. It is safe to try again.",
                                 url_.origin(), response ? response->failure : "it took too long"));
    CommonsAnswer answer{response->status};
    try {
      json::read(json::parse(response->body), answer);
    } catch (const UsageError&) {
      answer = {response->status};
    }
    const bool fits = answer.status >= 300 ? !answer.error.empty()
                                           : !answer.page.empty() || !answer.projects.empty();
    if (!fits) answer.error = "its answer is not that of a commons; check --to";
    return answer;
  }

  CommonsAnswer send(const std::string& method, const std::string& target,
                     const std::string& body) {
    const proxy::HttpRequest request{
        method,
        target,
        {{"Authorization", "Bearer " + token_}, {"Content-Type", "application/json"}},
        body};
    const auto end = monotonic_now() + limits::publish_wait;
    auto answer = send_once(request);
    while (answer.retry_after > 0 && monotonic_now() + answer.retry_after * 1s < end) {
      waiter_.until([] { return false; }, answer.retry_after * 1s);
      answer = send_once(request);
    }
    if (answer.error.empty()) return answer;
    throw Error(
        answer.status >= 500 || answer.status == 429 ? ExitCode::inconclusive : ExitCode::usage,
        fmt::format("{} answered {}: {}", url_.origin(), answer.status,
                    printable(shorten(answer.error, limits::report_text_bytes))));
  }

  std::string project_;
  std::string token_;
  Url url_;
  lab::Waiter waiter_;
};

std::vector<std::string> runs_to_publish(const Arguments& arguments, const ledger::Ledger& ledger) {
  auto named = arguments.many("RUN");
  if (!named.empty() && arguments.has("--all")) throw UsageError("give runs or --all, not both");
  if (!named.empty()) return named;
  std::vector<std::string> ids;
  for (const auto& outcome : ledger.outcomes())
    if (ids.empty() || ids.back() != outcome.run) ids.push_back(outcome.run);
  if (ids.empty()) throw UsageError("no run is on record here; `squall run` makes one");
  return arguments.has("--all") ? ids : std::vector{ids.back()};
}

// The experiment file is not read, so the step that publishes needs none of its variables.
ExitCode publish_runs(const Arguments& arguments) {
  const plan::Plan place{.folder = folder_of(arguments)};
  const ledger::Ledger ledger(place.state_folder(), arguments.ledger);
  const auto ids = runs_to_publish(arguments, ledger);
  const auto acceptances = ledger::load_acceptances(ledger::acceptance_path(place.folder));
  CommonsClient client(arguments);
  for (const auto& id : ids) {
    auto run = ledger.run(id);
    if (!run) throw UsageError(fmt::format("no run is on record as \"{}\"", printable(id)));
    commons::Parcel parcel{std::move(*run)};
    // The file is as it is today, so it goes with the last run alone.
    if (&id == &ids.back()) parcel.acceptances = acceptances;
    const auto answer = client.post("runs", commons::parcel_text(parcel));
    write_file(
        "-", fmt::format("{} {}{}: {}\n", answer.status == 201 ? "Published" : "Already published",
                         printable(id),
                         answer.acceptances > 0
                             ? ", and updated " + counted(answer.acceptances, "acceptance")
                             : "",
                         printable(client.page(answer.page))));
  }
  return ExitCode::ok;
}

}  // namespace

Command publish_command() {
  return {
      .name = "publish",
      .summary = "Send runs and acceptances to a commons",
      .description = "It needs a token with the `publish` scope, in `SQUALL_TOKEN`.",
      .options = {{"RUN", "RUN", "The ids of the runs (default the last run)", Option::Takes::many},
                  {"--to", "URL", "The commons, or a project's page in it", Option::Takes::one,
                   true},
                  {"--project", "NAME", "The project (default the token's only one)"},
                  {"--all", "", "Send every run on record", Option::Takes::nothing},
                  ledger_option()},
      .examples = {"squall publish --to http://127.0.0.1:7374",
                   "squall publish --all --to https://commons.example.com/p/shop/"},
      .run = publish_runs};
}

}  // namespace squall::cli
