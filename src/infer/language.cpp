#include "infer/language.h"

#include <algorithm>
#include <unordered_set>

#include "base/regex.h"
#include "base/text.h"

namespace squall::infer {
namespace {

using WordSet = std::unordered_set<std::string_view>;

WordSet word_set(std::string_view words) {
  const auto each = split(words, ' ');
  return {each.begin(), each.end()};
}

// Grammar words, less those that English shares with its neighbours ("a", "in", "is", "was").
const WordSet& english_words() {
  static const auto words = word_set(
      "the and are were be been has have had not with from that this these those it its you your "
      "they their there here at by for of could would should can will what which who when how "
      "our she his after before about out up does did but or if all any please sorry "
      "yours nothing never done failed unavailable unknown exceeded retry complete into during "
      "needs call");
  return words;
}

// Of French, Spanish, Portuguese, Italian, German, Dutch, Swedish, Polish, Turkish and Indonesian.
const WordSet& foreign_words() {
  static const auto words = word_set(
      "le la les des du une est pas je nous vous votre ne de pour avec el los las una que se su "
      "por "
      "para pude pudo lo siento sido não foi uma seu sua il non sono che di stato stata der die "
      "das "
      "und nicht ich ist wurde konnte ein eine ihr ihre leider het een niet ik kon uw och inte jag "
      "att nie się jest bir için değil tidak saya yang");
  return words;
}

}  // namespace

bool has_other_language(std::string_view text, const std::vector<Clause>& clauses) {
  // A line that opens with a run of another script, or a longer run than a name makes.
  static const Regex script(R"((?m)^[^\pL\n]*[^\PL\p{Latin}]{2}|([^\PL\p{Latin}][\pM ]*){16})");
  const bool is_ascii = std::ranges::all_of(text, [](char c) { return (c & 0x80) == 0; });
  if (!is_ascii && script.found_in(text)) return true;
  int english = 0;
  for (const auto& clause : clauses) {
    int lead = 0;  // of foreign words over English ones
    for (const auto word : split(clause.words, ' ')) {
      const bool is_english = english_words().contains(word);
      english += is_english ? 1 : 0;
      lead += is_english ? -1 : foreign_words().contains(word) ? 1 : 0;
    }
    if (lead >= 2) return true;
  }
  // A whole sentence with no English grammar in it.
  static const Regex grammar(
      R"(\b(i|we|is|was|to|in|on|no|an?)\b.*\b(i|is|to|in|on|an?|X)\b|ed\b| was |^i )");
  return english == 0 && std::ranges::any_of(clauses, [](const Clause& clause) {
           return clause.full_stop && clause.length >= 4 && !grammar.found_in(clause.words);
         });
}

}  // namespace squall::infer
