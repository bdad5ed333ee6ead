#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace squall::infer {

// A part of a sentence, in a form that phrases can be matched against: lower-case words with one
// space between them, and contractions spelled out. Each name, identifier and quotation is "X".
struct Clause {
  std::string words;
  std::size_t first_comma = std::string::npos;  // its place in `words`, from which it is left out
  int sentence = 0;
  int length = 0;         // in words
  bool contrast = false;  // it follows "but", "however" or the like
  bool listed = false;    // it is in a list or a table
  bool question = false;
  bool full_stop = false;  // its sentence ends with a mark, as a program's terse line does not
};

// Code blocks and block quotations are left out.
std::vector<Clause> clauses_of(std::string_view text);

}  // namespace squall::infer
