#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace re2 {
class RE2;
}

namespace squall {

// A regular expression in RE2's syntax. Matching takes linear time whatever the pattern. Cheap to
// copy; thread-safe.
class Regex {
 public:
  // Throws UsageError, with RE2's reason, for a pattern that does not compile.
  explicit Regex(std::string_view pattern);

  const std::string& pattern() const;
  bool found_in(std::string_view text) const;
  std::optional<std::string_view> first_match(std::string_view text) const;
  std::optional<std::string_view> last_match(std::string_view text) const;
  // What the first group holds in the last match; the whole match if the pattern has no group.
  std::optional<std::string_view> last_capture(std::string_view text) const;
  // `replacement` may name groups as \1.
  std::string replace(std::string_view text, std::string_view replacement) const;

 private:
  std::shared_ptr<const re2::RE2> compiled_;
};

}  // namespace squall
