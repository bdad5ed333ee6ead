#pragma once

#include <string_view>
#include <vector>

// Tells randomly generated text, such as tokens and ids, from text that a person wrote.
namespace squall {

// The stretches of the text that look generated, in order. Words, names in code, versions, model
// names, times, and the ids that squall itself gives are not among them.
std::vector<std::string_view> generated_parts(std::string_view text);

// The single words that look generated, down to 8 letters and digits. This test takes about one
// name in 400 for a token, so it suits text that is only shown.
std::vector<std::string_view> generated_words(std::string_view text);

// Whether one value with no spaces, such as a variable or an argument, looks generated. This also
// catches shorter values than generated_parts does, and passwords with punctuation.
bool is_generated_value(std::string_view value);

// Whether one part of a path or key is a word, several joined, or an API's version. Anything else
// may be an id or a secret.
bool is_plain_word(std::string_view part);

}  // namespace squall
