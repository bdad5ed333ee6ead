#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace squall::ledger {

// A day in UTC.
using Date = std::chrono::sys_days;

Date utc_today();

// Reads YYYY-MM-DD and nothing else: a form such as 01/02/2027 is ambiguous.
std::optional<Date> parse_date(std::string_view text);
std::string date_text(Date date);

// Reads a time as utc_now() writes it.
std::optional<std::chrono::sys_seconds> parse_time(std::string_view text);

}  // namespace squall::ledger
