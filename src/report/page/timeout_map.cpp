
#include <algorithm>

#include "base/text.h"
#include "report/page/axis.h"
#include "report/page/frame.h"
#include "report/page/sections.h"
#include "report/timeouts.h"

namespace squall::report {
namespace {

constexpr int bound_heading = 22;
constexpr int bound_inset = 5;
constexpr int worst_case_pitch = 44;
constexpr int worst_case_height = 16;

Markup time_box(std::string_view css_class, const Axis& axis, Stretch time, int top, int height) {
  // A rectangle of no width is not drawn, not even its outline.
  const double width = std::max(axis.percent(time.to) - axis.percent(time.from), 0.1);
  return markup(R"(<rect class="{}" x="{}%" y="{}" width="{}%" height="{}"/>)", css_class,
                axis.percent(time.from), top, width, height);
}

// The first limit that the row's calls may run into.
Limit tightest_limit(const judge::TimeoutMap& map, const judge::TimeoutRow& row) {
  Limit tightest{"task deadline", row.deadline};
  if (map.own_limit && *map.own_limit < tightest.time)
    tightest = {"agent's own limit", *map.own_limit};
  if (map.visibility && !map.visibility_at_least && *map.visibility < tightest.time)
    tightest = {"queue visibility", *map.visibility};
  return tightest;
}

// Why the row's bar is not inside every frame; empty if it is.
std::string why_outside(const judge::TimeoutMap& map, const judge::TimeoutRow& row) {
  const auto until = row.began + row.worst_case;
  const auto tightest = tightest_limit(map, row);
  std::vector<std::string> parts;
  if (row.deadline != map.deadline)
    parts.push_back("was measured under a deadline of its own, " + show(row.deadline));
  if (until > tightest.time)
    parts.push_back(fmt::format("can run until {} into the task, {} past the {} of {}", show(until),
                                show(until - tightest.time), tightest.name, show(tightest.time)));
  if (map.visibility && map.visibility_at_least && until > *map.visibility)
    parts.emplace_back(
        "outlasts the time for which the queue was seen to wait, which may be longer");
  return parts.empty() ? "" : join(parts, ", and ") + ".";
}

// `tightest` is the first limit that it may run into.
Markup worst_case_bar(const judge::TimeoutRow& row, const Axis& axis, Duration tightest, int top) {
  const auto until = row.began + row.worst_case;
  auto bar = time_box("worst", axis, {row.began, until}, top, worst_case_height);
  for (const auto attempt : stretches_of(row, axis.end()))
    bar += time_box("attempt", axis, attempt, top + 4, worst_case_height - 8);
  if (until > tightest)
    bar +=
        time_box("overrun", axis, {std::max(tightest, row.began), until}, top, worst_case_height);
  if (row.worst_case_at_least || until > axis.end())
    bar += markup(R"(<svg x="{}%" y="{}"><path class="solid" d="M2 0l9 8-9 8z"/></svg>)",
                  axis.percent(until), top);
  return bar;
}

Markup nested_bars(const judge::TimeoutMap& map) {
  const Axis axis(extent_of(map));
  const auto bounds = limits_of(map);
  const auto depth = static_cast<int>(bounds.size());
  const int bottom = depth * (bound_heading + bound_inset) +
                     static_cast<int>(map.dependencies.size()) * worst_case_pitch + bound_inset;
  auto drawing = axis.grid(0, bottom);
  Markup explanations;
  int top = 0;
  int floor = bottom;
  for (const auto& bound : bounds) {
    drawing += time_box(bound.at_least ? "bound open" : "bound", axis, {0us, bound.time}, top,
                        floor - top);
    drawing += markup(R"(<text class="note" x="6" y="{}">{}</text>)", top + 15, bound.text());
    top += bound_heading;
    floor -= bound_inset;
  }
  for (const auto& row : map.dependencies) {
    const auto tightest = tightest_limit(map, row).time;
    const auto over = row.began + row.worst_case - tightest;
    if (row.deadline != map.deadline)
      drawing += time_box("bound own", axis, {0us, row.deadline}, top + 18, worst_case_height + 6);
    drawing += markup(
        R"(<text class="note" x="6" y="{}"><tspan font-weight="700">{}</tspan> {}{}{}</text>)",
        top + 14, row.dependency, words_of(row).worst_case,
        row.deadline == map.deadline ? "" : ", deadline " + show(row.deadline),
        over > 0us ? ", " + show(over) + " over" : "");
    drawing += worst_case_bar(row, axis, tightest, top + 21);
    if (const auto why = why_outside(map, row); !why.empty())
      explanations += markup("<p><b>{}</b> {}</p>", row.dependency, why);
    top += worst_case_pitch;
  }
  return markup(
      R"(<figure class="nest"><svg height="{}" role="img" aria-label="Each worst case, inside the limits on the task">{}</svg>
<figcaption>{}<p>A frame is a limit, dashed if it is at least that long. A bar is a worst case, with a block for each attempt. Red is past a limit. An arrowhead means that it goes on.</p></figcaption></figure>
)",
      bottom + 22, drawing, explanations);
}

}  // namespace

Markup timeout_section(const judge::TimeoutMap& map) {
  Markup sentences, rows;
  for (const auto& sentence : map.contradictions)
    sentences += markup("<li class=\"error\"><p>{}</p></li>\n", sentence);
  for (const auto& row : map.dependencies) {
    const auto said = words_of(row);
    rows += markup(
        R"(<tr><td class="key">{}<small>{}</small></td><td data-label="Timeout">{}</td><td data-label="Attempts">{}</td><td data-label="Backoff">{}</td><td data-label="Worst case">{}</td></tr>
)",
        row.dependency, row.call, said.timeout, said.attempts, said.backoff, said.worst_case);
  }
  return markup(
      "<section id=\"timeouts\">\n<h2>The timeout map</h2>\n{}{}{}</section>\n",
      sentences.empty() ? markup("<p>Nothing that was measured contradicts a limit.</p>\n")
                        : markup("<ul class=\"findings\">\n{}</ul>\n", sentences),
      nested_bars(map),
      table("stack waits", {"Dependency", "Timeout", "Attempts", "Backoff", "Worst case"}, rows));
}

}  // namespace squall::report
