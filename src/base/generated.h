#pragma once

#include <string_view>
#include <vector>

// Tells text that a machine drew at random, as tokens and ids are, from text that a person chose.
namespace squall {

// The stretches of the text that look generated, in order. Words, names in code, versions, model
// names, times, and the ids that squall itself gives are not among them.
std::vector<std::string_view> generated_parts(std::string_view text);

// The same of one value with no spaces, such as a variable's or an argument. It also takes shorter
// ones, and passwords with punctuation.
bool is_generated_value(std::string_view value);

// Whether one part of a path or key is a word, several joined, or an API's version. Anything else
// may be an id or a secret.
bool is_plain_word(std::string_view part);

}  // namespace squall
