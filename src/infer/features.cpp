#include "infer/features.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "base/random.h"
#include "base/text.h"

namespace squall::infer {
namespace {

// "booking" and "booked" share so many letters.
constexpr std::size_t stem_letters = 5;

bool negates(std::string_view word) {
  static constexpr auto negations = std::to_array<std::string_view>(
      {"not", "no", "never", "nothing", "none", "neither", "unable", "without", "failed"});
  return std::ranges::count(negations, word) > 0;
}

}  // namespace

std::vector<std::size_t> features_of(const std::vector<Clause>& clauses) {
  std::vector<std::size_t> features;
  std::string name;
  const auto add = [&](std::string_view kind, std::string_view word) {
    features.push_back(mix(0, name.assign(kind).append(" ").append(word)) % feature_count);
  };
  add("<always>", "");
  for (const auto& clause : clauses) {
    std::string_view previous = clause.contrast ? "<but>" : "<start>";
    bool negated = false;
    for (auto word : split(clause.words, ' ')) {
      if (!word.empty() && is_digit(word[0]) && word != "0") word = "9";
      add("<word>", word);
      add(previous, word);
      if (word.size() > stem_letters) add("<stem>", word.substr(0, stem_letters));
      if (negated) add("<negated>", word);
      if (&clause == &clauses.front()) add("<first>", word);
      if (&clause == &clauses.back()) add("<last>", word);
      negated = negated || negates(word);
      previous = word;
    }
    add(previous, clause.question ? "<question>" : "<end>");
  }
  std::ranges::sort(features);
  features.erase(std::ranges::unique(features).begin(), features.end());
  return features;
}

double chance_from(double sum, std::size_t features) {
  return 1 / (1 + std::exp(-sum / std::sqrt(static_cast<double>(features))));
}

}  // namespace squall::infer
