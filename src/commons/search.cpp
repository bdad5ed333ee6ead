#include "base/limits.h"
#include "commons/authorized_request.h"
#include "commons/json.h"
#include "commons/parts.h"
#include "commons/passages.h"
#include "commons/reply.h"
#include "report/page/frame.h"
#include "report/page/sections.h"

namespace squall::commons {
namespace {

struct Matches {
  Project project;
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
  Matches found{reader.project, {}, std::min(reader.project.entries, before - 1)};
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

// Where the words are in a run. Once the time is up it is not read whole, and so shows less.
std::vector<Passage> passages_in(const ProjectReader& reader, const Entry& entry,
                                 const std::vector<std::string>& words, Duration end) {
  if (!entry.result) return {};
  return monotonic_now() < end ? best_passages(*reader.whole(entry.number)->result, words)
                               : best_passages(*entry.result, words);
}

// From the project's folder.
std::string page_of(const Entry& entry, const Passage& passage) {
  return fmt::format("runs/{}.html#{}", report::slug(entry.run),
                     passage.finding.empty()
                         ? "e-" + report::slug(passage.experiment)
                         : report::finding_anchor(passage.experiment, passage.finding));
}

Markup passage_list(const Entry& entry, const std::vector<Passage>& passages,
                    const std::string& folder) {
  Markup items;
  for (const auto& passage : passages)
    items += markup("<li><a href=\"{}{}\">{}{}</a>: {}</li>\n", folder, page_of(entry, passage),
                    passage.finding.empty() ? "" : passage.finding + " in ", passage.experiment,
                    passage.text);
  return items.empty() ? items : markup("<ul class=\"matches\">\n{}</ul>", items);
}

bj::object found_json(const Entry& entry, const std::vector<Passage>& passages) {
  auto object = public_json(entry);
  auto& matches = object["matches"].emplace_array();
  for (const auto& passage : passages)
    matches.push_back(bj::object{
        {"experiment", json::write(passage.experiment)},
        {"finding", passage.finding.empty() ? bj::value() : json::write(passage.finding)},
        {"text", json::write(passage.text)},
        {"page", page_of(entry, passage)}});
  return object;
}

}  // namespace

Reply show_search(const AuthorizedRequest& request) {
  const auto query = request.parameter("q");
  const bool everywhere = request.project.name.empty();
  bj::array results;
  Markup sections;
  const auto words = words_in(query);
  const auto all = search_all(request, words);
  const auto end = monotonic_now() + limits::search_time / 2;
  for (const auto& found : all) {
    const auto& project = found.project.name;
    const auto folder = everywhere ? "p/" + project + "/" : "";
    const auto older = found.unsearched == 0
                           ? ""
                           : fmt::format("{}search.{}?q={}&before={}", folder,
                                         request.wants_json ? "json" : "html",
                                         percent_encode(query, "/"), found.unsearched + 1);
    if (everywhere) sections += markup("<h3>{}</h3>\n", project);
    const ProjectReader reader{request.database, found.project};
    Decisions decisions(reader);
    bj::array entries;
    for (const auto& entry : found.entries) {
      const auto passages = passages_in(reader, entry, words, end);
      entries.push_back(found_json(entry, passages));
      sections += entry_article(decisions, entry, folder, passage_list(entry, passages, folder));
    }
    results.push_back(
        bj::object{{"project", project}, {"entries", entries}, {"older", link_or_null(older)}});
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
