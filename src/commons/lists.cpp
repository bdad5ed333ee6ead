#include "base/limits.h"
#include "commons/authorized_request.h"
#include "commons/json.h"
#include "commons/parts.h"
#include "commons/reply.h"
#include "report/page/frame.h"

namespace squall::commons {

Number before_of(const AuthorizedRequest& visit) {
  if (!visit.query.contains("before")) return no_number;
  const auto number = parse_number<Number>(visit.parameter("before"));
  if (!number || *number < 1) throw Refused(400, "`before` takes the number of an entry");
  return *number;
}

Reply show_projects(const AuthorizedRequest& visit) {
  bj::array items;
  Markup rows;
  for (const auto& project : all_projects(visit.database)) {
    if (!visit.may_read(project)) continue;
    items.push_back(bj::object{{"name", project.name},
                               {"public", project.is_public},
                               {"run_count", project.runs},
                               {"json", "p/" + project.name + "/index.json"}});
    rows += markup(R"(<tr><td class="key"><a href="p/{0}/index.html">{0}</a></td>)"
                   "<td>{1}</td><td>{2}</td></tr>\n",
                   project.name, counted(static_cast<std::size_t>(project.runs), "run"),
                   project.is_public ? "public" : "private");
  }
  if (visit.wants_json)
    return json_reply(bj::serialize(bj::object{{"version", 1}, {"projects", items}}));
  const auto who = visit.token ? markup("<span>{}</span>", describe(visit.token->holder))
                               : markup(R"(<a href="sign-in">Sign in</a>)");
  const auto none =
      visit.token ? "There is no project yet that your token may read."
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

Reply show_log(const AuthorizedRequest& visit) {
  const auto topic = visit.parameter("topic");
  const auto before = before_of(visit);
  const auto entries = visit.reader().list(topic, limits::listed_entries, before);
  const auto older = older_link(entries, topic, "", visit.wants_json);
  if (visit.wants_json)
    return json_reply(
        bj::serialize(bj::object{{"version", 1},
                                 {"entries", public_json(entries)},
                                 {"older", older.empty() ? bj::value() : bj::value(older)}}));
  std::vector<std::string> query;
  if (!topic.empty()) query.push_back("topic=" + query_encoded(topic));
  if (before != no_number) query.push_back(fmt::format("before={}", before));
  return html_reply(report::document(
      "Log · " + visit.project.name,
      markup(
          "{}<nav><a href=\"log.json{}{}\">JSON</a></nav>\n<main>\n<h1>Log</h1>\n{}{}</main>\n",
          project_bar(visit.project.name, ""), query.empty() ? "" : "?", join(query, "&"),
          entries.empty() ? markup("<p>There are no more entries.</p>\n") : entry_list(entries, ""),
          link_if(older, "Earlier entries"))));
}

Reply show_entry(const AuthorizedRequest& visit) {
  const auto number = parse_number<Number>(visit.item);
  const auto entry = number ? visit.reader().brief(*number) : std::nullopt;
  if (!entry) throw not_found();
  const auto corrections = visit.reader().list(topic::on_entry(*number), limits::listed_entries);
  if (visit.wants_json) {
    auto object = public_json(*entry);
    object["version"] = 1;
    object["corrections"] = public_json(corrections);
    return json_reply(bj::serialize(object));
  }
  return html_reply(report::document(
      fmt::format("Entry {} · {}", *number, visit.project.name),
      markup("{0}<nav><a href=\"{1}.json\">JSON</a></nav>\n<main>\n<h1>Entry "
             "{1}</h1>\n{2}{3}{4}</main>\n",
             project_bar(visit.project.name, "../"), *number, entry_list({*entry}, "../"),
             entry_list(corrections, "../"),
             link_if(older_link(corrections, topic::on_entry(*number), "../", false),
                     "Earlier corrections"))));
}

Reply show_holder(const AuthorizedRequest& visit) {
  auto object = json::write(*visit.token).as_object();
  object["version"] = 1;
  return json_reply(bj::serialize(object));
}

}  // namespace squall::commons
