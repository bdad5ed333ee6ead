#include "gateway/token.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/encoding.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/random.h"
#include "base/regex.h"
#include "base/text.h"
#include "infer/digests.h"

namespace squall::gateway {
namespace {

std::optional<std::string> checked(std::string_view text, std::string_view source) {
  refuse_nul_bytes(text, source);
  text = trim(text);
  if (text.empty()) return std::nullopt;
  if (text.size() > limits::kib / 2 ||
      !std::ranges::all_of(text, [](char c) { return c > ' ' && c < 0x7F; }))
    throw UsageError("{} must be at most 512 characters of ASCII, with no spaces", source);
  return std::string(text);
}

std::string token_path(const std::string& state_folder) { return state_folder + "/admin.token"; }

std::optional<std::string> from_environment() { return token_in_environment("SQUALL_ADMIN_TOKEN"); }

}  // namespace

std::optional<std::string> token_in_environment(const char* name) {
  return checked(environment_variable(name), name);
}

std::optional<std::string> callers_token(const std::string& state_folder) {
  auto scoped = from_environment() ? std::nullopt : token_in_environment("SQUALL_TOKEN");
  return scoped ? scoped : find_token(state_folder);
}

std::optional<std::string> find_token(const std::string& state_folder) {
  if (auto token = from_environment()) return token;
  const auto path = token_path(state_folder);
  return checked(plain_text(read_file_if_present(path, 4 * limits::kib).value_or("")),
                 printable(path));
}

std::string establish_token(const std::string& state_folder) {
  const auto path = token_path(state_folder);
  struct stat file{};
  const bool is_private =
      lstat(path.c_str(), &file) == 0 && (file.st_mode & 077) == 0 && file.st_uid == geteuid();
  if (auto token = is_private ? find_token(state_folder) : from_environment()) return *token;
  // A token that squall generated is replaced if others could read it. One that a person wrote is
  // never overwritten.
  static const Regex generated("^[0-9a-f]{48}\n$");
  try {
    refuse_foreign_file(path, generated);
  } catch (const UsageError&) {
    throw UsageError(
        "{} is not a token that squall wrote, nor a file that only you can read; make it one with "
        "chmod 600, remove it, or set SQUALL_ADMIN_TOKEN",
        printable(path));
  }
  make_state_folder(state_folder);
  auto token = random_hex(48);
  unlink(path.c_str());
  if (const int failure = create_file(path, token + "\n", 0600))
    throw RunError("cannot write {}: {}. Set SQUALL_ADMIN_TOKEN to do without the file.",
                   printable(path), system_reason(failure));
  return token;
}

void keep_salt(const std::string& state_folder) {
  constexpr std::size_t digits = 32;
  try {
    make_state_folder(state_folder);
  } catch (const RunError&) {
    return;
  }
  const auto path = state_folder + "/digest.salt";
  create_file(path, random_hex(digits), 0600);
  std::string salt(digits, '\0');
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file && read(file.get(), salt.data(), digits) == std::ssize(salt)) infer::use_salt(salt);
}

}  // namespace squall::gateway
