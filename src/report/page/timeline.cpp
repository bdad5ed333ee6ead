
#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/limits.h"
#include "base/words.h"
#include "report/page/axis.h"
#include "report/page/sections.h"
#include "report/phrases.h"

namespace squall::report {
namespace {

using judge::ExperimentResult;
using judge::Mark;
using judge::TaskResult;
using Kind = Mark::Kind;
using Marks = std::vector<Mark>;

constexpr int lane_height = 21;
constexpr int label_height = 17;
constexpr int heading_height = 26;
constexpr std::size_t lane_name_bytes = 10;
constexpr std::size_t label_bytes = 52;
constexpr double visible_percent = 1;  // a shorter stretch would hide behind its own symbol

// Each differs from the others in shape, not in colour alone.
enum class Shape {
  call,
  slowed,
  failed,
  retry,
  repeats,
  effect,
  waiting,
  delivery,
  queue,
  warning,
  success,
  failure,
  crash,
  window
};
constexpr std::string_view words(Shape) {
  return "call slowed failed retry repeats effect waiting delivery queue warning success failure "
         "crash window";
}

std::string_view meaning(Shape shape) {
  switch (shape) {
    case Shape::slowed: return "call with a fault";
    case Shape::retry: return "wait, then retry";
    case Shape::effect: return "effect done";
    case Shape::waiting: return "waits in the queue";
    case Shape::queue: return "queue operation";
    case Shape::success: return "claims success";
    case Shape::failure: return "claims failure";
    case Shape::window: return "fault at work";
    default: return word(shape);
  }
}

Duration end_of(const TaskResult& task) {
  auto end = task.duration;
  for (const auto& mark : task.marks) end = std::max({end, mark.at, mark.until});
  return end;
}

std::vector<std::string> lanes_of(const Marks& first, const Marks& second) {
  std::vector<std::string> lanes;
  for (const auto* marks : {&first, &second})
    for (const auto& mark : *marks)
      if (mark.lane != "agent" && std::ranges::count(lanes, mark.lane) == 0)
        lanes.push_back(mark.lane);
  lanes.emplace_back("agent");
  return lanes;
}

struct Label {
  Duration at{};
  Duration until{};
  std::string text;
};

// A lane has room for one label: a write done twice, else the fault at work, else the ending.
std::optional<Label> label_for(const TaskResult& task, const std::string& lane) {
  std::map<std::string, int> done;
  std::optional<Label> label;
  for (const auto& mark : task.marks) {
    if (mark.lane != lane || !mark.effect) continue;
    const int times = done[mark.what] += mark.count;
    if (times > 1) label = {mark.at, mark.until, fmt::format("{} done {} times", mark.what, times)};
  }
  if (label && task.verdict == judge::Verdict::corrupted) return label;

  const Mark* best = nullptr;
  const auto weight = [](const Mark& mark) {
    const bool ends =
        mark.kind == Kind::success || mark.kind == Kind::failure || mark.kind == Kind::crash;
    return ends || mark.faulted || mark.failed ? mark.count : 0;
  };
  for (const auto& mark : task.story)
    if (mark.lane == lane && weight(mark) >= (best ? weight(*best) : 1)) best = &mark;
  for (const auto& mark : task.story)
    if (!best && mark.lane == lane && mark.kind == Kind::warning) best = &mark;
  if (!best) return std::nullopt;
  auto brief = *best;
  if (brief.kind == Kind::call) brief.what = shorten(brief.what, label_bytes / 2);
  if (brief.kind == Kind::delivery) brief.what += " with the fault";
  auto text = describe_timed(brief);
  // The label is short, and of calls that were only delayed the length matters most.
  if (brief.kind == Kind::call && brief.faulted && !brief.failed && text.size() > label_bytes) {
    brief.what = brief.count > 1 ? "calls" : "call";
    text = describe_timed(brief);
    text = text.substr(0, text.ends_with(" apart") ? text.rfind(", ") : text.size());
  }
  return Label{best->at, best->until, text};
}

class Drawing {
 public:
  Drawing(const ExperimentResult& experiment, std::vector<std::string> lanes)
      : experiment_(experiment), lanes_(std::move(lanes)) {}

  // Draws a task beneath those added before. The time up to `end` fills the width, unless
  // magnified.
  void add(const TaskResult& task, const Marks& marks, Duration end, int magnified = 1) {
    const bool treated = task.group == judge::Group::treatment;
    axis_ = Axis(end / magnified);
    add_heading(task, magnified);
    const int top = y_;
    if (treated) y_ += label_height - 4;  // for the names of the limits
    for (const auto& lane : lanes_)
      add_lane(lane, marks, treated ? label_for(task, lane) : std::nullopt);
    if (task.fault_from) {
      const auto [x, width] = span(*task.fault_from, task.fault_until.value_or(end_of(task)));
      back_ += markup(R"(<rect class="window" x="{}%" width="{}%" y="{}" height="{}"/>)", x, width,
                      top, y_ - top);
      used_.insert(Shape::window);
    }
    if (magnified > 1) add_lens(top, magnified);
    back_ += axis_.grid(top, y_);
    if (treated) add_limits(top);
    y_ += heading_height;
  }

  Markup figure(std::string_view summary) const {
    Markup key;
    for (const auto shape : used_)
      key +=
          markup(R"(<span><svg aria-hidden="true"><use href="#i-{}" x="9" y="7"/></svg>{}</span> )",
                 word(shape), meaning(shape));
    return markup(R"(<figure class="timeline"><svg role="img" aria-label="{}" height="{}">
{}
{}</svg>
<figcaption>{}</figcaption></figure>
)",
                  summary, y_, back_, front_, key);
  }

 private:
  std::pair<double, double> span(Duration from, Duration to) const {
    constexpr double thinnest = 0.1;  // a rectangle of no width is not drawn at all
    return {axis_.percent(from), std::max(axis_.percent(to) - axis_.percent(from), thinnest)};
  }

  // A backdrop for the lanes just drawn, narrowing to the same stretch of time in the next ones.
  void add_lens(int top, int magnified) {
    const int bottom = y_ + 2 * heading_height;
    back_ = markup(R"(<svg viewBox="0 0 100 {0}" height="{0}" preserveAspectRatio="none">)"
                   R"(<path class="lens" d="M0 {1}H100V{2}L{3} {0}H0z"/></svg>{4})",
                   bottom, top, y_, 100.0 / magnified, back_);
  }

  void add_heading(const TaskResult& task, int magnified) {
    const auto ending = task.verdict == judge::Verdict::hung  ? "hung at"
                        : task.group == judge::Group::control ? "took"
                                                              : "ended at";
    front_ += markup(
        R"(<text class="heading" y="{}">{}<tspan dx="8">{} {}{}</tspan></text>)", y_ + 17,
        shorten(task.variant.value_or(std::string(word(task.group))), label_bytes), ending,
        show(task.duration), magnified > 1 ? fmt::format(", magnified {} ×", magnified) : "");
    y_ += heading_height;
  }

  void add_limits(int top) {
    const auto rule = [&](std::string_view name, Duration time) {
      back_ += markup(R"(<line class="{0}" x1="{1}%" x2="{1}%" y1="{2}" y2="{3}"/>)", name,
                      axis_.percent(time), top, y_);
    };
    const auto name = [&](double percent, const std::string& text) {
      front_ += markup(R"(<text class="limit" x="{}%" dx="-4" y="{}">{}</text>)", percent, top + 12,
                       text);
    };
    const bool reached = experiment_.deadline <= axis_.end();
    const auto deadline = axis_.percent(experiment_.deadline);
    if (reached) rule("deadline", experiment_.deadline);
    name(deadline, fmt::format("deadline {}{}", show(experiment_.deadline), reached ? "" : " →"));
    if (const auto objective = experiment_.objective; objective && *objective <= axis_.end()) {
      constexpr double room_for_a_name = 35;
      rule("objective", *objective);
      const auto text = "objective " + show(*objective);
      const auto x = axis_.percent(*objective);
      if (deadline - x >= room_for_a_name)
        name(x, text);
      else
        front_ +=
            markup(R"(<text class="limit" x="{}%" dx="-4" y="{}">{}</text>)", x, y_ - 14, text);
    }
  }

  void add_lane(const std::string& lane, const Marks& marks, const std::optional<Label>& label) {
    if (label) y_ += label_height;
    const int y = y_ + lane_height / 2;
    back_ += markup(R"(<line class="lane" x2="100%" y1="{0}" y2="{0}"/>)"
                    R"(<text class="name" x="-10" y="{1}"><title>{2}</title>{3}</text>)",
                    y, y + 4, lane, shorten(lane, lane_name_bytes));
    std::map<std::string, Duration> last_attempts;
    const Mark* previous = nullptr;
    for (const auto& mark : marks) {
      if (mark.lane != lane || mark.kind == Kind::deadline) continue;
      Markup shapes;
      if (&mark == marks.data() && mark.kind == Kind::delivery &&
          axis_.percent(mark.at) > visible_percent)
        shapes += queue_wait(mark.at, y);
      if (const auto last = last_attempts.find(mark.what);
          mark.retry && last != last_attempts.end())
        shapes += hop(last->second, mark.at, y);
      last_attempts[mark.what] = std::max(mark.at, mark.until);
      shapes += shapes_of(mark, y);
      if (previous && run_together(*previous, mark))
        shapes += markup(R"(<line class="cut" x1="{0}%" x2="{0}%" y1="{1}" y2="{2}"/>)",
                         axis_.percent(mark.at), y - 5, y + 5);
      previous = &mark;
      front_ += markup("<g><title>{}: {}</title>{}</g>\n", show(mark.at),
                       shorten(describe_timed(mark), limits::report_line_bytes), shapes);
    }
    if (label)
      front_ += floating_label(
          (axis_.percent(label->at) + axis_.percent(std::max(label->at, label->until))) / 2, y - 13,
          "note", shorten(label->text, label_bytes));
    y_ += lane_height;
  }

  // Whether the bars of two calls, one straight after the other, would look like one.
  bool run_together(const Mark& first, const Mark& second) const {
    const auto is_plain_bar = [&](const Mark& mark) {
      return mark.kind == Kind::call && !mark.failed && !mark.effect &&
             span(mark.at, mark.until).second > visible_percent;
    };
    return is_plain_bar(first) && is_plain_bar(second) &&
           std::abs(axis_.percent(second.at) - axis_.percent(first.until)) < visible_percent;
  }

  Markup queue_wait(Duration until, int y) {
    used_.insert(Shape::waiting);
    return markup(R"(<line class="waiting" x2="{0}%" y1="{1}" y2="{1}"/>)", axis_.percent(until),
                  y);
  }

  Markup hop(Duration from, Duration to, int y) {
    used_.insert(Shape::retry);
    const auto [x, width] = span(from, to);
    return markup(R"(<use href="#i-hop" x="{}%" width="{}%" y="{}" height="9"/>)", x, width, y - 9);
  }

  Markup bar(Shape shape, const Mark& mark, int y) {
    used_.insert(shape);
    const auto [x, width] = span(mark.at, mark.until);
    const int half = shape == Shape::repeats ? 5 : 3;
    return markup(R"(<rect class="{}" x="{}%" width="{}%" y="{}" height="{}"/>)", word(shape), x,
                  width, y - half, 2 * half);
  }

  Markup symbol(Shape shape, Duration at, int y) {
    used_.insert(shape);
    return markup(R"(<use href="#i-{}" x="{}%" y="{}"/>)", word(shape), axis_.percent(at), y);
  }

  Markup shapes_of(const Mark& mark, int y) {
    const auto end = std::max(mark.at, mark.until);
    Markup shapes;
    if (mark.count > 1)
      shapes += bar(Shape::repeats, mark, y);
    else if (mark.kind == Kind::call &&
             (!mark.failed || span(mark.at, end).second > visible_percent))
      shapes += bar(mark.faulted ? Shape::slowed : Shape::call, mark, y);
    if (mark.kind != Kind::call) shapes += symbol(*from_word<Shape>(word(mark.kind)), mark.at, y);
    // A write whose reply was lost both failed and was done; the two shapes must not hide each
    // other.
    if (mark.failed && (mark.kind == Kind::call || mark.kind == Kind::queue))
      shapes += symbol(Shape::failed, end, y);
    if (mark.effect) shapes += symbol(Shape::effect, mark.failed ? mark.at : end, y);
    return shapes;
  }

  const ExperimentResult& experiment_;
  Axis axis_{0us};  // of the task being added
  std::vector<std::string> lanes_;
  std::set<Shape> used_;
  Markup back_;
  Markup front_;
  int y_ = 0;
};

// A round number that lets `part` fill much of the room that `whole` has.
int magnification(Duration part, Duration whole) {
  if (part * 5 > whole) return 1;
  constexpr double most = 1000;
  const double fits = std::min(seconds(whole) / seconds(std::max<Duration>(part, 1ms)), most);
  return static_cast<int>(std::lround(round_step(fits, 3)));
}

}  // namespace

Markup timeline(const ExperimentResult& experiment, const TaskResult* control,
                const TaskResult& task, std::size_t bytes) {
  const auto usual = control ? end_of(*control) : 0us;
  const auto end = scaled(std::max(end_of(task), usual), 1.015);  // room for the last symbol
  const Marks none;
  for (const auto marks : {&TaskResult::marks, &TaskResult::story}) {
    Drawing drawing(experiment, lanes_of(control ? control->*marks : none, task.*marks));
    if (control) drawing.add(*control, control->*marks, end, magnification(usual, end));
    drawing.add(task, task.*marks, end);
    auto figure = drawing.figure(fmt::format("Timeline. {}: {}", word(task.verdict), task.reason));
    if (figure.text.size() <= bytes) return figure;
  }
  return {};
}

}  // namespace squall::report
