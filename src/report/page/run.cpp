
#include "base/limits.h"
#include "base/words.h"
#include "report/grid.h"
#include "report/page/frame.h"
#include "report/page/sections.h"
#include "report/phrases.h"

namespace squall::report {
namespace {

Markup provenance(const judge::RunResult& run) {
  auto text =
      markup("squall {} {} · {}", run.exploration ? "explore" : "run", run.run, when(run.started));
  if (!run.by.empty()) text += markup(" · by {}", run.by);
  if (!run.commit.empty()) text += markup(" · commit <code>{}</code>", short_commit(run.commit));
  if (run.unfinished) text += markup(" · unfinished");
  return text;
}

// Nothing where the run's own status still holds.
Markup status_today(judge::Status then, const ledger::ExperimentStatus* today) {
  if (!today || today->status == then) return {};
  const auto now = today->status       ? badge(*today->status)
                   : today->retirement ? markup("retired")
                                       : markup("not run as it is written now");
  return markup(R"(<span class="today">today: {}</span>)", now);
}

}  // namespace

Markup run_body(const judge::RunResult& run, SiteRuns site, const Standings& today,
                const Markup& lead) {
  // In an exploration, cases that passed appear only in the grid.
  const auto experiments = run.exploration ? numbered(run) : worst_first(run);
  const bool alone = experiments.size() == 1 && !run.exploration && run.removed.empty();
  Markup rows, sections;
  for (const auto& removed : run.removed)
    rows +=
        markup(R"(<tr><td class="tight">{}</td><td class="tight">{}</td><td class="key">{}</td>)"
               "<td class=\"wide\">{}<small>{}</small></td></tr>\n",
               badge(judge::Status::open), word(removed.verdict), removed.name, removed.question,
               removed.note);
  auto allowed = limits::page_detail_bytes;
  for (std::size_t i = 0; i < experiments.size(); ++i) {
    const auto& experiment = *experiments[i];
    const auto id = slug(experiment.name);
    const auto name = run.exploration
                          ? fmt::format("{} {}", sign_of(experiment, experiments), experiment.name)
                          : experiment.name;
    const auto found = today.find(experiment.name);
    const auto* standing = found == today.end() ? nullptr : found->second;
    const auto now = status_today(experiment.status, standing);
    rows += markup(
        R"(<tr><td class="tight">{}{}</td><td class="tight">{}</td><td class="key"><a href="#e-{}">{}</a></td><td class="wide">{}{}</td></tr>
)",
        badge(experiment.status), small_print(now), word(experiment.verdict), id, name,
        experiment.question, small_print(caveat_line(experiment)));
    // Each experiment gets an equal share of the bytes that the earlier ones left.
    const auto shown = evidence(experiment, allowed / (experiments.size() - i));
    allowed -= std::min(allowed, shown.text.size());
    sections += markup(R"(<section id="e-{0}"{1}>
<p class="meta">{2} <a href="{3}">{4}</a> {10}</p>
<{5}>{6}</{5}>
{7}{8}{9}</section>
)",
                       id, alone ? markup(R"( class="first")") : Markup{}, badge(experiment.status),
                       site ? "../experiments/" + id + ".html" : "#e-" + id, name,
                       alone ? "h1" : "h2", experiment.question, answer(experiment, site),
                       next_steps(experiment, standing), shown, now);
  }
  const auto origin = markup("<p class=\"meta\">{}</p>\n", provenance(run));
  const auto map = judge::timeout_map(run);
  const auto timeouts = map ? timeout_section(*map) : Markup{};
  if (alone)
    return markup("<main>\n{}{}{}{}</main>\n{}", lead, sections, timeouts, origin, symbols());
  auto overview = table("stack", {"Status", "Verdict", "Experiment", "Question"}, rows);
  if (run.exploration) {
    overview = markup("{}{}{}{}", account(run), overview, grid_section(run), timeouts);
  } else {
    sections += timeouts;
  }
  return markup("<main>\n{}{}{}{}{}</main>\n{}", lead, origin, headline(tally(run)), overview,
                sections, symbols());
}

}  // namespace squall::report
