#pragma once

#include <string>
#include <vector>

#include "report/page/experiment.h"
#include "report/site/subject.h"

// The text of each file of the site.
namespace squall::report {

std::string index_page(const SiteContent& content, const std::vector<Subject>& subjects);
std::string experiment_page(const Subject& subject, ledger::Date today, SiteRuns site);
std::string run_page(const std::vector<judge::RunResult>& runs, std::size_t which, SiteRuns site);

std::string index_json(const SiteContent& content, const std::vector<Subject>& subjects);
std::string experiment_json(const Subject& subject);

std::string feed(const SiteContent& content);

}  // namespace squall::report
