
#include <algorithm>

#include "base/words.h"
#include "report/caveats.h"
#include "report/page/frame.h"
#include "report/page/sections.h"
#include "report/phrases.h"
#include "report/rank.h"
#include "report/remarks.h"

namespace squall::report {
namespace {

using judge::ExperimentResult;
using judge::Group;
using judge::TaskResult;

Markup findings(const ExperimentResult& experiment) {
  Markup items;
  for (const auto& finding : experiment.findings)
    items += markup(
        "<li class=\"{0}\" id=\"{5}\"><b>{1}</b> <small>{0}{2}</small>\n<p>{3}</p>\n<p><b>Fix:</b> "
        "{4}</p></li>\n",
        word(finding.severity), finding.id,
        finding.count > 1 ? fmt::format(", in {} tasks", finding.count) : "", finding.summary,
        finding.fix, finding_anchor(experiment.name, finding.id));
  return items.empty() ? items : markup("<ul class=\"findings\">\n{}</ul>\n", items);
}

Markup aside(std::string_view lead, const Markup& text) {
  return markup("<p class=\"aside\"><b>{}</b> {}</p>\n", lead, text);
}

Markup outcome_table(const ExperimentResult& experiment) {
  Markup rows;
  for (const auto& outcome : outcomes(experiment))
    rows += markup(
        R"(<tr><td class="tight">{}</td><td class="key">{}</td><td class="wide">{}<small>{}</small></td></tr>
)",
        outcome.fails ? markup(R"(<b class="fails">{}</b>)", word(outcome.example->verdict))
                      : markup("{}", word(outcome.example->verdict)),
        title(outcome, experiment), outcome.example->reason, join(outcome.finding_ids, ", "));
  return table("stack", {"Verdict", "Tasks", "Why"}, rows);
}

Markup comparison_table(const ExperimentResult& experiment) {
  if (!experiment.comparison) return {};
  Markup rows;
  for (const auto& measure : measures(*experiment.comparison))
    rows += markup("<tr><th scope=\"row\">{}</th><td>{}</td><td>{}</td></tr>\n", measure.name,
                   measure.control, measure.treatment);
  auto result = table("measures", {"", "Control", "Treatment"}, rows);
  if (!experiment.comparison->note.empty())
    result += markup("<p class=\"meta\">{}</p>\n", experiment.comparison->note);
  return result;
}

// Whether the story folds or leaves out calls that are steps of their own, such as a model's turns.
bool hides_steps(const TaskResult& task) {
  const auto steps = [](const std::vector<judge::Mark>& marks) {
    return std::ranges::count_if(marks, [](const judge::Mark& mark) {
      return mark.kind == judge::Mark::Kind::call && (!mark.retry || mark.count > 1);
    });
  };
  const auto folds_steps = [](const judge::Mark& mark) {
    return mark.kind == judge::Mark::Kind::call && mark.count > 1 && !mark.retry;
  };
  return std::ranges::any_of(task.story, folds_steps) || steps(task.story) < steps(task.marks);
}

// The timeline for a reader without pictures.
Markup story_table(const TaskResult& task) {
  Markup rows;
  for (const auto& mark : hides_steps(task) ? task.marks : task.story)
    rows += markup(R"(<tr><td class="tight">{}</td><td class="key">{}</td><td>{}{}{}</td></tr>
)",
                   show(mark.at), mark.lane, describe_timed(mark), mark.faulted ? " (fault)" : "",
                   mark.effect ? " (effect)" : "");
  return table("story", {"At", "Where", "What"}, rows);
}

Markup output_of(const TaskResult& task) {
  return task.output.empty() ? Markup{} : markup("<pre>{}</pre>\n", lines_of(task.output));
}

const TaskResult* drawn_control(const ExperimentResult& experiment) {
  const auto found = std::ranges::find_if(experiment.tasks, [](const TaskResult& task) {
    return task.group == Group::control && !task.marks.empty();
  });
  return found == experiment.tasks.end() ? nullptr : &*found;
}

// The treated tasks that have a timeline, starting with the one that decided the verdict.
std::vector<const TaskResult*> drawn_tasks(const ExperimentResult& experiment) {
  std::vector<const TaskResult*> tasks;
  for (const auto& task : experiment.tasks)
    if (task.group == Group::treatment && !task.marks.empty()) tasks.push_back(&task);
  const auto* worst = experiment.worst_task();
  rank(tasks, [&](const TaskResult* task) { return std::pair(task == worst, task->verdict); });
  return tasks;
}

// Takes parts while they fit.
class SizeBudget {
 public:
  explicit SizeBudget(std::size_t bytes) : left_(bytes) {}
  bool exceeded() const { return exceeded_; }

  Markup take(Markup part) {
    if (part.text.size() > left_) return refuse();
    left_ -= part.text.size();
    return part;
  }

  Markup take_timeline(const ExperimentResult& experiment, const TaskResult* control,
                       const TaskResult& task) {
    auto figure = timeline(experiment, control, task, left_);
    return figure.empty() ? refuse() : take(std::move(figure));
  }

 private:
  Markup refuse() {
    exceeded_ = true;
    return {};
  }

  std::size_t left_;
  bool exceeded_ = false;
};

}  // namespace

Markup link_to(const judge::RunLink& run, const std::string& experiment, SiteRuns site) {
  if (!site || !site->contains(run.run)) return markup("{}", describe(run));
  return markup(R"(<a href="../runs/{}.html#e-{}">{}</a>)", slug(run.run), slug(experiment),
                describe(run));
}

std::string finding_anchor(const std::string& experiment, const std::string& finding) {
  return fmt::format("f-{}.{}", slug(experiment), slug(finding));
}

Markup caveat_line(const ExperimentResult& experiment) {
  const auto caveats = caveats_of(experiment);
  if (caveats.place.empty()) return {};
  auto line = markup("Ran in <b>{}</b>.", caveats.place);
  if (!is_pass(experiment.status)) return line;
  line += caveats.warnings.empty()
              ? markup(" No warnings.")
              : markup(R"( <b class="warning">{}: {}.</b>)",
                       counted(caveats.warnings.size(), "warning"), join(caveats.warnings, ", "));
  return line += markup(" Not seen: {}.", join(caveats.unseen, "; "));
}

Markup next_steps(const ExperimentResult& experiment, const ledger::ExperimentStatus* today) {
  // A command acts on the experiment as it is now, not as this run had it.
  if (today && (!today->status || !needs_action(*today->status))) return {};
  const auto rerun = today ? today->rerun : std::nullopt;
  const auto commands =
      commands_to_paste(experiment, rerun ? std::optional(rerun->seed) : std::nullopt);
  if (commands.empty()) return {};
  std::string hint;
  if (experiment.on_gateway())
    hint = " (with --admin, if the gateway is elsewhere)";
  else if (rerun && rerun->trials > experiment.trials)
    hint = fmt::format(" (until {} trials have passed on one commit)", rerun->trials);
  // Captions stay outside the commands, since not every shell takes a pasted comment.
  auto text = markup(
      "<p class=\"meta\">After the fix, in the experiment file's folder{}:</p>\n"
      "<pre class=\"command\">{}</pre>\n",
      hint, commands.front());
  if (commands.size() > 1 && (!today || !today->failures.empty()))
    text += markup(
        "<p class=\"meta\">Or accept it where it failed, with WHO, TEXT and DATE filled in:</p>\n"
        "<pre class=\"command\">{}</pre>\n",
        commands.back());
  return text;
}

Markup answer(const ExperimentResult& experiment, SiteRuns site) {
  auto text = markup("<p class=\"answer\"><b>{}:</b> {}</p>\n", word(experiment.verdict),
                     experiment.reason);
  if (const auto line = caveat_line(experiment); !line.empty())
    text += markup("<p class=\"meta caveats\">{}</p>\n", line);
  if (!experiment.faults.empty())
    text += markup("<p class=\"meta\">Fault: {} ({}). Expected: {}.</p>\n",
                   join(experiment.faults, "; "), fired(experiment), expected(experiment));
  for (const auto& remark : remarks(experiment))
    text += markup("<p class=\"meta\">{}: {}.</p>\n", remark.label, remark.text);
  if (experiment.acceptance)
    text += aside("Accepted", markup("{}", describe(*experiment.acceptance)));
  if (experiment.fixes) text += aside("Fixes", link_to(*experiment.fixes, experiment.name, site));
  if (!experiment.stopped_by.empty())
    text += aside("Stopped:", markup("{}", experiment.stopped_by));
  for (const auto& note : experiment.notes) text += aside("Note:", markup("{}", note));
  text += findings(experiment);
  if (!experiment.advice.empty())
    text += markup("<pre>{}</pre>\n", lines_of(advice_lines(experiment)));
  if (!experiment.definition.empty()) {
    const auto lines = split(trim(experiment.definition), '\n');
    text += markup("<pre><i># To keep it, under `experiments`:</i>\n{}</pre>\n",
                   lines_of({lines.begin(), lines.end()}));
  }
  return text;
}

Markup evidence(const ExperimentResult& experiment, std::size_t bytes) {
  SizeBudget allowance(bytes);
  const auto* control = drawn_control(experiment);
  const auto tasks = drawn_tasks(experiment);

  auto text = allowance.take(load_charts(experiment));
  text += allowance.take(comparison_table(experiment));
  if (!tasks.empty())
    text += allowance.take_timeline(experiment, control, *tasks.front());
  else if (control)
    text += allowance.take_timeline(experiment, nullptr, *control);
  text += allowance.take(outcome_table(experiment));
  if (const auto* worst = tasks.empty() ? experiment.worst_task() : tasks.front()) {
    text += allowance.take(folded("The timeline in words", story_table(*worst)));
    text += allowance.take(worst->group == Group::control
                               ? output_of(*worst)
                               : folded("The agent's last lines", output_of(*worst)));
  }

  Markup others;
  for (std::size_t i = 1; i < tasks.size(); ++i) {
    auto figure = allowance.take_timeline(experiment, nullptr, *tasks[i]);
    if (figure.empty()) break;
    others += figure;
    others += allowance.take(markup("<p><b>{}:</b> {}</p>\n{}", word(tasks[i]->verdict),
                                    tasks[i]->reason, output_of(*tasks[i])));
  }
  text += folded("Timelines of other tasks", others);
  if (allowance.exceeded())
    text +=
        markup("<p class=\"meta\">Some evidence is left out for size; the JSON has it all.</p>\n");
  return text +=
         markup("<p class=\"meta\">Fingerprint <code>{}</code>, seed {}, {}.</p>\n",
                experiment.fingerprint, experiment.seed, counted(experiment.trials, "trial"));
}

}  // namespace squall::report
