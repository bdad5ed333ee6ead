#include "commons/routes.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/base64.h"
#include "base/limits.h"
#include "base/url.h"
#include "base/words.h"
#include "commons/reply.h"

namespace squall::commons {
namespace {

using Needs = Route::Needs;

Reply signed_in(const AuthorizedRequest& authorized);
Reply into_folder(const AuthorizedRequest& authorized) {
  return redirect(authorized.project.name + "/");
}

constexpr auto all_routes = std::to_array<Route>({
    {"GET", "/", show_projects},
    {"GET", "/index.", show_projects},
    {"GET", "/search.", show_search, Needs::nothing, Scope::read, Route::Lane::searches},
    {"GET", "/sign-in", signed_in, Needs::token},
    {"GET", "/token.json", show_holder, Needs::token},
    {"GET", "/p/*", into_folder, Needs::project},
    {"GET", "/p/*/", show_index, Needs::project},
    {"GET", "/p/*/index.", show_index, Needs::project},
    {"GET", "/p/*/feed.xml", show_feed, Needs::project},
    {"GET", "/p/*/experiments/*.", show_experiment, Needs::project},
    {"GET", "/p/*/runs/*.", show_run, Needs::project},
    {"GET", "/p/*/entries/*.", show_entry, Needs::project},
    {"GET", "/p/*/log.", show_log, Needs::project},
    {"GET", "/p/*/search.", show_search, Needs::project, Scope::read, Route::Lane::searches},
    {"POST", "/p/*/runs", post_run, Needs::project, Scope::publish, Route::Lane::writes},
    {"POST", "/p/*/notes", post_note, Needs::project, Scope::note, Route::Lane::writes},
    {"POST", "/p/*/corrections", post_correction, Needs::project, Scope::note, Route::Lane::writes},
    {"POST", "/p/*/visibility", post_visibility, Needs::project, Scope::admin, Route::Lane::writes},
    {"POST", "/p/*/removals", post_removal, Needs::project, Scope::admin, Route::Lane::removals},
});

bool fits(std::string_view pattern, std::string_view path) {
  if (pattern.ends_with('.')) {
    if (!path.ends_with(".html") && !path.ends_with(".json")) return false;
    path.remove_suffix(4);
  }
  return std::ranges::count(pattern, '/') == std::ranges::count(path, '/') &&
         glob_matches(pattern, path);
}

// This route only makes the browser ask for a password, which it then sends to every page. It leads
// on to a page of the commons, and never anywhere else.
Reply signed_in(const AuthorizedRequest& authorized) {
  const auto next = authorized.parameter("next");
  const auto path = "/" + next.substr(0, next.find('?'));
  const auto is_visible = [](char c) { return c > ' ' && c <= '~'; };
  const auto leads_there = [&](const Route& route) {
    return route.method == "GET" && fits(route.pattern, path);
  };
  const bool is_page = std::ranges::all_of(next, is_visible) && path.find_first_of("%\\") == npos &&
                       !contains(path, "/..") && std::ranges::any_of(all_routes, leads_there);
  return redirect(is_page && !next.empty() ? next : "index.html");
}

std::map<std::string, std::string> query_in(std::string_view text) {
  std::map<std::string, std::string> query;
  for (const auto pair : split(text, '&'))
    if (const auto equals = pair.find('='); equals != npos)
      query[std::string(pair.substr(0, equals))] =
          printable(percent_decode(replace_all(pair.substr(equals + 1), "+", " ")));
  return query;
}

// Basic credentials are not accepted for writes: a browser would add them to another site's form.
std::optional<std::string> secret_in(const protocols::Head& head) {
  const auto field = head.field("authorization");
  if (field.empty()) return std::nullopt;
  if (equal_nocase(field.substr(0, 7), "bearer ")) return std::string(trim(field.substr(7)));
  if (head.method == "POST" || !equal_nocase(field.substr(0, 6), "basic ")) return "";
  const auto pair = from_base64(trim(field.substr(6)));
  return std::string(trim(std::string_view(pair).substr(pair.find(':') + 1)));
}

}  // namespace

Request::Request(const protocols::Head& head) : secret(secret_in(head)) {
  const auto path = head.target.substr(0, head.target.find('?'));
  query = query_in(head.target.substr(std::min(path.size() + 1, head.target.size())));
  wants_json = path.ends_with(".json");
  const auto parts = split(path, '/');
  const auto method = head.method == "HEAD" ? "GET" : head.method;
  if (method == "GET" && !wants_json) {
    place.emplace();
    for (std::size_t depth = 2; depth < parts.size(); ++depth) place->root += "../";
    place->next = path == "/sign-in"
                      ? query["next"]
                      : std::string(head.target.substr(path.starts_with('/') ? 1 : 0));
  }
  const auto found =
      std::ranges::find_if(all_routes, [&](const Route& it) { return fits(it.pattern, path); });
  if (found == all_routes.end()) return;
  if (found->needs == Needs::project) project = parts[2];
  if (parts.size() > 4) item = printable(parts[4].substr(0, parts[4].size() - 5));
  if (found->needs == Needs::project && !is_project_name(project)) return;
  wrong_method = found->method != method;
  route = &*found;
}

std::size_t Request::body_limit() const {
  if (route->method == "GET") return 0;
  return route->answer == post_run ? limits::admin_body_bytes : limits::form_bytes;
}

AuthorizedRequest authorize(Database& database, const Request& request) {
  const auto& route = *request.route;
  const bool writes = route.method == "POST";
  AuthorizedRequest authorized{
      .database = database,
      .token = request.secret ? live_token(database, *request.secret) : std::nullopt,
      .item = request.item,
      .wants_json = request.wants_json,
      .query = request.query};
  if (!authorized.token && (request.secret || writes || route.needs == Needs::token))
    throw Refused(401, "the token is missing, unknown, expired or revoked");
  if (route.needs != Needs::project) return authorized;
  // Decided by the token alone, so it says nothing of whether the project exists.
  if (writes && !authorized.token->allows(route.scope, request.project))
    throw Refused(
        403, fmt::format("the token lacks the scope `{}` for that project", word(route.scope)));
  const auto project = find_project(database, request.project);
  if (!writes && !(project && authorized.may_read(*project))) {
    // A feed reader sends its password only when challenged. A missing project challenges it too.
    if (!authorized.token && route.answer == show_feed)
      throw Refused(401, "there is no such feed, or it is private; give a token as the password");
    throw not_found();
  }
  authorized.project = project.value_or(Project{request.project});
  return authorized;
}

}  // namespace squall::commons
