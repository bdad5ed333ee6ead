#include "cli/flags.h"

#include <fmt/core.h>

#include <filesystem>

#include "base/limits.h"
#include "base/regex.h"
#include "base/text.h"
#include "loader/load.h"
#include "plan/values.h"

namespace squall::cli {
namespace {

template <class Parse>
auto given_value(const Arguments& arguments, const std::string& flag, std::string_view wanted,
                 Parse parse) {
  const auto given = arguments.one(flag);
  auto value = given ? parse(*given) : std::nullopt;
  if (given && !value)
    throw UsageError(
        fmt::format("{} takes {}, not \"{}\"", flag, wanted, shorten(printable(*given), 40)));
  return value;
}

// parse_duration() stops at the longest wait, which is short for an age.
std::optional<Duration> parse_age(std::string_view text) {
  static const Regex whole_days(R"((?i)^\s*(\d{1,5})\s*(?:d|days?)\s*$)");
  if (!whole_days.found_in(text)) return parse_duration(text);
  return *parse_number<int>(whole_days.replace(text, R"(\1)")) * 24h;
}

}  // namespace

std::optional<int> given_count(const Arguments& arguments, const std::string& flag, int most) {
  return given_value(arguments, flag, fmt::format("a whole number from 1 to {}", most),
                     [&](std::string_view text) {
                       const auto number = parse_number<int>(text);
                       return number >= 1 && number <= most ? number : std::nullopt;
                     });
}

std::optional<Duration> given_duration(const Arguments& arguments, const std::string& flag,
                                       Duration least) {
  return given_value(arguments, flag, "a duration such as 90s or 5m", [&](std::string_view text) {
    const auto span = parse_duration(text);
    return span >= least && span <= limits::longest_duration ? span : std::nullopt;
  });
}

std::optional<Duration> given_age(const Arguments& arguments, const std::string& flag) {
  return given_value(arguments, flag, "a duration such as 90d or 12h", parse_age);
}

std::optional<std::uint64_t> given_seed(const Arguments& arguments) {
  return given_value(arguments, "--seed", "a whole number from 0 up", parse_number<std::uint64_t>);
}

Address given_address(const Arguments& arguments, const std::string& flag, std::string_view usual) {
  return given_value(arguments, flag, fmt::format("HOST:PORT, like {}", usual),
                     plan::parse_endpoint)
      .value_or(*parse_address(usual));
}

std::string folder_of(const Arguments& arguments) {
  return std::filesystem::absolute(arguments.file).parent_path();
}

std::string state_folder_of(const Arguments& arguments) {
  return plan::state_folder_in(folder_of(arguments));
}

std::string file_flag(const std::string& file) {
  return file == loader::default_file ? "" : " -f " + printable(shell_quote(file));
}

std::string admin_flag(const Arguments& arguments) {
  const auto admin = arguments.one("--admin");
  return admin ? " --admin " + printable(shell_quote(*admin)) : "";
}

}  // namespace squall::cli
