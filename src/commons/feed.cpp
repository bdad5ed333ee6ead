#include <map>
#include <set>

#include "base/limits.h"
#include "commons/authorized_request.h"
#include "commons/parts.h"
#include "commons/reply.h"
#include "report/site/files.h"

namespace squall::commons {
namespace {

// Empty for an entry that is only housekeeping.
std::string feed_title(const Entry& entry) {
  const auto subject = !entry.experiment.empty() ? " on " + entry.experiment
                       : !entry.run.empty()      ? " on run " + entry.run
                                                 : "";
  switch (entry.kind) {
    case Entry::Kind::acceptance:
      return entry.acceptance->retired ? "Retired " + entry.experiment
                                       : fmt::format("Accepted {} until {}", entry.experiment,
                                                     ledger::date_text(entry.acceptance->until));
    case Entry::Kind::withdrawal: return "Acceptance withdrawn from " + entry.experiment;
    case Entry::Kind::note: return "Note" + subject;
    case Entry::Kind::correction:
      return fmt::format("Correction of entry {}{}", *entry.corrects, subject);
    default: return "";
  }
}

}  // namespace

Reply show_feed(const AuthorizedRequest& request) {
  const auto reader = request.reader();
  const auto& project = request.project.name;
  report::SiteContent content{.today = ledger::utc_today()};
  std::map<Number, report::Changes> changes_by_entry;
  for (const auto& summary : reader.summaries()) {
    content.changes[summary.name] = summary.changes;
    for (const auto& change : summary.changes) changes_by_entry[change.entry].push_back(change);
  }
  Decisions decisions(reader);
  std::set<std::string> runs;  // of which only the last state is told
  std::vector<report::FeedItem> items;
  for (const auto& entry : reader.list("", limits::feed_entries)) {
    if (entry.result && runs.insert(entry.run).second)
      items.push_back(report::feed_item(content, *entry.result));
    if (const auto title = feed_title(entry); !title.empty())
      items.push_back({.id = fmt::format("entry:{}:{}", project, entry.number),
                       .title = report::led_by(changes_by_entry[entry.number], title),
                       .updated = entry.at,
                       .author = describe(entry.author),
                       .link = fmt::format("entries/{}.html", entry.number),
                       .content = what_it_says(decisions, entry, "")});
  }
  return typed_reply(200, "application/atom+xml; charset=utf-8",
                     report::feed(items, project + reader.brief(1)->at, "squall runs of " + project,
                                  content.today));
}

}  // namespace squall::commons
