#include "blast/metric_rule.h"

#include <fmt/core.h>

#include <boost/json/parse.hpp>
#include <cmath>
#include <vector>

#include "base/text.h"

namespace squall::blast {
namespace {

using JsonValue = boost::json::value;

const JsonValue* member_at(const JsonValue& value, const char* pointer) {
  boost::system::error_code missing;
  return value.find_pointer(pointer, missing);
}

std::string_view text_at(const JsonValue& value, const char* pointer) {
  const auto* found = member_at(value, pointer);
  return found != nullptr && found->is_string() ? std::string_view(found->get_string()) : "";
}

// Prometheus writes a sample as [time, "value"]. Gives nothing for a range of samples, or for text.
std::optional<std::vector<std::string_view>> samples_in(const JsonValue& answer) {
  const auto type = text_at(answer, "/data/resultType");
  if (type == "scalar") return std::vector{text_at(answer, "/data/result/1")};
  const auto* series = member_at(answer, "/data/result");
  if (type != "vector" || series == nullptr || !series->is_array()) return std::nullopt;
  std::vector<std::string_view> samples;
  for (const auto& each : series->get_array()) samples.push_back(text_at(each, "/value/1"));
  return samples;
}

}  // namespace

std::string query_url(const plan::MetricRule& rule) {
  auto url = rule.url;
  while (url.path.ends_with('/')) url.path.pop_back();
  url.path += "/api/v1/query";
  url.query += (url.query.empty() ? "query=" : "&query=") + percent_encode(rule.query);
  return url.text();
}

std::optional<std::string> objection(const plan::MetricRule& rule, int status,
                                     std::string_view body) {
  boost::system::error_code malformed;
  const auto answer = boost::json::parse(body, malformed);
  if (const auto error = text_at(answer, "/error"); !error.empty())
    return "was refused: " + printable(shorten(error, 200));
  if (status != 200) return fmt::format("was answered with {}", status);
  if (text_at(answer, "/status") != "success")
    return "got an answer that is not Prometheus's, or is too large";
  const auto samples = samples_in(answer);
  if (!samples) return "must give a number or an instant vector";
  if (samples->empty()) return "gave no data";
  for (const auto sample : *samples) {
    const auto value = parse_number<double>(sample.substr(sample.starts_with('+') ? 1 : 0));
    if (!value || std::isnan(*value)) return "gave a value that is not a number";
    if (rule.above && *value > *rule.above)
      return fmt::format("gave {:g}, which is above {:g}", *value, *rule.above);
    if (rule.below && *value < *rule.below)
      return fmt::format("gave {:g}, which is below {:g}", *value, *rule.below);
  }
  return std::nullopt;
}

}  // namespace squall::blast
