#include "commons/token.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/limits.h"
#include "base/random.h"
#include "commons/json.h"
#include "report/page/frame.h"

namespace squall::commons {
namespace {

constexpr std::string_view token_prefix = "squall_";

std::vector<Token> tokens_where(Database& database, const std::string& condition,
                                const Database::Row& parameters = {}) {
  const auto rows = database.query("SELECT hash, revoked, detail FROM commons_tokens WHERE " +
                                       condition + " ORDER BY created, id",
                                   parameters);
  std::vector<Token> tokens(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    json::read(json::parse(rows[i][2]), tokens[i]);
    tokens[i].hash = rows[i][0];
    tokens[i].revoked = rows[i][1];
  }
  return tokens;
}

void mark_revoked(Database& database, const std::string& id, const std::string& time) {
  database.query("UPDATE commons_tokens SET revoked = $1 WHERE id = $2 AND revoked = ''",
                 {time, id});
}

}  // namespace

bool is_project_name(std::string_view name) { return report::slug(name) == name; }

void check_project_name(std::string_view name) {
  if (!is_project_name(name))
    throw UsageError("a project's name is 1 to 80 letters, digits, - and _, which \"{}\" is not",
                     shorten(printable(name), 100));
}

std::string describe(const Author& author) {
  return fmt::format("{} ({}{})", author.name, word(author.kind),
                     author.operated_by.empty() ? "" : ", operated by " + author.operated_by);
}

bool Token::allows(Scope scope, std::string_view project) const {
  return std::ranges::count(scopes, scope) > 0 &&
         std::ranges::any_of(projects,
                             [&](const std::string& own) { return own == "*" || own == project; });
}

bool looks_like_token(std::string_view text) { return text.starts_with(token_prefix); }

// The secret is 192 random bits, so a slow or salted hash would add nothing.
std::string hash_of(std::string_view secret) { return digest(secret, 64); }

std::string issue_token(Database& database, Token& token, Duration lifetime) {
  token.holder.token = random_hex(12);
  auto secret = fmt::format("{}{}_{}", token_prefix, token.holder.token, random_hex(48));
  token.hash = hash_of(secret);
  token.created = utc_now();
  token.expires = utc_text(
      std::chrono::ceil<std::chrono::seconds>(std::chrono::system_clock::now() + lifetime));
  database.transact([&] {
    if (live_tokens(database).size() >= limits::live_tokens)
      throw UsageError("{} tokens are live already; revoke some first", limits::live_tokens);
    restore_token(database, token);
  });
  return secret;
}

void restore_token(Database& database, const Token& token) {
  database.query(
      "INSERT INTO commons_tokens VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (id) DO NOTHING",
      {token.holder.token, token.hash, token.created, token.expires, token.revoked,
       json::to_text(token)});
  mark_revoked(database, token.holder.token, token.revoked);
}

std::optional<Token> revoke_token(Database& database, const std::string& id) {
  database.transact([&] { mark_revoked(database, id, utc_now()); });
  const auto found = tokens_where(database, "id = $1", {id});
  return found.empty() ? std::nullopt : std::optional(found.front());
}

std::vector<Token> all_tokens(Database& database) { return tokens_where(database, "1 = 1"); }

std::vector<Token> live_tokens(Database& database) {
  return tokens_where(database, "revoked = '' AND expires > $1", {utc_now()});
}

std::optional<Token> live_token(Database& database, std::string_view secret) {
  const auto found = tokens_where(database, "hash = $1", {hash_of(secret)});
  return found.empty() || !found.front().is_live() ? std::nullopt : std::optional(found.front());
}

}  // namespace squall::commons
