#pragma once

#include <optional>
#include <string_view>

#include "plan/yaml.h"

// Syntax mistakes that yaml-cpp accepts, or reports far from their cause. These fail at the cause.
namespace squall::plan::yaml {

// Refuses a tab in the indentation of the place's line.
void refuse_tab(const Place& place);

// yaml-cpp lets an unclosed quote run on to the end of the file, or to the next value's quote.
void refuse_open_quote(const Place& place);

// In {note: one, two} the second word is a key with no value, and so is the 5s of {delay: 1,5s}.
void refuse_bare_key(const Node& key);

// For yaml-cpp's `message` about `place`. The mistake is often on the line of the last key read.
[[noreturn]] void explain_syntax(std::string_view message, const Place& place,
                                 const std::optional<Place>& last_key);

}  // namespace squall::plan::yaml
