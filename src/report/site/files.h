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
std::string run_page(const SiteContent& content, std::size_t which, SiteRuns site,
                     const PageChrome& surround = {});

std::string index_json(const SiteContent& content, const std::vector<Subject>& subjects);
std::string experiment_json(const Subject& subject, ledger::Date today);

struct FeedItem {
  std::string id;  // after "urn:squall:"
  std::string title;
  std::string updated;  // UTC
  std::string author;
  std::string link;  // from the feed's folder
  Markup content;    // well-formed XML
};

FeedItem feed_item(const SiteContent& content, const judge::RunResult& run);

// `title`, after the first few changes in words.
std::string led_by(const Changes& changes, const std::string& title);

// The items are newest first. `identity` must never change.
std::string feed(const std::vector<FeedItem>& items, const std::string& identity,
                 const std::string& title, ledger::Date today);
// Of the latest runs and acceptances.
std::string feed(const SiteContent& content);

}  // namespace squall::report
