#include "gateway/metrics.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/version.h"
#include "base/words.h"

namespace squall::gateway {
namespace {

std::string label(std::string_view name, std::string_view value) {
  return fmt::format("{}=\"{}\"", name,
                     replace_all(replace_all(printable(value), "\\", "\\\\"), "\"", "\\\""));
}

class Page {
 public:
  void family(std::string_view name, std::string_view type, std::string_view help) {
    name_ = fmt::format("squall_{}", name);
    text += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help, type);
  }

  void sample(const std::string& labels, double value, std::string_view suffix = "") {
    text +=
        fmt::format("{}{}{} {}\n", name_, suffix, labels.empty() ? "" : "{" + labels + "}", value);
  }

  // One sample for each entry of a map, labelled with its key.
  template <class Map, class Value>
  void each(std::string_view label_name, const Map& map, Value value) {
    for (const auto& [key, entry] : map)
      sample(label(label_name, key), static_cast<double>(value(key, entry)));
  }

  std::string text;

 private:
  std::string name_;
};

void add_waits(Page& page, const std::map<std::string, Traffic>& traffic) {
  page.family("untreated_first_byte_seconds", "histogram",
              "Wait for the reply to an untreated HTTP request.");
  for (const auto& [name, one] : traffic) {
    const auto labels = label("dependency", name);
    const auto health = one.health();
    std::uint64_t total = 0;
    for (std::size_t bucket = 0; bucket < health.waits.size(); ++bucket) {
      total += health.waits[bucket];
      const auto bound = bucket + 1 < health.waits.size()
                             ? fmt::format("{}", seconds(blast::Health::bound_of(bucket)))
                             : "+Inf";
      page.sample(labels + "," + label("le", bound), static_cast<double>(total), "_bucket");
    }
    page.sample(labels, static_cast<double>(one.counters->waited_us) / 1e6, "_sum");
    page.sample(labels, static_cast<double>(total), "_count");
  }
}

// Every series is there from the start, at 0, so that Prometheus sees its first increase.
void add_verdicts(Page& page, const Experiments& experiments) {
  const auto totals = experiments.totals();
  page.family("task_verdicts_total", "counter", "Tasks of the runs that have been judged.");
  for (const auto& [name, unused] : totals) {
    auto counts = experiments.verdicts(name);
    for (const auto group : {judge::Group::control, judge::Group::treatment})
      for (const auto& verdict : all_words<plan::Verdict>())
        page.sample(join({label("experiment", name), label("group", word(group)),
                          label("verdict", verdict)},
                         ","),
                    static_cast<double>(counts.tasks[{group, *from_word<plan::Verdict>(verdict)}]));
  }
  page.family("runs_total", "counter", "Runs that have been judged.");
  for (const auto& [name, unused] : totals) {
    auto counts = experiments.verdicts(name);
    for (const auto& status : all_words<judge::Status>())
      page.sample(join({label("experiment", name), label("status", status)}, ","),
                  static_cast<double>(counts.runs[*from_word<judge::Status>(status)]));
  }
}

}  // namespace

std::string metrics(Listeners& listeners, const Experiments& experiments, bool last_reload_worked) {
  Page page;
  page.family("build_info", "gauge", "Always 1; the label is squall's version.");
  page.sample(label("version", version()), 1);
  page.family("config_last_reload_successful", "gauge",
              "0 while an old file is kept in place of a bad one.");
  page.sample("", last_reload_worked ? 1 : 0);

  const auto of_traffic = [&](std::string_view name, std::string_view type, std::string_view help,
                              auto value) {
    page.family(name, type, help);
    page.each("dependency", listeners.traffic(),
              [&](const std::string&, const Traffic& one) { return value(one); });
  };
  of_traffic("calls_total", "counter", "HTTP requests, and the commands of other protocols.",
             [](const Traffic& one) { return one.counters->calls.load(); });
  of_traffic("keyed_calls_total", "counter", "HTTP requests in which a task key was found.",
             [](const Traffic& one) { return one.observed_traffic->keyed.load(); });
  of_traffic("refused_requests_total", "counter",
             "Malformed, oversized or stalled requests that were not forwarded.",
             [](const Traffic& one) { return one.counters->malformed.load(); });
  of_traffic(
      "not_understood_total", "counter",
      "Calls that were looked at, were not in the dependency's protocol, and passed unchanged.",
      [](const Traffic& one) { return one.counters->opaque.load(); });
  of_traffic("upstream_unreachable_total", "counter",
             "Times that the upstream could not be reached.",
             [](const Traffic& one) { return one.counters->unreachable.load(); });
  of_traffic("untreated_errors_total", "counter",
             "Untreated requests that got a 5xx, a 429, a broker's error or no reply.",
             [](const Traffic& one) { return one.health()[blast::Problem::error]; });
  of_traffic("connections", "gauge", "Open client connections.",
             [](const Traffic& one) { return one.counters->connections.load(); });
  add_waits(page, listeners.traffic());

  const auto armed = experiments.armed();
  const auto totals = experiments.totals();
  using Totals = Experiments::Totals;
  page.family("experiment_armed", "gauge", "1 while the experiment's fault is in place.");
  page.each("experiment", totals, [&](const std::string& name, const Totals&) {
    return std::ranges::any_of(
        armed, [&](const auto& one) { return one.experiment == name && one.state == "armed"; });
  });
  const auto of_totals = [&](std::string_view name, std::string_view help, auto member) {
    page.family(name, "counter", help);
    page.each("experiment", totals, [&](const auto&, const Totals& one) { return one.*member; });
  };
  of_totals("treated_tasks_total", "Tasks taken into the treatment group.", &Totals::treated);
  of_totals("faults_fired_total", "Calls and payloads that a fault changed.",
            &Totals::faults_fired);
  of_totals("aborts_total", "Times that an abort rule stopped the experiment.", &Totals::aborts);
  add_verdicts(page, experiments);
  return page.text;
}

}  // namespace squall::gateway
