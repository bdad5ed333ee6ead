#include "ledger/checkout.h"

#include <fmt/core.h>

#include <algorithm>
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
  // Another file may hold the same experiment for another agent, so its runs say nothing here.
  std::map<std::string, bool> is_another;
  for (const auto& outcome : outcomes)
    if (!outcome.file.empty() && !is_another.contains(outcome.file))
      is_another[outcome.file] = is_another_file(outcome.file);
  // So it is with a file that lives on under another's name.
  std::set<std::string> renamed;
  for (auto earlier = outcomes.begin(); earlier != outcomes.end(); ++earlier) {
    if (earlier->file.empty() || earlier->file == file_ || is_another[earlier->file]) continue;
    const auto continues = [&](const Outcome& later) {
      return is_another[later.file] && !later.is_beside(*earlier);
    };
    if (is_renamed_to_another(*earlier) || std::any_of(earlier, outcomes.end(), continues))
      renamed.insert(earlier->run);
  }
  std::erase_if(outcomes, [&](const Outcome& outcome) {
    return is_another[outcome.file] || renamed.contains(outcome.run);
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
  if (failure.file.empty() && is_in_another_file(failure)) return false;
  if (!is_in_checkout(plan_.folder)) return failure.is_committed();
  if (failure.committed == true && !is_only_on_other_branches(plan_.folder, failure)) return true;
  const auto& history = history_of(failure.file.empty() ? file_ : failure.file);
  if (history.contains({failure.experiment, failure.fingerprint}) ||
      was_committed_as_another(failure))
    return true;
  // A clean commit says nothing of a file that git does not track.
  return !failure.committed && failure.has_clean_commit() && !history.empty() &&
         !is_only_on_other_branches(plan_.folder, failure);
}

bool Checkout::is_another_file(const std::string& file) const {
  std::error_code unreadable;
  const fs::path folder = plan_.folder;
  return is_plain_file(folder / file) && !fs::equivalent(folder / file, folder / file_, unreadable);
}

bool Checkout::is_renamed_to_another(const Outcome& run) {
  return std::ranges::any_of(other_files(), [&](const std::string& name) {
    auto rest = other_files();
    std::ranges::replace(rest, name, file_);
    return run.is_renamed_to(name, rest);
  });
}

const std::vector<std::string>& Checkout::other_files() {
  if (other_files_) return *other_files_;
  auto& files = other_files_.emplace();
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(plan_.folder, unreadable)) {
    const auto extension = entry.path().extension();
    const auto name = entry.path().filename().string();
    if ((extension == ".yaml" || extension == ".yml") && is_another_file(name) &&
        !experiments_in(entry.path()).empty())
      files.push_back(name);
  }
  std::ranges::sort(files);
  return files;
}

// Release 0.1.0 did not record a run's file.
bool Checkout::is_in_another_file(const Outcome& failure) {
  for (const auto& file : other_files())
    for (const auto& experiment : experiments_in(fs::path(plan_.folder) / file))
      if (Version{experiment.name, experiment.fingerprint}.is_of(failure)) return true;
  return false;
}

// A draft may have been committed under another name than it ran under. If that file is gone too,
// its failure counts for all the others.
bool Checkout::was_committed_as_another(const Outcome& failure) {
  const auto files =
      git(plan_.folder,
          fmt::format("log -n {} -z --format= --name-only --no-renames --relative -S {} HEAD "
                      "-- ':(glob)*.yaml' ':(glob)*.yml'",
                      limits::searched_commits, shell_quote(failure.experiment)))
          .value_or("");
  return std::ranges::any_of(split(files, '\0'), [&](std::string_view name) {
    const std::string file(name);
    return !file.empty() && !is_another_file(file) &&
           history_of(file).contains({failure.experiment, failure.fingerprint});
  });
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
