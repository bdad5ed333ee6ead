#include "base/limits.h"
#include "commons/authorized_request.h"
#include "commons/json.h"
#include "commons/parts.h"
#include "commons/reply.h"
#include "report/page/frame.h"

namespace squall::commons {
namespace {

struct Matches {
  std::string project;
  std::vector<Entry> entries;
  Number unsearched = 0;  // entries up to this one were not looked at
};

std::vector<std::string> words_in(const std::string& query) {
  std::vector<std::string> words;
  for (const auto word : split(query, ' '))
    if (!word.empty()) words.push_back(lower(word));
  if (query.size() > limits::search_query_bytes)
    throw Refused(400, fmt::format("a search takes at most {} bytes", limits::search_query_bytes));
  return words;
}

// Searches from the newest entry back, in small batches, until the page is full or the time is up.
Matches search(const ProjectReader& reader, const std::vector<std::string>& words, Number before,
               std::size_t most, Duration end) {
  Matches found{reader.project.name, {}, std::min(reader.project.entries, before - 1)};
  while (found.unsearched > 0 && found.entries.size() < most && monotonic_now() < end) {
    const auto first = std::max<Number>(found.unsearched - Number{limits::search_batch}, 0) + 1;
    for (auto& entry : reader.matching(words, first, found.unsearched, most - found.entries.size()))
      found.entries.push_back(std::move(entry));
    found.unsearched = (found.entries.size() < most ? first : found.entries.back().number) - 1;
  }
  return found;
}

std::vector<Matches> search_all(const AuthorizedRequest& request,
                                const std::vector<std::string>& words) {
  if (words.empty()) return {};
  const auto end = monotonic_now() + limits::search_time;
  if (!request.project.name.empty())
    return {search(request.reader(), words, before_of(request), limits::listed_entries, end)};
  auto projects = all_projects(request.database);
  std::erase_if(projects, [&](const Project& project) { return !request.may_read(project); });
  std::vector<Matches> all;
  for (std::size_t i = 0; i < projects.size(); ++i) {
    // Each project gets an equal share of the page and of the remaining time.
    const auto now = monotonic_now();
    auto found = search({request.database, projects[i]}, words, no_number,
                        std::max<std::size_t>(limits::listed_entries / projects.size(), 1),
                        now + (end - now) / static_cast<Number>(projects.size() - i));
    if (!found.entries.empty() || found.unsearched > 0) all.push_back(std::move(found));
  }
  return all;
}

}  // namespace

Reply show_search(const AuthorizedRequest& request) {
  const auto query = request.parameter("q");
  const bool everywhere = request.project.name.empty();
  bj::array results;
  Markup sections;
  for (const auto& found : search_all(request, words_in(query))) {
    const auto folder = everywhere ? "p/" + found.project + "/" : "";
    const auto older = found.unsearched == 0
                           ? ""
                           : fmt::format("{}search.{}?q={}&before={}", folder,
                                         request.wants_json ? "json" : "html",
                                         percent_encode(query, "/"), found.unsearched + 1);
    results.push_back(bj::object{{"project", found.project},
                                 {"entries", public_json(found.entries)},
                                 {"older", link_or_null(older)}});
    if (everywhere) sections += markup("<h3>{}</h3>\n", found.project);
    sections += entry_list(found.entries, folder);
    sections += link_if(older, "Search earlier entries");
  }
  if (request.wants_json)
    return json_reply({{"version", 1}, {"query", query}, {"results", results}});
  const auto bar =
      everywhere ? markup("<nav class=\"bar\"><a href=\"index.html\">All projects</a> {}</nav>\n",
                          search_box("", query))
                 : project_bar(request.project.name, "", query);
  const auto before = request.parameter("before");
  return html_reply(report::document(
      "Search · squall",
      markup("{}<nav><a "
             "href=\"search.json?q={}{}\">JSON</a></nav>\n<main>\n<h1>Search</h1>\n{}</main>\n",
             bar, percent_encode(query, "/"),
             before.empty() ? "" : "&before=" + percent_encode(before, "/"),
             sections.empty() ? markup("<p>No entry has all of those words.</p>\n") : sections)));
}

}  // namespace squall::commons
