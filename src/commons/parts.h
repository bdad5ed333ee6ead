#pragma once

#include <string>
#include <vector>

#include "commons/entry.h"
#include "report/markup.h"

// What the commons' pages have in common. `folder` is the way from the page to the project's own.
namespace squall::commons {

using report::Markup;
using report::markup;

// With words in the box, if given.
Markup search_box(const std::string& folder, const std::string& words = "");
Markup project_bar(const std::string& project, const std::string& folder,
                   const std::string& words = "");

// Each entry with its author, what it says and what it is about.
Markup entry_list(const std::vector<Entry>& entries, const std::string& folder);

// Where the log goes on after a full page of entries; empty after a shorter one.
std::string older_link(const std::vector<Entry>& entries, const std::string& topic,
                       const std::string& folder, bool as_json);
Markup link_if(const std::string& target, std::string_view label);

std::string query_encoded(std::string_view text);

}  // namespace squall::commons
