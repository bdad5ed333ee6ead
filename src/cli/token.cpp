#include "commons/token.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json/serialize.hpp>

#include "base/files.h"
#include "base/json_fields.h"
#include "base/limits.h"
#include "base/map_to.h"
#include "cli/flags.h"
#include "cli/output_file.h"

namespace squall::cli {
namespace {

using commons::Author;
using commons::Scope;
using commons::Token;

// Both `--scope read --scope note` and `--scope read,note`.
std::vector<std::string> listed(const Arguments& arguments, const std::string& flag) {
  std::vector<std::string> items;
  for (const auto& given : arguments.many(flag))
    for (const auto item : split(given, ','))
      if (std::ranges::count(items, trim(item)) == 0) items.emplace_back(trim(item));
  return items;
}

std::string holder_name(const Arguments& arguments, const std::string& flag) {
  std::string name(trim(arguments.one(flag).value_or("")));
  if (name.empty() || printable(name) != name || characters(name) > limits::name_bytes)
    throw UsageError("{} takes a name of 1 to {} printable characters", flag, limits::name_bytes);
  return name;
}

Author holder_of(const Arguments& arguments) {
  if (arguments.has("--person") == arguments.has("--agent") ||
      arguments.has("--agent") != arguments.has("--operator"))
    throw UsageError("say who holds the token: --person NAME, or --agent NAME --operator WHO");
  if (arguments.has("--person")) return {holder_name(arguments, "--person"), Author::Kind::person};
  return {holder_name(arguments, "--agent"), Author::Kind::agent,
          holder_name(arguments, "--operator")};
}

std::vector<Scope> scopes_of(const Arguments& arguments) {
  const auto known = join(all_words<Scope>(), ", ");
  std::vector<Scope> scopes;
  for (const auto& name : listed(arguments, "--scope")) {
    const auto scope = from_word<Scope>(name);
    if (!scope) throw UsageError("no scope is called \"{}\"; there are {}", printable(name), known);
    scopes.push_back(*scope);
  }
  if (scopes.empty()) throw UsageError("--scope needs one or more of " + known);
  return scopes;
}

std::string token_line(const Token& token) {
  const auto scopes = map_to<std::string>(token.scopes, word<Scope>);
  const auto state = !token.revoked.empty() ? "revoked " + token.revoked
                     : token.is_live()      ? "expires " + token.expires
                                            : "expired " + token.expires;
  return printable(fmt::format("{}  {}  {}  {} on {}", token.holder.token, state,
                               describe(token.holder), join(scopes, ","),
                               join(token.projects, ",")));
}

void create_token(const Arguments& arguments) {
  Token token{holder_of(arguments), listed(arguments, "--project"), scopes_of(arguments)};
  if (token.projects.empty())
    throw UsageError("--project needs one or more names, or '*' for every project");
  for (const auto& name : token.projects)
    if (name != "*") commons::check_project_name(name);
  const auto lifetime = given_age(arguments, "--expires").value_or(90 * 24h);
  if (lifetime < 1s || lifetime > limits::token_life)
    throw UsageError("--expires takes a duration from 1s to {}d, such as 12h or 90d",
                     limits::token_life.count());
  commons::Connection connection(ledger_location(arguments), limits::ledger_wait);
  write_file("-", commons::issue_token(connection.get(), token, lifetime) + '\n');
  fmt::print(stderr, "{}\nKeep the token now: it is not stored, and cannot be shown again.\n",
             token_line(token));
}

void list_tokens(const Arguments& arguments) {
  commons::Connection connection(ledger_location(arguments), limits::ledger_wait);
  auto* database = connection.if_in_use();
  const auto tokens = database ? commons::all_tokens(*database) : std::vector<Token>{};
  const auto path = arguments.one("--json");
  if (path)
    write_output(*path, boost::json::serialize(
                            boost::json::object{{"version", 1}, {"tokens", json::write(tokens)}}) +
                            '\n');
  if (path && is_standard_output(*path)) return;
  for (const auto& token : tokens) write_file("-", token_line(token) + '\n');
  if (tokens.empty()) write_file("-", "There are no tokens.\n");
}

void revoke(const Arguments& arguments) {
  auto id = arguments.one("ID").value_or("");
  if (id.empty()) throw UsageError("revoke needs a token's id; `squall token list` shows them");
  // A whole token is accepted too, since that is all that the finder of a leaked one has.
  if (commons::looks_like_token(id)) id = std::string(split(id, '_').at(1));
  const auto token = commons::revoke_token(existing_commons(arguments).get(), printable(id));
  if (!token) throw UsageError("no token has that id; `squall token list` shows them");
  write_file("-", token_line(*token) + '\n');
}

ExitCode run_token(const Arguments& arguments) {
  const auto action = chosen_action(arguments, {"create", "list", "revoke"});
  for (const auto& [name, values] : arguments.given) {
    const auto* its_action = name == "ID" ? "revoke" : name == "--json" ? "list" : "create";
    if (name != "ACTION" && name != "--ledger" && action != its_action)
      throw UsageError("{} is for `squall token {}`", name, its_action);
  }
  (action == "create" ? create_token : action == "list" ? list_tokens : revoke)(arguments);
  return ExitCode::ok;
}

}  // namespace

Command token_command() {
  return {
      .name = "token",
      .summary = "Create, list or revoke access tokens",
      .description =
          "A token is for the commons or a gateway's admin API, and is kept in their ledger. "
          "`create` needs a holder (`--person`, or `--agent` with `--operator`), `--project` and "
          "`--scope`. It prints the token, which cannot be shown again.",
      .options = {{"ACTION", "ACTION", "`create`, `list` or `revoke`", Option::Takes::one, true,
                   one_of({"create", "list", "revoke"})},
                  {"ID", "ID", "The token to revoke, by the id that `list` shows"},
                  {"--person", "NAME", "The person who holds it"},
                  {"--agent", "NAME", "The agent that holds it"},
                  {"--operator", "WHO", "Who operates that agent"},
                  {"--project", "NAME", "Its projects, or '*' for all", Option::Takes::many},
                  {"--scope", "SCOPE", "Its scopes: " + join(all_words<Scope>(), ", "),
                   Option::Takes::many, false, one_of(all_words<Scope>())},
                  {"--expires", "DURATION", "How long it lasts (default 90d)"},
                  {"--json", "PATH", "Write the list as JSON; - is standard output"},
                  ledger_option()},
      .examples =
          {"squall token create --agent ci --operator platform-team --project shop --scope publish",
           "squall token list", "squall token revoke 3f9a1c0b7e24"},
      .run = run_token};
}

}  // namespace squall::cli
