#include "ledger/date.h"

#include <ctime>

#include "base/time.h"

namespace squall::ledger {

namespace chrono = std::chrono;

Date utc_today() { return chrono::floor<chrono::days>(chrono::system_clock::now()); }

std::optional<Date> parse_date(std::string_view text) {
  const auto midnight = parse_time(std::string(text) + "T00:00:00Z");
  return midnight ? std::optional(chrono::floor<chrono::days>(*midnight)) : std::nullopt;
}

std::string date_text(Date date) { return utc_text(date).substr(0, 10); }

std::optional<chrono::sys_seconds> parse_time(std::string_view text) {
  std::tm parts{};
  if (strptime(std::string(text).c_str(), "%FT%TZ", &parts) == nullptr) return std::nullopt;
  const chrono::sys_seconds time{chrono::seconds(timegm(&parts))};
  // strptime also takes "2030-2-31" and trailing text, which do not survive the round trip.
  return utc_text(time) == text ? std::optional(time) : std::nullopt;
}

}  // namespace squall::ledger
