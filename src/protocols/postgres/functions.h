#pragma once

#include <string_view>

namespace squall::protocols::postgres {

// Whether PostgreSQL or a common extension defines the function, and it changes no table.
bool is_harmless_function(std::string_view name);

}  // namespace squall::protocols::postgres
