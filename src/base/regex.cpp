#include "base/regex.h"

#include <re2/re2.h>

#include <array>

#include "base/error.h"

namespace squall {
namespace {

re2::StringPiece piece(std::string_view text) { return {text.data(), text.size()}; }

std::optional<std::string_view> match_from(const RE2& regex, std::string_view text,
                                           std::size_t from) {
  re2::StringPiece match;
  if (from > text.size() ||
      !regex.Match(piece(text), from, text.size(), RE2::UNANCHORED, &match, 1))
    return std::nullopt;
  return std::string_view(match.data(), match.size());
}

}  // namespace

Regex::Regex(std::string_view pattern)
    : compiled_(std::make_shared<const RE2>(piece(pattern), RE2::Quiet)) {
  if (!compiled_->ok()) throw UsageError(compiled_->error());
}

const std::string& Regex::pattern() const { return compiled_->pattern(); }

bool Regex::found_in(std::string_view text) const {
  return RE2::PartialMatch(piece(text), *compiled_);
}

std::optional<std::string_view> Regex::first_match(std::string_view text) const {
  return match_from(*compiled_, text, 0);
}

std::optional<std::string_view> Regex::last_match(std::string_view text) const {
  std::optional<std::string_view> last;
  std::size_t from = 0;
  while (const auto match = match_from(*compiled_, text, from)) {
    if (!last || !match->empty()) last = match;
    from = static_cast<std::size_t>(match->end() - text.begin()) + (match->empty() ? 1 : 0);
  }
  return last;
}

std::optional<std::string_view> Regex::last_capture(std::string_view text) const {
  const auto match = last_match(text);
  if (!match || compiled_->NumberOfCapturingGroups() == 0) return match;
  std::array<re2::StringPiece, 2> groups;
  compiled_->Match(piece(text), static_cast<std::size_t>(match->begin() - text.begin()),
                   text.size(), RE2::UNANCHORED, groups.data(), 2);
  return std::string_view(groups[1].data(), groups[1].size());
}

std::string Regex::replace(std::string_view text, std::string_view replacement) const {
  std::string result(text);
  RE2::GlobalReplace(&result, *compiled_, piece(replacement));
  return result;
}

}  // namespace squall
