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
  // Adds a secret from the experiment file. It is never forgotten.
  void know(std::string_view secret);
  // Adds what secrets_in finds in the variable, except values short enough to occur by chance.
  void know_variable(std::string_view name, std::string_view value);
  // Calls know_variable for each variable of this process.
  void know_environment();
  // Adds a credential seen on the wire. Only the latest limits::learned_secrets are kept.
  void learn(std::string_view secret);

  // Blanks only the known secrets that are too long to be ordinary words. It makes no guesses.
  std::string without_known(std::string_view text) const;
  // For recordings, which are replayed and may need an id that only looks like a secret. `sealed`
  // replaces each known secret that looks generated with a placeholder. `unsealed` puts it back, if
  // this redactor knows the same secret.
  std::string sealed(std::string_view text) const;
  std::string unsealed(std::string_view text) const;
  // Blanks every known secret, even escaped or in base64. Also blanks unknown text that looks
  // generated or like a credential: bearer tokens, `password=…`.
  std::string redact(std::string_view text) const;
  // Whether redact() finds more than a short word that looks generated, which may be a booking
  // code.
  bool finds_secret_in(std::string_view text) const;
  // Redacted, printable, and short enough to keep as evidence. A line may have been cut, so part
  // of a secret at either end of it is blanked too.
  std::string evidence(std::string_view text) const;
  // Redacted as evidence is, line by line, but neither shortened nor escaped.
  std::string transcript(std::string_view text) const;
  // Like evidence(), for a user's name or a commit. Text that only looks generated is kept.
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
