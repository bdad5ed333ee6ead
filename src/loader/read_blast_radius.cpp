#include "loader/sections.h"

namespace squall::loader {
namespace {

using yaml::Map;
using yaml::Node;

double read_percent(const Node& node, Values& values) {
  const auto text = values.quantity(node);
  std::string_view number = text;
  if (number.ends_with('%')) number.remove_suffix(1);
  const auto percent = parse_number<double>(trim(number));
  if (!percent || !(*percent >= 0 && *percent <= 100))
    yaml::wrong_type(node, "a number from 0 to 100", "write it like 5 or 0.5%");
  return *percent;
}

void read_abort(const Node& node, Values& values, BlastRadius& radius) {
  const Map map(node, "\"abort\"", "bad_tasks command");
  if (const auto* bad = map.find("bad_tasks")) radius.abort_bad_tasks = values.integer(*bad, 1);
  if (const auto* command = map.find("command")) radius.abort_command = values.command(*command);
}

}  // namespace

BlastRadius read_blast_radius(const Node& node, Values& values) {
  const Map map(node, "\"blast_radius\"",
                "max_tasks duration max_concurrent percent every match abort allow");
  BlastRadius radius{
      .max_tasks = values.integer(map.need("max_tasks", "cap the tasks it may touch"), 1),
      .duration = values.positive_duration(map.need("duration", "say when the fault lapses"))};
  if (const auto* most = map.find("max_concurrent"))
    radius.max_concurrent = values.integer(*most, 1);
  if (const auto* percent = map.find("percent")) radius.percent = read_percent(*percent, values);
  if (const auto* every = map.find("every")) radius.every = values.positive_duration(*every);
  if (const auto* match = map.find("match")) {
    const auto& header = Map(*match, "\"match\"", "header").need("header");
    radius.match_headers = values.headers(header);
    if (radius.match_headers.empty())
      fail(header.place, "\"match\" names no header", "add one, or remove \"match\"");
  }
  if (const auto* abort = map.find("abort")) read_abort(*abort, values, radius);
  if (const auto* allow = map.find("allow")) {
    for (const auto* item : yaml::one_or_many(*allow)) {
      const bool writes =
          values.choice(*item, "permission", {"live-writes", "shared-credentials"}) == 0;
      (writes ? radius.allow_live_writes : radius.allow_shared_credentials) = true;
    }
  }
  return radius;
}

}  // namespace squall::loader
