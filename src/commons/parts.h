#pragma once

#include <string>
#include <vector>

#include "commons/decisions.h"
#include "commons/entry.h"
#include "commons/json.h"
#include "report/markup.h"

// What the commons' pages have in common. `folder` is the relative path from the page to the
// project's folder.
namespace squall::commons {

using report::Markup;
using report::markup;

// `words` fills in the search box.
Markup search_box(const std::string& folder, const std::string& words = "");
Markup project_bar(const std::string& project, const std::string& folder,
                   const std::string& words = "");

// What the entry says and what it is about, as well-formed XML.
Markup what_it_says(Decisions& decisions, const Entry& entry, const std::string& folder);

// The same, then `more`, then its author and time.
Markup entry_article(Decisions& decisions, const Entry& entry, const std::string& folder,
                     const Markup& more = {});
Markup entry_list(const ProjectReader& reader, const std::vector<Entry>& entries,
                  const std::string& folder);

// The link to older entries, if `entries` fills a page; otherwise empty.
std::string older_link(const std::vector<Entry>& entries, const std::string& topic,
                       const std::string& folder, bool as_json);
// The same link in JSON, where an empty one is null.
inline bj::value link_or_null(const std::string& link) {
  return link.empty() ? bj::value() : bj::value(link);
}
Markup link_if(const std::string& target, std::string_view label);

}  // namespace squall::commons
