#include <algorithm>

#include "base/limits.h"
#include "base/words.h"
#include "report/page/frame.h"
#include "report/page/sections.h"
#include "report/phrases.h"
#include "report/site/files.h"

namespace squall::report {
namespace {

using judge::Status;

Markup feed_link(std::string_view root) {
  return markup("<link rel=\"alternate\" type=\"application/atom+xml\" href=\"{}feed.xml\">\n",
                root);
}

Markup navigation(std::string_view name, const Markup& more = {}) {
  return markup(
      R"(<nav><a href="../index.html">All experiments</a> {}<a href="{}.json">JSON</a></nav>
)",
      more, slug(name));
}

Markup badge_of(const Subject& subject) {
  if (const auto status = subject.status()) return badge(*status);
  const auto* standing = subject.standing;
  return markup(R"(<span class="badge">{}</span>)", !standing              ? "removed"
                                                    : standing->retirement ? "retired"
                                                                           : "not run");
}

Markup commit_of(const judge::RunResult& run) {
  return run.commit.empty() ? Markup{} : markup("<code>{}</code>", short_commit(run.commit));
}

// Where the newest `limits::listed_runs` of `count` begin.
std::size_t first_listed(std::size_t count) { return count - std::min(count, limits::listed_runs); }

Markup unlisted(std::size_t count) {
  if (first_listed(count) == 0) return {};
  return markup(
      "<p class=\"meta\">{} not listed: see the JSON, or go back from the oldest run above.</p>\n",
      counted(first_listed(count), "earlier run"));
}

// Only the index `says_when`, so links start from the site's folder.
Markup change_line(const Change& change, bool says_when) {
  const auto side = [](const std::optional<Status>& status, std::string_view text) {
    return markup(R"(<span class="badge {}">{}</span>)", status ? text : "", text);
  };
  Markup cause;
  if (says_when && !change.run.empty())
    cause = markup(R"(<a href="runs/{}.html#e-{}">{}</a>)", slug(change.run),
                   slug(change.experiment), when(change.at));
  else if (says_when && change.entry != 0)
    cause = markup(R"(<a href="entries/{}.html">{}</a>)", change.entry, when(change.at));
  else if (says_when)
    cause = markup("since its last run");
  return markup("<p><b>{}</b>: {} → {} {}</p>\n", change.experiment,
                side(change.from, word_before(change)), side(change.to, word_after(change)),
                small_print(cause));
}

Markup change_box(std::string_view heading, const Changes& changes, bool says_when) {
  if (changes.empty()) return {};
  constexpr std::size_t unfolded = 5;
  Markup first, rest;
  for (std::size_t i = 0; i < changes.size(); ++i)
    (i < unfolded ? first : rest) += change_line(changes[i], says_when);
  if (!rest.empty()) first += folded(counted(changes.size() - unfolded, "more change"), rest);
  return markup("<aside class=\"changes\">\n<h3>{}</h3>\n{}</aside>\n", heading, first);
}

Markup index_row(const Subject& subject) {
  Markup remarks;
  // A run that passed may still leave its experiment open, and then its caveats are beside the
  // point.
  if (const auto* entry = subject.deciding();
      entry && subject.status() && is_pass(*subject.status()) == is_pass(entry->result->status))
    remarks += small_print(caveat_line(*entry->result));
  std::string verdict, since;
  if (const auto* standing = subject.standing) {
    if (standing->verdict) verdict = word(*standing->verdict);
    since = standing->since.substr(0, standing->since.find('T'));
    if (standing->acceptance && standing->status == Status::accepted)
      remarks += markup("<small>Accepted {}</small>", describe(*standing->acceptance));
    for (const auto& note : standing->notes) remarks += markup("<small>{}</small>", note);
  }
  return markup(
      R"(<tr><td class="tight">{}</td><td class="tight">{}</td>)"
      R"(<td class="key"><a href="experiments/{}.html">{}</a></td><td class="wide">{}{}</td>)"
      "<td class=\"tight\">{}</td></tr>\n",
      badge_of(subject), verdict, slug(subject.name), subject.name, subject.question, remarks,
      since);
}

Markup history_row(const Entry& entry, SiteRuns site) {
  const auto& result = *entry.result;
  const auto titles = texts_of(result.findings, [](const auto& finding) { return title(finding); });
  auto what = markup("{}", join(titles, ", "));
  what += small_print(caveat_line(result));
  if (result.acceptance)
    what += markup("<small>Accepted by {} until {}</small>", result.acceptance->by,
                   result.acceptance->until);
  if (result.fixes)
    what += markup("<small>Fixes {}</small>", link_to(*result.fixes, result.name, site));
  if (entry.fixed_by)
    what += markup("<small>Fixed by {}</small>",
                   link_to({entry.fixed_by->run, entry.fixed_by->commit}, result.name, site));
  return markup(R"(<tr><td class="tight">{}</td><td class="tight">{}</td>)"
                R"(<td class="tight"><a href="../runs/{}.html#e-{}">{}</a></td>)"
                "<td class=\"key\">{}</td><td class=\"wide\">{}</td></tr>\n",
                badge(result.status), word(result.verdict), slug(entry.run->run), slug(result.name),
                when(entry.run->started), commit_of(*entry.run), what);
}

// A row between two runs, or after the last, where the experiment itself was edited.
Markup change_row(const judge::ExperimentResult& before, const std::string& fingerprint) {
  if (before.fingerprint == fingerprint) return {};
  const bool unfixed = before.status == Status::open || before.status == Status::accepted;
  return markup(R"(<tr class="change"><td colspan="5">The experiment was changed{}: )"
                "fingerprint <code>{}</code> → <code>{}</code></td></tr>\n",
                unfixed ? " while open, which is no fix" : "", before.fingerprint, fingerprint);
}

Markup history(const Subject& subject, SiteRuns site) {
  const auto& entries = subject.entries;
  if (entries.empty()) return {};
  Markup rows;
  if (subject.standing) rows += change_row(*entries.back().result, subject.standing->fingerprint);
  for (auto i = entries.size(); i-- > first_listed(entries.size());) {
    rows += history_row(entries[i], site);
    if (i > 0) rows += change_row(*entries[i - 1].result, entries[i].result->fingerprint);
  }
  return markup("<h2>History</h2>\n{}{}",
                table("stack", {"Status", "Verdict", "Run", "Commit", "Findings"}, rows),
                unlisted(entries.size()));
}

Markup acceptances(const Subject& subject, ledger::Date today) {
  Markup rows;
  for (auto i = subject.decisions.size(); i-- > 0;) {
    const auto& terms = subject.decisions[i]->terms;
    auto state = subject.decisions[i]->state(today);
    if (state == "in force" && subject.standing &&
        subject.standing->fingerprint != terms.fingerprint)
      state = "for another version";
    const bool holds = state == "in force" || state == "retired";
    rows += markup(
        R"(<tr><td class="tight"><b>{}</b></td><td class="key">{}</td><td class="tight{}">{}</td>)"
        "<td class=\"wide\">{}<small>{}; fingerprint <code>{}</code></small></td></tr>\n",
        state, terms.by, holds ? "" : " void", terms.retired ? "" : ledger::date_text(terms.until),
        terms.reason, ledger::describe(terms.accepts), terms.fingerprint);
  }
  if (rows.empty()) return rows;
  return markup("<h3>Acceptances</h3>\n{}",
                table("stack", {"State", "By", "Until", "Why, and what"}, rows));
}

// The deciding run's result, with today's status in place of the one it had then.
Markup today_of(const Subject& subject, SiteRuns site) {
  const auto* entry = subject.deciding();
  const auto* standing = subject.standing;
  if (!entry) {
    auto text = markup(
        "<p class=\"answer\">No run of this experiment, as it is written now, is on record.</p>\n");
    for (const auto& note : standing->notes) text += markup("<p class=\"aside\">{}</p>\n", note);
    const judge::ExperimentResult unrun{
        .name = subject.name, .fingerprint = standing->fingerprint, .file = subject.file};
    const auto seed = standing->rerun ? std::optional(standing->rerun->seed) : std::nullopt;
    for (const auto& command : commands_to_paste(unrun, seed))
      text += markup("<pre class=\"command\">{}</pre>\n", command);
    return text;
  }
  if (standing && standing->retirement)
    return markup("<p class=\"answer\">{}</p>\n", join(standing->notes, " "));
  auto result = *entry->result;
  // Some of the run's notes say what it left out, and others may be out of date.
  Markup notes_then;
  for (const auto& note : result.notes)
    if (!standing || std::ranges::count(standing->notes, note) == 0)
      notes_then += markup("<p class=\"meta\">Noted then: {}</p>\n", note);
  if (!subject.file.empty()) result.file = subject.file;
  if (standing) {
    result.status = standing->status.value_or(result.status);
    result.acceptance = result.status == Status::accepted ? standing->acceptance : std::nullopt;
    result.notes = standing->notes;
  } else {
    result.notes = {
        fmt::format("It was {} when it left the experiment file.", word(result.status))};
  }
  return markup("{}{}{}<p class=\"meta\">From {}, {}.</p>\n{}", answer(result, site),
                standing ? next_steps(result, standing) : Markup{},
                evidence(result, limits::page_detail_bytes),
                link_to(entry->link(), subject.name, site), when(entry->run->started), notes_then);
}

}  // namespace

std::string index_page(const SiteContent& content, const std::vector<Subject>& subjects,
                       const PageChrome& surround) {
  Markup experiments, notes, runs;
  std::vector<Status> statuses;
  for (const auto& subject : subjects) {
    experiments += index_row(subject);
    if (const auto status = subject.status()) statuses.push_back(*status);
  }
  for (const auto& note : content.standings.notes)
    notes += markup("<p class=\"aside\">{}</p>\n", note);
  for (auto i = content.runs.size(); i-- > first_listed(content.runs.size());) {
    const auto& run = content.runs[i];
    runs += markup(R"(<tr><td class="tight"><a href="runs/{}.html">{}</a></td>)"
                   "<td class=\"wide\">{}</td><td>{}</td><td>{}</td></tr>\n",
                   slug(run.run), when(run.started), tally(run), commit_of(run), run.by);
  }
  if (!runs.empty())
    runs = markup("<section>\n<h2>Runs</h2>\n{}{}</section>\n",
                  table("stack", {"Started", "Result", "Commit", "By"}, runs),
                  unlisted(content.runs.size()));
  const auto summary = statuses.empty() ? "Nothing has run yet" : tally(statuses);
  return document(
      "squall: " + summary,
      markup(R"({}<nav><a href="feed.xml">Atom feed</a> <a href="index.json">JSON</a></nav>
<main>
{}<p class="meta">Where each squall experiment stands on {}</p>
{}{}{}{}{}</main>
)",
             surround.above, change_box("What changed", content.latest_changes(), true),
             ledger::date_text(content.today), headline(summary),
             table("stack", {"Status", "Verdict", "Experiment", "Question", "Since"}, experiments),
             notes, runs, surround.below),
      feed_link(""));
}

std::string experiment_page(const Subject& subject, ledger::Date today, SiteRuns site,
                            const PageChrome& surround) {
  auto past = history(subject, site);
  past += acceptances(subject, today);
  if (!past.empty()) past = markup("<section>\n{}</section>\n", past);
  return document(
      subject.name + " · squall",
      markup("{}{}<main>\n<p class=\"meta\">{} {}</p>\n<h1>{}</h1>\n{}{}{}</main>\n{}",
             surround.above, navigation(subject.name), badge_of(subject), subject.name,
             subject.question, today_of(subject, site), past, surround.below, symbols()),
      feed_link("../"));
}

std::string run_page(const SiteContent& content, std::size_t which, SiteRuns site,
                     const PageChrome& surround) {
  const auto& runs = content.runs;
  const auto& run = runs[which];
  Standings today;
  for (const auto& result : run.experiments) today[result.name] = content.standing_of(result);
  const auto changes = change_box("What this run changed", content.changes_by(run), false);
  Markup neighbours;
  if (which > 0)
    neighbours +=
        markup(R"(<a rel="prev" href="{}.html">Previous run</a> )", slug(runs[which - 1].run));
  if (which + 1 < runs.size())
    neighbours +=
        markup(R"(<a rel="next" href="{}.html">Next run</a> )", slug(runs[which + 1].run));
  return document(fmt::format("{} · squall run {}", tally(run), run.run),
                  markup("{}{}{}{}", surround.above, navigation(run.run, neighbours),
                         run_body(run, site, today, changes), surround.below),
                  feed_link("../"));
}

}  // namespace squall::report
