#include "cli/provenance.h"

#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/limits.h"
#include "base/text.h"
#include "ledger/git.h"
#include "runner/runs.h"

namespace squall::cli {
namespace {

// The first line that git prints; empty if it fails or is not installed.
std::string git(const std::string& folder, std::string_view arguments) {
  const auto text = ledger::git(folder, arguments).value_or("");
  return std::string(trim(std::string_view(text).substr(0, text.find('\n'))));
}

std::string find_user(const std::string& folder) {
  // GitHub, GitLab, Jenkins, Buildkite, CircleCI and Azure Pipelines.
  for (const char* name : {"SQUALL_USER", "GITHUB_ACTOR", "GITLAB_USER_LOGIN", "BUILD_USER_ID",
                           "BUILDKITE_BUILD_CREATOR", "CIRCLE_USERNAME", "BUILD_REQUESTEDFOR"})
    if (std::string user(trim(environment_variable(name))); !user.empty()) return user;
  if (auto user = git(folder, "config user.name"); !user.empty()) return user;
  const auto* account = ::getpwuid(::getuid());
  return account ? account->pw_name : fmt::format("user {}", ::getuid());
}

}  // namespace

std::string who_is_running(const std::string& folder) {
  return shorten(printable(find_user(folder)), limits::kept_line_bytes);
}

std::string agent_commit(const std::string& folder) {
  auto commit = git(folder, "rev-parse --verify --quiet HEAD");
  // Reports and acceptances are not changes to the agent.
  constexpr std::string_view changes =
      "status --porcelain --untracked-files=no -- :/ ':(exclude)squall.accepted.y*ml'";
  if (!commit.empty() && !git(folder, changes).empty()) commit += "-dirty";
  return commit;
}

history::Header new_header(const std::string& folder, std::uint64_t seed) {
  return {.run = runner::new_run_id(),
          .seed = seed,
          .started = utc_now(),
          .by = who_is_running(folder),
          .commit = agent_commit(folder)};
}

}  // namespace squall::cli
