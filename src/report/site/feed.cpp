#include "base/limits.h"
#include "base/random.h"
#include "base/words.h"
#include "report/page/frame.h"
#include "report/phrases.h"
#include "report/site/files.h"

namespace squall::report {
namespace {

// A reader may drop the whole feed for one malformed date.
std::string updated(const judge::RunResult* run, ledger::Date today) {
  return run && ledger::parse_time(run->started) ? run->started
                                                 : ledger::date_text(today) + "T00:00:00Z";
}

Markup entry(const judge::RunResult& run, ledger::Date today) {
  Markup items;
  for (const auto* experiment : worst_first(run))
    items += markup("<li><b>{}</b> is {}. {} <b>{}:</b> {}</li>\n", experiment->name,
                    word(experiment->status), experiment->question, word(experiment->verdict),
                    experiment->reason);
  return markup(R"(<entry>
<id>urn:squall:run:{0}</id>
<title>{1}</title>
<updated>{2}</updated>
<author><name>{3}</name></author>
<link href="runs/{0}.html"/>
<content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml"><ul>
{4}</ul></div></content>
</entry>
)",
                slug(run.run), tally(run), updated(&run, today), run.by.empty() ? "squall" : run.by,
                items);
}

}  // namespace

std::string feed(const SiteContent& content, const std::string& project,
                 const std::string& founded) {
  const auto& runs = content.runs;
  Markup entries;
  for (std::size_t age = 0; age < std::min(runs.size(), limits::feed_entries); ++age)
    entries += entry(runs[runs.size() - 1 - age], content.today);
  // Runs are never removed from a ledger, so its first one names it for good.
  return markup(R"(<?xml version="1.0" encoding="UTF-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
<id>urn:squall:record:{}</id>
<title>squall runs{}</title>
<updated>{}</updated>
<author><name>squall</name></author>
<link href="index.html"/>
<link rel="self" href="feed.xml"/>
{}</feed>
)",
                digest(project.empty() && !runs.empty() ? runs.front().run : project + founded),
                project.empty() ? "" : " of " + project,
                updated(runs.empty() ? nullptr : &runs.back(), content.today), entries)
      .text;
}

}  // namespace squall::report
