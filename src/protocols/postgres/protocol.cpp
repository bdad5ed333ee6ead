#include "protocols/protocol.h"

#include "base/text.h"
#include "protocols/postgres/call.h"
#include "protocols/postgres/opening.h"

namespace squall::protocols {
namespace postgres {
namespace {

std::string url_parameter(const Url& url, const std::string& name) {
  std::string value;
  for (const auto pair : split(url.query, '&'))
    if (pair.starts_with(name + "=")) value = percent_decode(pair.substr(name.size() + 1));
  return value;
}

// As libpq reads a URL. `ssl` is what node-postgres and asyncpg call `sslmode`.
NegotiatedTls tls_of(const Url& url) {
  using Use = NegotiatedTls::Use;
  using Check = NegotiatedTls::Check;
  auto mode = url_parameter(url, "sslmode");
  if (mode.empty()) mode = url_parameter(url, "ssl");
  NegotiatedTls tls{.ca = url_parameter(url, "sslrootcert"),
                    .cert = url_parameter(url, "sslcert"),
                    .key = url_parameter(url, "sslkey")};
  if (mode == "disable" || mode == "false" || mode == "0") return {.use = Use::never};
  if (mode == "prefer" || mode == "allow")
    return {.use = Use::preferred, .cert = tls.cert, .key = tls.key};
  // Channel binding cannot cross a proxy, so the certificate must prove who the server is.
  const bool binds = url_parameter(url, "channel_binding") == "require";
  if (mode.empty() && !binds && tls.ca.empty()) return tls;
  tls.use = Use::required;
  if (mode == "verify-ca" || !tls.ca.empty()) tls.check = Check::chain;
  if (mode == "verify-full" || mode == "true" || mode == "1" || binds || tls.ca == "system")
    tls.check = Check::host;
  if (tls.ca == "system") tls.ca.clear();
  return tls;
}

// The upstream's TLS is squall's business. A listener with no certificate is reached in plain text.
std::string query_for_listener(std::string_view query, bool has_certificate) {
  std::vector<std::string> kept;
  for (const auto pair : split(query, '&')) {
    const auto name = pair.substr(0, pair.find('='));
    if (name == "sslmode" && !has_certificate)
      kept.emplace_back("sslmode=disable");
    else if (name != "channel_binding" && name != "sslnegotiation" && name != "hostaddr" &&
             (has_certificate || !name.starts_with("ssl")))
      kept.emplace_back(pair);
  }
  return join(kept, "&");
}

}  // namespace
}  // namespace postgres

extern const Protocol postgres_protocol{
    .name = "postgres",
    .description = "PostgreSQL.",
    // SQLAlchemy puts the driver in the scheme.
    .schemes = {.plain = "postgres",
                .port = 5432,
                .aliases = "postgresql postgresql+psycopg postgresql+psycopg2 postgresql+asyncpg "
                           "postgresql+psycopg_async postgresql+pg8000"},
    .shared_connections = true,
    .error_replies = true,
    .database = true,
    .make_codec = postgres::make_codec,
    .make_shared_state = []() -> std::shared_ptr<SharedState> {
      return std::make_shared<postgres::ServerFacts>();
    },
    .negotiated_tls = postgres::tls_of,
    .query_for_listener = postgres::query_for_listener,
    .url_variables = {"PGHOST", "PGPORT", "PGSSLMODE", "sslmode"},
    .opens_with = postgres::is_opening,
};

}  // namespace squall::protocols
