#include "loader/sections.h"

namespace squall::loader {
namespace {

double read_percent(Values& values, const Node& node) {
  const auto text = values.quantity(node);
  std::string_view number = text;
  if (number.ends_with('%')) number.remove_suffix(1);
  const auto percent = parse_number<double>(trim(number));
  if (!percent || !(*percent >= 0 && *percent <= 100))
    yaml::wrong_type(node, "a number from 0 to 100", "write it like 5 or 0.5%");
  return *percent;
}

KeyTable match_keys(Pairs& headers) {
  return {"\"match\"",
          {{"header", as::headers(headers), "Headers that a live task must carry.", required()}},
          [&](const Map& map) {
            if (headers.empty())
              fail(map.need("header").place, "\"match\" names no header",
                   "add one, or remove \"match\"");
          }};
}

KeyTable abort_keys(BlastRadius& radius) {
  return {
      "\"abort\"",
      {{"bad_tasks", as::integer(radius.abort_bad_tasks, 1), "How many bad tasks stop it."},
       {"command", as::command(radius.abort_command), "A command whose non-zero exit stops it."}}};
}

Value permissions_value(BlastRadius& radius) {
  static const Words words{
      {"live-writes", "Faults that can cause a real double or wrong write for a live task."},
      {"shared-credentials", "Faults on a credential that other tasks use too."}};
  const auto allow = [&](const Node& node, Values& values) {
    const bool writes = values.choice(node, "permission", words) == words.front().first;
    (writes ? radius.allow_live_writes : radius.allow_shared_credentials) = true;
  };
  return {.type = Type::word, .count = Value::Count::one_or_list, .read = allow, .words = words};
}

}  // namespace

KeyTable blast_radius_keys(BlastRadius& radius) {
  return {
      "\"blast_radius\"",
      {{"max_tasks", as::integer(radius.max_tasks, 1),
        "A hard cap on the tasks that meet the fault.", required("cap the tasks it may touch")},
       {"duration", as::positive_duration(radius.duration), "Then the fault lapses.",
        required("say when the fault lapses")},
       {"max_concurrent", as::integer(radius.max_concurrent, 1), "Treated tasks at once."},
       {"percent", as::value(Type::percent, radius.percent, read_percent),
        "The share of live tasks, 0 to 100. Default: canaries only."},
       {"every", as::positive_duration(radius.every),
        "The schedule on which canaries are sent. Default: once."},
       {"match", as::map([&] { return match_keys(radius.match_headers); }),
        "Which live tasks may be treated."},
       {"abort", as::map([&] { return abort_keys(radius); }), "What stops the experiment early."},
       {"allow", permissions_value(radius), "What the gateway would otherwise refuse."}}};
}

}  // namespace squall::loader
