#pragma once

#include <string_view>

namespace squall {

std::string_view version();

}  // namespace squall
