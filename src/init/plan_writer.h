#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/redact.h"
#include "init/settings.h"

namespace squall::init {

// Gives the redactor the secrets in the variables and in the agent's command.
void know_secrets(const Settings& settings, const std::vector<std::string>& command,
                  Redactor& redactor);

// Turns the user's values into text for the file, with a variable wherever a secret would stand.
class PlanWriter {
 public:
  PlanWriter(const Settings& settings, const Redactor& redactor)
      : settings_(settings), redactor_(redactor) {}

  std::string reference(const std::string& variable);
  std::string upstream(const WatchedUrl& watched_url);
  // A secret that no variable holds takes the whole text with it, into a variable called `name`.
  // `before` is the argument before this one, which may be the flag that names it.
  std::string text(const std::string& value, const std::string& name, std::string_view before = {});
  std::string payload(const std::string& value, const std::string& name);

  bool needs_file() const { return needs_file_; }
  // The variables that the user must still set, and their values.
  const plan::Pairs& unset_variables() const { return unset_variables_; }

 private:
  struct Referred {
    std::string written;
    std::string rest;  // what no variable stands for
  };

  bool is_plain(const Url& url) const;
  Referred with_references(const std::string& value);
  std::string move_to_variable(const std::string& name, const std::string& value);

  const Settings& settings_;
  const Redactor& redactor_;
  plan::Pairs unset_variables_;
  bool needs_file_ = false;
};

}  // namespace squall::init
