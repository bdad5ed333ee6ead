
#include <algorithm>
#include <cmath>
#include <map>

#include "base/limits.h"
#include "report/page/axis.h"
#include "report/page/sections.h"

namespace squall::report {
namespace {

using judge::ExperimentResult;
using judge::Group;
using judge::TaskResult;
using Tasks = std::vector<const TaskResult*>;

constexpr int top = 10;
constexpr int height = 130;
constexpr std::size_t most_dots = 60;

struct Point {
  Duration at{};
  double value = 0;
  bool hung = false;
};
using Series = std::vector<Point>;

Tasks tasks_of(const ExperimentResult& experiment, Group group, int trial) {
  Tasks tasks;
  for (const auto& task : experiment.tasks)
    if (task.group == group && task.trial == trial) tasks.push_back(&task);
  std::ranges::sort(tasks, {}, &TaskResult::sent);
  return tasks;
}

// A single control task may run before the loaded ones, or after them.
Tasks control_under_load(const ExperimentResult& experiment) {
  std::map<int, int> sizes;
  for (const auto& task : experiment.tasks)
    if (task.group == Group::control) ++sizes[task.trial];
  if (sizes.empty()) return {};
  const auto largest =
      std::ranges::max_element(sizes, {}, [](const auto& size) { return size.second; });
  return tasks_of(experiment, Group::control, largest->first);
}

Duration end_of(const Tasks& tasks) {
  Duration end{};
  for (const auto* task : tasks) end = std::max(end, task->sent + task->duration);
  return end;
}

// Samples the lower level at the ends of each interval, so that a very brief wait draws no spike.
Series sampled(const Series& steps) {
  const auto level = [&](Duration at) {
    const auto next = std::ranges::upper_bound(steps, at, {}, &Point::at);
    return next == steps.begin() ? 0 : std::prev(next)->value;
  };
  Series samples;
  const auto count = static_cast<long>(limits::chart_points);
  const auto stretch = steps.back().at / count;
  for (long i = 0; i < count; ++i)
    samples.push_back({stretch * i, std::min(level(stretch * i), level(stretch * (i + 1)))});
  return samples;
}

// A task that was never taken up waits to the end.
Series backlog(const Tasks& tasks) {
  std::map<Duration, int> changes{{end_of(tasks), 0}};
  for (const auto* task : tasks) {
    ++changes[task->sent];
    if (task->taken_up) --changes[task->sent + *task->taken_up];
  }
  Series steps;
  double waiting = 0;
  for (const auto& [at, change] : changes) steps.push_back({at, waiting += change});
  return sampled(steps);
}

Series latency(const Tasks& tasks) {
  Series points;
  for (const auto* task : tasks)
    points.push_back({task->sent, static_cast<double>(task->duration.count()),
                      task->verdict == judge::Verdict::hung});
  return points;
}

// Keeps the highest of each stretch, so that thinning never hides a peak.
Series thinned(const Series& series) {
  const auto stretch = static_cast<std::ptrdiff_t>((series.size() + limits::chart_points - 1) /
                                                   limits::chart_points);
  Series kept;
  for (auto from = series.begin(); from != series.end();) {
    const auto to = from + std::min(stretch, series.end() - from);
    kept.push_back(*std::ranges::max_element(from, to, {}, &Point::value));
    from = to;
  }
  return kept;
}

double peak(const Series& series) {
  return series.empty() ? 0 : std::ranges::max(series, {}, &Point::value).value;
}

struct Chart {
  std::string_view title;
  Series control;
  Series treatment;
  std::string (*say)(double);
  bool dots = false;  // a point is one task
  std::optional<Duration> objective;
};

Markup draw(const Chart& chart) {
  Duration end{};
  for (const auto* series : {&chart.control, &chart.treatment})
    if (!series->empty()) end = std::max(end, series->back().at);
  const Axis axis(end);
  const double highest = std::max({peak(chart.control), peak(chart.treatment), 1.0});
  const double step = round_step(highest, 4);
  const int steps = static_cast<int>(std::ceil(highest / step));
  const auto y_of = [&](double value) { return top + height * (1 - value / (steps * step)); };

  auto shapes = axis.grid(top, top + height);
  for (int i = 0; i <= steps; ++i)
    shapes += markup(R"(<line class="grid" x2="100%" y1="{0}" y2="{0}"/>)"
                     R"(<text class="name" x="-8" y="{0}" dy="4">{1}</text>)",
                     y_of(i * step), i == 0 ? "0" : chart.say(i * step));
  if (chart.objective && static_cast<double>(chart.objective->count()) <= steps * step)
    shapes += markup(R"(<line class="objective" x2="100%" y1="{0}" y2="{0}"/>)"
                     R"(<text class="limit" x="100%" y="{0}" dy="-4">objective {1}</text>)",
                     y_of(static_cast<double>(chart.objective->count())), show(*chart.objective));

  Markup key;
  for (const auto* series : {&chart.control, &chart.treatment}) {
    if (series->empty()) continue;
    const auto name = series == &chart.control ? "control" : "treatment";
    Markup points, dots;
    for (const auto& point : thinned(*series)) {
      const auto x = axis.percent(point.at), y = y_of(point.value);
      points += markup("{},{} ", x, y);
      if (!chart.dots || series->size() > most_dots) continue;
      dots += point.hung
                  ? markup(R"(<use href="#i-failed" x="{}%" y="{}"/>)", x, y)
                  : markup(R"(<circle class="dot {}" cx="{}%" cy="{}" r="2.5"/>)", name, x, y);
    }
    shapes += markup(R"(<svg viewBox="0 0 100 {0}" height="{0}" preserveAspectRatio="none">)"
                     R"(<polyline class="series {1}" points="{2}"/></svg>{3})",
                     top + height, name, points, dots);
    key += markup(
        R"(<span><svg aria-hidden="true"><path class="series {0}" d="M0 7h18"/></svg>{0}, peak {1}</span> )",
        name, chart.say(peak(*series)));
  }
  if (chart.treatment.size() <= most_dots && std::ranges::any_of(chart.treatment, &Point::hung))
    key += markup(
        R"(<span><svg aria-hidden="true"><use href="#i-failed" x="9" y="7"/></svg>hung</span>)");
  return markup(R"(<figure class="chart"><b>{0}</b><svg role="img" aria-label="{0}" height="{1}">
{2}</svg>
<figcaption>{3}</figcaption></figure>
)",
                chart.title, top + height + 22, shapes, key);
}

}  // namespace

Markup load_charts(const ExperimentResult& experiment) {
  const auto* worst = experiment.worst_task();
  if (!experiment.under_load || !worst || worst->group != Group::treatment) return {};
  const auto control = control_under_load(experiment);
  const auto treated = tasks_of(experiment, Group::treatment, worst->trial);
  return markup("<div class=\"charts\">{}{}</div>\n",
                draw({.title = "Backlog: tasks waiting",
                      .control = control.empty() ? Series{} : backlog(control),
                      .treatment = backlog(treated),
                      .say = [](double tasks) { return fmt::format("{:.0f}", tasks); }}),
                draw({.title = "Task latency, by time of sending",
                      .control = latency(control),
                      .treatment = latency(treated),
                      .say = [](double time) { return show(Duration(std::llround(time))); },

                      .dots = true,
                      .objective = experiment.objective}));
}

}  // namespace squall::report
