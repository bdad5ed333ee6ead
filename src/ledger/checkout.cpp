#include "ledger/checkout.h"

#include <fmt/core.h>

#include <filesystem>

#include "base/error.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"
#include "ledger/earlier_runs.h"
#include "ledger/git.h"
#include "loader/load.h"

namespace squall::ledger {
namespace {

namespace fs = std::filesystem;

// Resolves symbolic links, since git stores the content under the target's path.
fs::path real_path(const fs::path& path) {
  std::error_code unreadable;
  return fs::weakly_canonical(fs::absolute(path, unreadable), unreadable);
}

// Empty if the file is not an experiment file.
std::vector<plan::Experiment> experiments_in(const fs::path& file,
                                             const std::optional<std::string>& text = {}) {
  try {
    return (text ? loader::load(file, loader::Use::record, *text)
                 : loader::load(file, loader::Use::record))
        .experiments;
  } catch (const UsageError&) {
    return {};
  }
}

void add_versions_at(std::string_view commit, const fs::path& file,
                     std::set<std::pair<std::string, std::string>>& versions) {
  const auto real = real_path(file);
  const auto object = fmt::format("{}:./{}", commit, real.filename().string());
  if (const auto text = git(real.parent_path(), "show " + shell_quote(object)))
    for (const auto& experiment : experiments_in(file, text))
      versions.emplace(experiment.name, experiment.fingerprint);
}

// A commit that was amended or rebased away is on no branch at all.
bool is_only_on_other_branches(const std::string& folder, const Outcome& run) {
  const auto commit = run.commit.substr(0, run.commit.find("-dirty"));
  if (commit.empty() || commit.find_first_not_of("0123456789abcdef") != npos) return false;
  return !git(folder, fmt::format("merge-base --is-ancestor {} HEAD", commit)) &&
         !git(folder, "for-each-ref refs/heads refs/remotes --contains " + commit)
              .value_or("")
              .empty();
}

}  // namespace

Checkout::Checkout(const plan::Plan& plan) : plan_(plan) {
  if (!is_plain_file(plan.file)) return;
  const auto path = fs::absolute(plan.file);
  file_ = (real_path(path.parent_path()) / path.filename()).lexically_proximate(plan.folder);
}

bool Checkout::has_committed(const plan::Experiment& experiment, const std::string& commit) {
  const auto path = fs::path(plan_.folder) / file_;
  const auto folder = real_path(path).parent_path();
  if (file_.empty() || !is_in_checkout(folder)) return !commit.empty();
  if (!head_) {
    add_versions_at("HEAD", path, head_.emplace());
    if (head_->empty() && !git(folder, "rev-parse --git-dir"))
      for (const auto& each : plan_.experiments) head_->emplace(each.name, each.fingerprint);
  }
  return head_->contains({experiment.name, experiment.fingerprint});
}

void Checkout::review(std::vector<Outcome>& outcomes) {
  if (file_.empty()) return;
  // Another file may hold the same experiment for another agent. Its passes fix nothing here.
  std::set<std::pair<std::string, std::string>> own_failures;
  for (const auto& outcome : outcomes)
    if (outcome.has_failed() && outcome.file == file_)
      own_failures.emplace(outcome.experiment, outcome.run);
  std::erase_if(outcomes, [&](const Outcome& pass) {
    return pass.fixes && pass.file != file_ && !pass.file.empty() &&
           own_failures.contains({pass.experiment, pass.fixes->run}) && is_of_another_file(pass);
  });
  std::map<std::string_view, UnfixedFailures> by_experiment;
  for (const auto& outcome : outcomes) by_experiment[outcome.experiment].add(outcome);
  for (const auto& [name, unfixed] : by_experiment) {
    const auto* present = plan_.experiment(name);
    for (const auto* failure : unfixed.all())
      if (!present || present->fingerprint != failure->fingerprint || !failure->variables.empty())
        outcomes[failure - outcomes.data()].committed = is_committed_here(*failure);
  }
}

bool Checkout::is_committed_here(const Outcome& failure) {
  if (is_of_another_file(failure)) return false;
  if (!is_in_checkout(plan_.folder)) return failure.is_committed();
  if (failure.committed == true && !is_only_on_other_branches(plan_.folder, failure)) return true;
  const auto& history = history_of(failure.file.empty() ? file_ : failure.file);
  if (history.contains({failure.experiment, failure.fingerprint})) return true;
  // A clean commit says nothing of a file that git does not track.
  return !failure.committed && failure.has_clean_commit() && !history.empty() &&
         !is_only_on_other_branches(plan_.folder, failure);
}

// The experiment files of one folder share a ledger. If a run's own file is gone, its failure
// counts for all the others.
bool Checkout::is_of_another_file(const Outcome& failure) const {
  std::error_code unreadable;
  const fs::path folder = plan_.folder;
  const auto is_another = [&](const fs::path& path) {
    return is_plain_file(path) && !fs::equivalent(path, folder / file_, unreadable);
  };
  if (!failure.file.empty()) return is_another(folder / failure.file);
  for (const auto& entry : fs::directory_iterator(folder, unreadable)) {
    const auto extension = entry.path().extension();
    if ((extension != ".yaml" && extension != ".yml") || !is_another(entry.path())) continue;
    for (const auto& experiment : experiments_in(entry.path()))
      if (Version{experiment.name, experiment.fingerprint}.is_of(failure)) return true;
  }
  return false;
}

const Checkout::Versions& Checkout::history_of(const std::string& file) {
  const auto [known, is_new] = histories_.try_emplace(file);
  if (!is_new) return known->second;
  const auto path = fs::path(plan_.folder) / file;
  const auto real = real_path(path);
  const auto commits =
      git(real.parent_path(), fmt::format("rev-list -n {} HEAD -- {}", limits::searched_commits,
                                          shell_quote(real.filename().string())))
          .value_or("");
  for (const auto commit : split(commits, '\n'))
    if (!commit.empty()) add_versions_at(commit, path, known->second);
  return known->second;
}

}  // namespace squall::ledger
