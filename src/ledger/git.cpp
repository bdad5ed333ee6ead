#include "ledger/git.h"

#include <fmt/core.h>

#include <cstdio>
#include <filesystem>

#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"

namespace squall::ledger {

std::optional<std::string> git(const std::string& folder, std::string_view arguments) {
  const auto command = fmt::format("git --no-optional-locks -C {} {} </dev/null 2>/dev/null",
                                   shell_quote(folder), arguments);
  std::FILE* pipe = ::popen(command.c_str(), "re");
  if (!pipe) return std::nullopt;
  std::string text(limits::file_bytes, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), pipe));
  // With more to print, git dies of the closed pipe, which is not a failure here.
  const bool has_more = text.size() == limits::file_bytes;
  // If squall inherited an ignored SIGCHLD, pclose returns -1. That is treated as success.
  if (::pclose(pipe) > 0 && !has_more) return std::nullopt;
  return text;
}

bool is_in_checkout(const std::string& folder) {
  for (std::filesystem::path at = folder;; at = at.parent_path()) {
    if (path_exists(at / ".git")) return true;
    if (!at.has_relative_path()) return false;
  }
}

}  // namespace squall::ledger
