#include <cmath>

#include "loader/sections.h"

namespace squall::loader {
namespace {

KeyTable match_keys(Pairs& headers) {
  return {"\"match\"",
          {{"header", as::headers(headers), "Headers that a live task must carry.", required()}},
          [&](const Map& map) {
            if (headers.empty())
              fail(map.need("header").place, "\"match\" names no header",
                   "add one, or remove \"match\"");
          }};
}

double read_bound(Values& values, const Node& node) {
  const auto bound = parse_number<double>(trim(values.quantity(node)));
  if (!bound || !std::isfinite(*bound)) yaml::wrong_type(node, "a number", "write it like 0.02");
  return *bound;
}

KeyTable metric_rule_keys(MetricRule& rule) {
  constexpr auto bound = as::plain<Type::number, read_bound>;
  const auto url = [](Values& values, const Node& node) { return values.url(node, http_schemes); };
  const auto token = [](Values& values, const Node& node) {
    if (!node.text.starts_with("${"))
      fail(node.place, "the token must come from a variable", "write token: ${PROMETHEUS_TOKEN}");
    return values.nonempty_text(node);
  };
  return {"\"prometheus\"",
          {{"url", as::value(Type::url, rule.url, url), "The server's base URL.", required()},
           {"query", as::value(Type::text, rule.query, &Values::nonempty_text),
            "A PromQL query, which must always have a value.", required()},
           {"token", as::value(Type::text, rule.token, token), "A bearer token, as ${VARIABLE}."},
           {"below", bound(rule.below), "A value below this stops the experiment."},
           {"above", bound(rule.above), "A value above this stops the experiment.",
            required("give it \"above\", \"below\" or both", "below")}},
          [&](const Map& map) {
            if (rule.above && rule.below && *rule.below > *rule.above)
              fail(map.need("below").place, "every value is past one of these bounds",
                   "\"below\" is the lower bound, and \"above\" the upper");
          }};
}

KeyTable abort_keys(BlastRadius& radius) {
  return {
      "\"abort\"",
      {{"bad_tasks", as::integer(radius.abort_bad_tasks, 1), "How many bad tasks stop it."},
       {"command", as::command(radius.abort_command), "A command whose non-zero exit stops it."},
       {"prometheus", as::map([&] { return metric_rule_keys(radius.abort_metric.emplace()); }),
        "A query that stops it when a value is out of bounds, or when there is none."}}};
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

double read_percent(Values& values, const Node& node) {
  const auto text = values.quantity(node);
  std::string_view number = text;
  if (number.ends_with('%')) number.remove_suffix(1);
  const auto percent = parse_number<double>(trim(number));
  if (!percent || !(*percent >= 0 && *percent <= 100))
    yaml::wrong_type(node, "a number from 0 to 100", "write it like 5 or 0.5%");
  return *percent;
}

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
