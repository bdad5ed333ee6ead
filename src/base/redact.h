#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>

#include "base/generated.h"

namespace squall {

// Blanks secrets in text that squall is about to store or print. Thread-safe.
class Redactor {
 public:
  // A value from the experiment file: kept for good.
  void know(std::string_view secret);
  // Whatever secrets_in finds, unless it is short enough to turn up by chance.
  void know_variable(std::string_view name, std::string_view value);
  // Each variable of this process.
  void know_environment();
  // A credential seen on the wire: only the latest limits::learned_secrets are kept.
  void learn(std::string_view secret);

  // Blanks only the secrets long enough to be no ordinary word, and leaves all else as it is.
  std::string without_known(std::string_view text) const;
  // For text that will be used again, and may need an id that only looks like a secret. A mark
  // takes the place of each known secret that looks generated, and a redactor that knows the same
  // secret can put it back.
  std::string sealed(std::string_view text) const;
  std::string unsealed(std::string_view text) const;
  // Blanks them all, also where they are escaped or in base64, and what was never seen but looks
  // generated or like a credential: bearer tokens, `password=…`.
  std::string redact(std::string_view text) const;
  // Redacted, printable, and short enough to keep as evidence. A line may have been cut, so part
  // of a secret at either end of it is blanked too.
  std::string evidence(std::string_view text) const;
  // The same for who ran something, or on which commit: those may well look generated.
  std::string provenance(std::string_view text) const;

  // A path or a key with `*` for each part that holds a secret or is not known to be harmless.
  // Read as a pattern, it matches the original.
  using Harmless = std::function<bool(std::string_view part)>;
  std::string template_of(std::string_view path, const Harmless& harmless = is_plain_word) const;

 private:
  std::string blank(std::string_view text, std::size_t shortest, bool cut = false) const;

  mutable std::mutex mutex_;
  std::deque<std::string> known_;
  std::deque<std::string> learned_;
};

}  // namespace squall
