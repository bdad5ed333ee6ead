#include "base/time.h"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include <array>
#include <atomic>
#include <charconv>
#include <cmath>

#include "base/encoding.h"
#include "base/limits.h"
#include "base/text.h"

namespace squall {
namespace {

std::atomic<Duration::rep> skipped_microseconds;

std::optional<Duration> unit_named(std::string_view name) {
  struct Unit {
    std::string_view names;
    Duration length;
  };
  static constexpr std::array<Unit, 6> units{{{"us \u00B5s \u03BCs", 1us},
                                              {"ms msec msecs millisecond milliseconds", 1ms},
                                              {"s sec secs second seconds", 1s},
                                              {"m min mins minute minutes", 1min},
                                              {"h hr hrs hour hours", 1h},
                                              {"d day days", 24h}}};
  for (const auto& unit : units)
    for (const auto spelling : split(unit.names, ' '))
      if (equal_nocase(spelling, name)) return unit.length;
  return std::nullopt;
}

}  // namespace

Duration monotonic_now() {
  return std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now().time_since_epoch()) +
         Duration(skipped_microseconds.load(std::memory_order_relaxed));
}

void skip_time(Duration length) { skipped_microseconds += length.count(); }

std::string utc_text(std::chrono::sys_seconds time) {
  return fmt::format("{:%FT%TZ}", fmt::gmtime(time.time_since_epoch().count()));
}

std::string utc_now() {
  return utc_text(std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()));
}

std::optional<Duration> parse_duration(std::string_view text) {
  const auto spaced = with_plain_spaces(text);
  text = trim(spaced);
  if (text.empty()) return std::nullopt;
  double total = 0;
  while (!text.empty()) {
    if (!is_digit(text.front()) && text.front() != '.') return std::nullopt;
    double amount = 0;
    const auto [end, error] =
        std::from_chars(text.begin(), text.end(), amount, std::chars_format::fixed);
    if (error != std::errc{}) return std::nullopt;
    text = trim({end, text.end()});
    const auto name = text.substr(0, text.find_first_of("0123456789. "));
    const auto unit = unit_named(name);
    if (!unit) return std::nullopt;
    total += amount * static_cast<double>(unit->count());
    text = trim(text.substr(name.size()));
  }
  if (total > static_cast<double>(Duration(limits::longest_duration).count())) return std::nullopt;
  return Duration(std::llround(total));
}

std::string show(Duration duration) {
  const double length = seconds(duration);
  if (duration > 0us && duration < 950us) return fmt::format("{:.1g} ms", length * 1000);
  if (duration < 99500us) return fmt::format("{:.0f} ms", length * 1000);
  if (duration < 1s) return fmt::format("{:g} s", std::round(length * 100) / 100);
  if (duration < 120s) return fmt::format("{:g} s", std::round(length * 10) / 10);
  const auto whole = std::llround(length);
  if (duration < 2h)
    return whole % 60 == 0 ? fmt::format("{} min", whole / 60)
                           : fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{:g} h", std::round(length / 360) / 10);
}

}  // namespace squall
