#pragma once

#include <string>
#include <string_view>

#include "plan/plan.h"
#include "plan/variables.h"

namespace squall::plan {

// The variables of a `.env` file, each with its last value. Lines that set none are passed over, as
// the file is not squall's. `${NAME}` outside single quotes is the environment's, or an earlier
// one. Throws UsageError where that makes them too long.
Pairs parse_dotenv(std::string_view text, const Environment& environment);

// None where there is no such file; a Python environment is often a folder of that name.
Pairs read_dotenv(const std::string& path, const Environment& environment);

// The environment, and where that has no such variable, the file.
Environment with_fallback(Environment environment, const Pairs& file);
// The same with the file at `path`, if there is one. To ask for a value that is not UTF-8 throws
// UsageError.
Environment with_dotenv(const Environment& environment, const std::string& path);

}  // namespace squall::plan
