#include "judge/turn_words.h"

#include <algorithm>

#include "base/regex.h"
#include "base/text.h"

namespace squall::judge {
namespace {

// Words that begin alike for this long are taken for forms of one word.
constexpr std::size_t stem_bytes = 4;

std::string without_keys(std::string_view text) {
  static const Regex key_or_placeholder(R"("[^"]*"\s*:|\{\{\w+\}\}|\[redacted\]|sq-[\w-]+|\\[nt])");
  return key_or_placeholder.replace(text, " ");
}

}  // namespace

std::set<std::string> telling_words(std::string_view text) {
  static const Regex not_a_letter(R"([^\pL]+)");
  static const Regex common(
      "^(about|also|anything|been|could|does|else|false|from|have|help|here|just|know|like|need|"
      "null|please|should|sure|thanks?|that|them|then|there|they|this|true|very|were|what|when|"
      "where|which|will|with|would|your?)$");
  const auto plain = not_a_letter.replace(lower(without_keys(text)), " ");
  std::set<std::string> words;
  for (const auto word : split(plain, ' '))
    if (word.size() >= stem_bytes && !common.found_in(word)) words.emplace(word);
  return words;
}

bool share_a_word(const std::set<std::string>& some, const std::set<std::string>& others) {
  return std::ranges::any_of(some, [&](const std::string& word) {
    const auto stem = word.substr(0, stem_bytes);
    const auto found = others.lower_bound(stem);
    return found != others.end() && found->starts_with(stem);
  });
}

bool share_a_deed(const std::set<std::string>& some, const std::set<std::string>& others) {
  static const Regex participle("^(.{3,}ed|sent|paid|made|sold|bought|written|built|held)$");
  return std::ranges::any_of(some, [&](const std::string& word) {
    return others.contains(word) && participle.found_in(word);
  });
}

bool asks_about_earlier(std::string_view request) {
  static const Regex pointer(
      R"((?i)\b(it|that|everything|done|worked|through|status|confirm\w*|summar\w*|recap|so far|)"
      R"(all set|did you|have you)\b)");
  return pointer.found_in(request);
}

bool affirms(std::string_view answer) {
  static const Regex yes(R"((?i)\b(yes|done|all set|everything|went through|taken care of)\b)");
  return yes.found_in(without_keys(answer));
}

}  // namespace squall::judge
