#pragma once

#include <string>
#include <vector>

#include "report/page/sections.h"
#include "report/site/subject.h"

// The text of each file of the site.
namespace squall::report {

// What a live server adds to a page.
struct PageChrome {
  Markup above;
  Markup below;
};

std::string index_page(const SiteContent& content, const std::vector<Subject>& subjects,
                       const PageChrome& surround = {});
std::string experiment_page(const Subject& subject, ledger::Date today, SiteRuns site,
                            const PageChrome& surround = {});
std::string run_page(const std::vector<judge::RunResult>& runs, std::size_t which, SiteRuns site,
                     const PageChrome& surround = {});

std::string index_json(const SiteContent& content, const std::vector<Subject>& subjects);
std::string experiment_json(const Subject& subject);

// Where the content is only the latest runs, `project` and its first day name the feed for good.
std::string feed(const SiteContent& content, const std::string& project = "",
                 const std::string& founded = "");

}  // namespace squall::report
