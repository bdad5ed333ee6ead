#pragma once

#include <deque>
#include <mutex>
#include <string>
#include <string_view>

namespace squall {

// Whether a variable, header or parameter of this name is likely to hold a credential.
bool names_a_secret(std::string_view name);

// Blanks secrets in text that squall is about to store or print. Thread-safe.
class Redactor {
 public:
  // A value from the experiment file: kept for good.
  void know(std::string_view secret);
  // The value, if the name looks secret, and whatever in a URL may be a credential.
  void know_variable(std::string_view name, std::string_view value);
  // Each variable of this process.
  void know_environment();
  // A credential seen on the wire: only the latest limits::learned_secrets are kept.
  void learn(std::string_view secret);

  // Blanks only the secrets long enough to be no ordinary word, and leaves all else as it is.
  std::string without_known(std::string_view text) const;
  // Blanks them all, also where they are escaped or in base64, and what looks like a credential
  // though it was never seen: bearer tokens, JWTs, well-known key prefixes, `password=…`.
  std::string redact(std::string_view text) const;
  // Redacted, printable, and short enough to keep as evidence. A line may have been cut, so part
  // of a secret at either end of it is blanked too.
  std::string evidence(std::string_view text) const;

 private:
  std::string blank(std::string_view text, std::size_t shortest, bool cut = false) const;

  mutable std::mutex mutex_;
  std::deque<std::string> known_;
  std::deque<std::string> learned_;
};

}  // namespace squall
