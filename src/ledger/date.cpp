#include "ledger/date.h"

#include <fmt/core.h>

#include "base/text.h"

namespace squall::ledger {

namespace chrono = std::chrono;

Date utc_today() { return chrono::floor<chrono::days>(chrono::system_clock::now()); }

std::optional<Date> parse_date(std::string_view text) {
  if (text.size() != 10 || text[4] != '-' || text[7] != '-') return std::nullopt;
  const auto year = parse_number<unsigned>(text.substr(0, 4));
  const auto month = parse_number<unsigned>(text.substr(5, 2));
  const auto day = parse_number<unsigned>(text.substr(8, 2));
  if (!year || !month || !day) return std::nullopt;
  const chrono::year_month_day date{chrono::year(static_cast<int>(*year)), chrono::month(*month),
                                    chrono::day(*day)};
  if (!date.ok()) return std::nullopt;
  return date;
}

std::string date_text(Date date) {
  const chrono::year_month_day parts(date);
  return fmt::format("{:04}-{:02}-{:02}", static_cast<int>(parts.year()),
                     static_cast<unsigned>(parts.month()), static_cast<unsigned>(parts.day()));
}

std::optional<chrono::sys_seconds> parse_time(std::string_view text) {
  if (text.size() != 20 || !glob_matches("*-*-*T*:*:*Z", text)) return std::nullopt;
  const auto date = parse_date(text.substr(0, 10));
  const auto hour = parse_number<unsigned>(text.substr(11, 2));
  const auto minute = parse_number<unsigned>(text.substr(14, 2));
  const auto second = parse_number<unsigned>(text.substr(17, 2));
  if (!date || !hour || !minute || !second) return std::nullopt;
  return *date + chrono::hours(*hour) + chrono::minutes(*minute) + chrono::seconds(*second);
}

}  // namespace squall::ledger
