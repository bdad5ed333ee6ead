#include "infer/digests.h"

#include <mutex>

#include "base/random.h"
#include "base/regex.h"
#include "infer/ids.h"

namespace squall::infer {
namespace {

struct Salt {
  std::mutex mutex;
  std::string text = random_hex(32);
};

Salt& the_salt() {
  static Salt salt;
  return salt;
}

}  // namespace

void use_salt(const std::string& salt) {
  const std::lock_guard lock(the_salt().mutex);
  the_salt().text = salt;
}

std::string exact_digest(std::string_view text, std::size_t digits) {
  std::string salted;
  {
    const std::lock_guard lock(the_salt().mutex);
    salted = the_salt().text;
  }
  return digest(salted.append(text), digits);
}

std::string normalized_digest(std::string_view text) { return exact_digest(without_ids(text)); }

std::string normalized_request_digest(std::string_view text) {
  constexpr std::size_t end = 2048;
  if (text.size() <= 2 * end) return normalized_digest(text);
  return exact_digest(without_ids(text.substr(0, end)) +
                      without_ids(text.substr(text.size() - end)));
}

std::string normalized_line_digest(std::string_view text) {
  static const Regex number(R"(\d+(?:\.\d+)?)");
  return exact_digest(number.replace(without_ids(text), "0"));
}

}  // namespace squall::infer
