#include <algorithm>

#include "base/limits.h"
#include "base/random.h"
#include "base/words.h"
#include "ledger/detail.h"
#include "report/page/frame.h"
#include "report/phrases.h"
#include "report/site/files.h"

namespace squall::report {
namespace {

constexpr std::size_t changes_in_a_title = 3;

// A reader may drop the whole feed for one malformed date.
std::string valid_time(const std::string& time, ledger::Date today) {
  return ledger::parse_time(time) ? time : ledger::date_text(today) + "T00:00:00Z";
}

Markup atom_entry(const FeedItem& item, ledger::Date today) {
  return markup(R"(<entry>
<id>urn:squall:{}</id>
<title>{}</title>
<updated>{}</updated>
<author><name>{}</name></author>
<link href="{}"/>
<content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml">{}</div></content>
</entry>
)",
                item.id, item.title, valid_time(item.updated, today),
                item.author.empty() ? "squall" : item.author, item.link, item.content);
}

FeedItem decision_item(const Decision& decision, ledger::Date today) {
  const auto& terms = decision.terms;
  auto what = terms.retired ? "retired" : "accepted until " + ledger::date_text(terms.until);
  if (const auto state = decision.state(today); state != "retired" && state != "in force")
    what += fmt::format(" (since {})", state);
  return {.id = "acceptance:" + digest(ledger::to_detail(terms) + decision.at, 32),
          .title = fmt::format("{}: {}", terms.experiment, what),
          .updated = decision.at,
          .author = terms.by,
          .link = "index.html",
          .content = markup("<p>{}</p>", terms.reason)};
}

}  // namespace

std::string led_by(const Changes& changes, const std::string& title) {
  if (changes.empty()) return title;
  auto parts = texts_of(changes, [](const Change& change) { return describe(change); });
  if (parts.size() > changes_in_a_title) {
    parts.resize(changes_in_a_title);
    parts.push_back(counted(changes.size() - changes_in_a_title, "more change"));
  }
  return fmt::format("{} · {}", join(parts, "; "), title);
}

FeedItem feed_item(const SiteContent& content, const judge::RunResult& run) {
  const auto changes = content.changes_by(run);
  Markup lead, items;
  for (const auto& change : changes) lead += markup("<p><b>{}</b></p>\n", describe(change));
  for (const auto* experiment : worst_first(run))
    items += markup("<li><b>{}</b> is {}. {} <b>{}:</b> {} {}</li>\n", experiment->name,
                    word(experiment->status), experiment->question, word(experiment->verdict),
                    experiment->reason, caveat_line(*experiment));
  return {.id = "run:" + slug(run.run),
          .title = led_by(changes, tally(run)),
          .updated = run.started,
          .author = run.by,
          .link = "runs/" + slug(run.run) + ".html",
          .content = markup("{}<ul>\n{}</ul>", lead, items)};
}

std::string feed(const std::vector<FeedItem>& items, const std::string& identity,
                 const std::string& title, ledger::Date today) {
  Markup entries;
  std::string updated;
  for (const auto& item : items) {
    entries += atom_entry(item, today);
    updated = std::max(updated, valid_time(item.updated, today));
  }
  return markup(R"(<?xml version="1.0" encoding="UTF-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
<id>urn:squall:record:{}</id>
<title>{}</title>
<updated>{}</updated>
<author><name>squall</name></author>
<link href="index.html"/>
<link rel="self" href="feed.xml"/>
{}</feed>
)",
                digest(identity), title, valid_time(updated, today), entries)
      .text;
}

std::string feed(const SiteContent& content) {
  std::vector<FeedItem> items;
  auto run = content.runs.rbegin();
  auto decision = content.decisions.rbegin();
  while (items.size() < limits::feed_entries) {
    // One that no ledger has yet has no date.
    while (decision != content.decisions.rend() && decision->at.empty()) ++decision;
    const bool has_run = run != content.runs.rend();
    if (decision != content.decisions.rend() && (!has_run || decision->at >= run->started))
      items.push_back(decision_item(*decision++, content.today));
    else if (has_run)
      items.push_back(feed_item(content, *run++));
    else
      break;
  }
  // Runs are never removed from a ledger, so its first one names it for good.
  return feed(items, content.runs.empty() ? "" : content.runs.front().run, "squall runs",
              content.today);
}

}  // namespace squall::report
