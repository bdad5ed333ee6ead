#pragma once

#include <boost/describe/class.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "ledger/database.h"

namespace squall::commons {

// The project for runs stored directly in the ledger, and for a gateway with no --project.
inline constexpr std::string_view default_project = "default";

// Throws UsageError for a name that is unfit for a URL.
void check_project_name(std::string_view name);
bool is_project_name(std::string_view name);

struct Author {
  // `unverified` wrote straight to the ledger, with no token.
  enum class Kind { person, agent, unverified };
  std::string name;
  Kind kind = Kind::unverified;
  std::string operated_by;  // who operates the agent; empty for a person
  std::string token;        // the id of the author's token
};
constexpr std::string_view words(Author::Kind) { return "person agent unverified"; }

void fields(Author& x, auto&& f) {
  f("name", x.name);
  f("kind", x.kind);
  f("operator", x.operated_by);
  f("token", x.token);
}

// "ada (person)", "ci (agent, operated by ada)".
std::string describe(const Author& author);

// No scope includes another.
enum class Scope { read, publish, note, admin, arm, halt };
constexpr std::string_view words(Scope) { return "read publish note admin arm halt"; }

struct Token {
  Author holder;
  std::vector<std::string> projects;  // "*" stands for all
  std::vector<Scope> scopes;
  // UTC, as utc_now() writes it.
  std::string created;
  std::string expires;
  std::string revoked;  // empty unless revoked
  std::string hash;     // never shown

  bool allows(Scope scope, std::string_view project) const;
  bool is_live() const { return revoked.empty() && utc_now() < expires; }
};

BOOST_DESCRIBE_STRUCT(Token, (), (holder, projects, scopes, created, expires, revoked));

bool looks_like_token(std::string_view text);
std::string hash_of(std::string_view secret);

// Fills in the token's id, hash and times, stores it, and returns the secret, which is not stored.
std::string issue_token(ledger::Database& database, Token& token, Duration lifetime);
// Stores a token from another ledger. If it is revoked in either ledger, it stays revoked.
void restore_token(ledger::Database& database, const Token& token);
// Returns the token, if there is one with that id.
std::optional<Token> revoke_token(ledger::Database& database, const std::string& id);

// Both oldest first.
std::vector<Token> all_tokens(ledger::Database& database);
std::vector<Token> live_tokens(ledger::Database& database);
std::optional<Token> live_token(ledger::Database& database, std::string_view secret);

}  // namespace squall::commons
