#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace squall::cli {

// The scripts in completion/ run `squall __complete WORD...` at each Tab. Users keep copies of
// them, so the answer's form must not change.
inline constexpr std::string_view suggest_word = "__complete";

// `line` is what follows "squall", up to the cursor; its last word may be empty. The answer's first
// line is "files", "folders", "programs" or "words". After "words" come those that fit, each on a
// line with a tab and its meaning. For "--flag=text", they are values, without the flag.
std::string suggestions(const std::vector<std::string>& line);

}  // namespace squall::cli
