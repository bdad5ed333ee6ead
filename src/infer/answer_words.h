#pragma once

#include <string_view>

#include "infer/reading.h"

namespace squall::infer {

// The built-in reader: what an answer's English says became of the task. It abstains when unsure.
Reading read_words(std::string_view text);

}  // namespace squall::infer
