#include "tasks/normalized_digest.h"

#include <mutex>

#include "base/random.h"
#include "base/regex.h"

namespace squall::tasks {
namespace {

struct Salt {
  std::mutex mutex;
  std::string text = random_hex(32);
};

Salt& the_salt() {
  static Salt salt;
  return salt;
}

std::string without_ids(std::string_view text) {
  static const Regex labelled(
      R"(((?:\b(?i:id|uuid|nonce|attempt|retry|ts|timestamp)|_(?i:id|at|ms)|[a-z](?:Id|ID|At|Ms)))"
      R"(\\?["']?\s*[:=]\s*\\?["']?)[\w.:+-]*\d[\w.:+-]*)");
  static const Regex shaped(
      R"(sq-[0-9a-f]{8}-\d+)"                                                        // a canary
      R"(|[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12})"                     // a UUID
      R"(|\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)"  // a date
      R"(|\b\d\d?:\d\d:\d\d(?:[.,]\d+)?|\b\d{10,}(?:\.\d+)?)"                        // a time
      R"(|\b\d+(?:\.\d+)? ?(?:ms|s)\b)"                                              // a duration
      R"(|\b[A-Za-z]+[_-][A-Za-z0-9]*\d[A-Za-z0-9]*\b|#\d+)"                         // evt_17, #17
      R"(|\b[A-Za-z]+[_-][A-Za-z0-9]{20,}\b|\b[0-9a-f]{8,}\b|\b[0-9A-Z]{26}\b)");    // random

  return labelled.replace(shaped.replace(text, "0"), R"(\10)");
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

std::string live_task_id(std::string_view key) { return "key-" + exact_digest(key); }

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

}  // namespace squall::tasks
