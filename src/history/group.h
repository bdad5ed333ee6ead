#pragma once

#include <string_view>

namespace squall::history {

enum class Group { control, treatment, aftermath };
constexpr std::string_view words(Group) { return "control treatment aftermath"; }

}  // namespace squall::history
