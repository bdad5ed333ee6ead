#pragma once

#include <string>
#include <string_view>

#include "history/event.h"
#include "history/migration.h"
#include "history/setup.h"

// One line of JSON each, without the newline. Reading throws UsageError.
namespace squall::history {

std::string to_line(const Header& header);
std::string to_line(const Event& event);
Header header_from(std::string_view line);
// A line of format 1 needs its history's migration.
Event event_from(std::string_view line, Migration* migration = nullptr);

}  // namespace squall::history
