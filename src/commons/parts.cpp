#include "commons/parts.h"

#include "base/limits.h"
#include "base/words.h"
#include "report/page/frame.h"
#include "report/phrases.h"

namespace squall::commons {
namespace {

using report::slug;

Markup entry_link(Number number, const std::string& folder) {
  return markup(R"(<a href="{}entries/{}.html">entry {}</a>)", folder, number, number);
}

// markup() takes one line of bounded length at a time.
Markup paragraph(std::string_view text) {
  Markup lines;
  for (auto line : split(text, '\n')) {
    if (!lines.empty()) lines += markup("<br/>");
    while (!line.empty()) {
      const auto piece = first_bytes(line, limits::report_text_bytes);
      lines += markup("{}", piece);
      line.remove_prefix(piece.empty() ? line.size() : piece.size());
    }
  }
  return text.empty() ? Markup{} : markup("<p>{}</p>", lines);
}

Markup subject_links(const Entry& entry, const std::string& folder) {
  Markup links;
  if (!entry.experiment.empty())
    links += markup(R"(<a href="{}experiments/{}.html">{}</a>)", folder, slug(entry.experiment),
                    entry.experiment);
  if (!entry.run.empty())
    links += markup(R"({}<a href="{}runs/{}.html">run {}</a>)", links.empty() ? "" : " in ", folder,
                    slug(entry.run), entry.run);
  return links;
}

}  // namespace

Markup what_it_says(Decisions& decisions, const Entry& entry, const std::string& folder) {
  const auto subject = subject_links(entry, folder);
  const auto on = subject.empty() ? Markup{} : markup(" on {}", subject);
  switch (entry.kind) {
    case Entry::Kind::run: {
      std::vector<std::string> failing;
      for (const auto* result : report::worst_first(*entry.result))
        if (report::needs_action(result->status))
          failing.push_back(fmt::format("{} ({})", result->name, word(result->verdict)));
      return markup("<p><b>{}</b> in {}{}{}</p>", report::tally(*entry.result), subject,
                    failing.empty() ? "" : ": ", join(failing, ", "));
    }
    case Entry::Kind::acceptance: {
      const auto& terms = *entry.acceptance;
      const auto state = decisions.of(entry).state(ledger::utc_today());
      const auto since = state == "in force" || state == "retired"
                             ? Markup{}
                             : markup(R"( <b class="warning">(since {})</b>)", state);
      if (terms.retired)
        return markup("<p><b>Retired</b> {}, in the name of {}{}</p>{}", subject, terms.by, since,
                      paragraph(terms.reason));
      return markup("<p><b>Accepted</b> {} until {}, in the name of {}{}</p>{}", subject,
                    ledger::date_text(terms.until), terms.by, since, paragraph(terms.reason));
    }
    case Entry::Kind::withdrawal:
      return markup("<p><b>Acceptance withdrawn</b> from {}</p>", subject);
    case Entry::Kind::note: return markup("<p><b>Note</b>{}</p>{}", on, paragraph(entry.text));
    case Entry::Kind::correction:
      return markup("<p><b>Correction</b> of {}{}</p>{}", entry_link(*entry.corrects, folder), on,
                    paragraph(entry.text));
    case Entry::Kind::removal: return markup("<p><b>Text removed</b></p>{}", paragraph(entry.text));
    case Entry::Kind::visibility:
      return markup("<p><b>Made {}</b></p>", *entry.is_public ? "public" : "private");
  }
  return {};
}

Markup search_box(const std::string& folder, const std::string& words) {
  return markup(R"(<form role="search" action="{}search.html">)"
                R"(<input type="search" name="q" aria-label="Words" value="{}" required> )"
                "<button>Search</button></form>",
                folder, words);
}

Markup project_bar(const std::string& project, const std::string& folder,
                   const std::string& words) {
  return markup(
      R"(<nav class="bar"><a href="{0}../../index.html">All projects</a> )"
      "<a href=\"{0}index.html\"><b>{1}</b></a> <a href=\"{0}log.html\">Log</a> {2}</nav>\n",
      folder, project, search_box(folder, words));
}

Markup entry_article(Decisions& decisions, const Entry& entry, const std::string& folder,
                     const Markup& more) {
  Markup marks;
  for (const auto removal : entry.removals)
    marks += markup(" · text removed by {}", entry_link(removal, folder));
  return markup("<article class=\"aside\">{}{}<p class=\"meta\">{} · {} · {}{}</p></article>\n",
                what_it_says(decisions, entry, folder), more, describe(entry.author),
                report::when(entry.at), entry_link(entry.number, folder), marks);
}

Markup entry_list(const ProjectReader& reader, const std::vector<Entry>& entries,
                  const std::string& folder) {
  Decisions decisions(reader);
  Markup items;
  for (const auto& entry : entries) items += entry_article(decisions, entry, folder);
  return items;
}

std::string older_link(const std::vector<Entry>& entries, const std::string& topic,
                       const std::string& folder, bool as_json) {
  if (entries.size() < limits::listed_entries || entries.back().number == 1) return "";
  return fmt::format("{}log.{}?{}before={}", folder, as_json ? "json" : "html",
                     topic.empty() ? "" : "topic=" + percent_encode(topic, "/") + "&",
                     entries.back().number);
}

Markup link_if(const std::string& target, std::string_view label) {
  return target.empty() ? Markup{} : markup("<p><a href=\"{}\">{}</a></p>\n", target, label);
}

}  // namespace squall::commons
