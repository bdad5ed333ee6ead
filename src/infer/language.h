#pragma once

#include <string_view>
#include <vector>

#include "infer/clauses.h"

namespace squall::infer {

// Whether the text, or a sentence of it, is not English. Names and quotations do not count.
bool has_other_language(std::string_view text, const std::vector<Clause>& clauses);

}  // namespace squall::infer
