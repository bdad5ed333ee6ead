#include "base/limits.h"
#include "commons/authorized_request.h"
#include "commons/json.h"
#include "commons/parts.h"
#include "commons/reply.h"
#include "report/page/frame.h"

namespace squall::commons {

Number before_of(const AuthorizedRequest& request) {
  if (!request.query.contains("before")) return no_number;
  const auto number = parse_number<Number>(request.parameter("before"));
  if (!number || *number < 1) throw Refused(400, "`before` takes the number of an entry");
  return *number;
}

Reply show_projects(const AuthorizedRequest& request) {
  bj::array items;
  Markup rows;
  for (const auto& project : all_projects(request.database)) {
    if (!request.may_read(project)) continue;
    items.push_back(bj::object{{"name", project.name},
                               {"public", project.is_public},
                               {"run_count", project.runs},
                               {"json", "p/" + project.name + "/index.json"}});
    rows += markup(R"(<tr><td class="key"><a href="p/{0}/index.html">{0}</a></td>)"
                   "<td>{1}</td><td>{2}</td></tr>\n",
                   project.name, counted(project.runs, "run"),
                   project.is_public ? "public" : "private");
  }
  if (request.wants_json) return json_reply({{"version", 1}, {"projects", items}});
  const auto who = request.token ? markup("<span>{}</span>", describe(request.token->holder))
                                 : markup(R"(<a href="sign-in">Sign in</a>)");
  const auto none =
      request.token ? "There is no project yet that your token may read."
                    : "No project is public. To read a private one, sign in with a token as the "
                      "password; `squall token create` makes one.";
  return html_reply(report::document(
      "squall commons",
      markup("<nav>{} <a href=\"index.json\">JSON</a> "
             "{}</nav>\n<main>\n<h1>Projects</h1>\n{}</main>\n",
             who, search_box(""),
             rows.empty() ? markup("<p>{}</p>\n", none)
                          : report::table("stack", {"Project", "Record", "Access"}, rows))));
}

Reply show_log(const AuthorizedRequest& request) {
  const auto topic = request.parameter("topic");
  const auto before = before_of(request);
  const auto entries = request.reader().list(topic, limits::listed_entries, before);
  const auto older = older_link(entries, topic, "", request.wants_json);
  if (request.wants_json)
    return json_reply(
        {{"version", 1}, {"entries", public_json(entries)}, {"older", link_or_null(older)}});
  std::vector<std::string> query;
  if (!topic.empty()) query.push_back("topic=" + percent_encode(topic, "/"));
  if (before != no_number) query.push_back(fmt::format("before={}", before));
  return html_reply(report::document(
      "Log · " + request.project.name,
      markup("{}<nav><a href=\"log.json{}{}\">JSON</a></nav>\n<main>\n<h1>Log</h1>\n{}{}</main>\n",
             project_bar(request.project.name, ""), query.empty() ? "" : "?", join(query, "&"),
             entries.empty() ? markup("<p>There are no more entries.</p>\n")
                             : entry_list(request.reader(), entries, ""),
             link_if(older, "Earlier entries"))));
}

Reply show_entry(const AuthorizedRequest& request) {
  const auto number = parse_number<Number>(request.item);
  const auto entry = number ? request.reader().brief(*number) : std::nullopt;
  if (!entry) throw not_found();
  const auto corrections = request.reader().list(topic::on_entry(*number), limits::listed_entries);
  if (request.wants_json) {
    auto object = public_json(*entry);
    object["version"] = 1;
    object["corrections"] = public_json(corrections);
    return json_reply(object);
  }
  return html_reply(report::document(
      fmt::format("Entry {} · {}", *number, request.project.name),
      markup("{0}<nav><a href=\"{1}.json\">JSON</a></nav>\n<main>\n<h1>Entry "
             "{1}</h1>\n{2}{3}{4}</main>\n",
             project_bar(request.project.name, "../"), *number,
             entry_list(request.reader(), {*entry}, "../"),
             entry_list(request.reader(), corrections, "../"),
             link_if(older_link(corrections, topic::on_entry(*number), "../", false),
                     "Earlier corrections"))));
}

Reply show_holder(const AuthorizedRequest& request) {
  auto object = json::write(*request.token).as_object();
  object["version"] = 1;
  return json_reply(object);
}

}  // namespace squall::commons
