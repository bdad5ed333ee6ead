#include "proxy/route.h"

#include "base/words.h"
#include "tasks/roster.h"

namespace squall::proxy {
namespace {

wire::Dialect dialect_of(plan::Protocol protocol) {
  switch (protocol) {
    case plan::Protocol::openai: return wire::Dialect::openai;
    case plan::Protocol::anthropic: return wire::Dialect::anthropic;
    case plan::Protocol::gemini: return wire::Dialect::gemini;
    case plan::Protocol::mcp: return wire::Dialect::mcp;
    case plan::Protocol::amqp: return wire::Dialect::amqp;
    case plan::Protocol::oauth: return wire::Dialect::oauth;
    case plan::Protocol::redis: return wire::Dialect::redis;
    case plan::Protocol::http: break;
  }
  return wire::Dialect::plain;
}

}  // namespace

Route::Route(const plan::Dependency& served, const Address& listening,
             std::shared_ptr<tasks::Counters> counters)
    : dependency(served),
      dialect(dialect_of(served.protocol)),
      destination(Destination::to(served.upstream, served.ca)),
      listener_tls(served.tls ? server_context(*served.tls) : nullptr),
      host(served.upstream.authority()),
      url(url_at(served, listening)),
      keeps_host(served.name == tasks::entry_name),
      counters(std::move(counters)) {}

wire::Origins Route::origins(bool over_tls, std::string_view client_host) const {
  return {.client = (over_tls ? "https://" : "http://") +
                    (client_host.empty() ? url.authority() : std::string(client_host)),
          .upstream = dependency.upstream.origin(),
          .keeps_host = keeps_host};
}

Url url_at(const plan::Dependency& dependency, const Address& listening) {
  auto url = dependency.upstream;
  url.scheme = plan::is_broker(dependency.protocol) ? word(dependency.protocol) : "http";
  if (dependency.tls) url.scheme += "s";
  url.address = listening;
  if (listening.host == "0.0.0.0" || listening.host == "::") url.address.host = "127.0.0.1";
  return url;
}

wire::Relocation relocation_of(const std::vector<std::pair<plan::Dependency, Address>>& served) {
  wire::Relocation relocation;
  for (const auto& [dependency, address] : served) {
    if (!takes_part_in_oauth(dependency) || (dependency.intercept && dependency.env.empty()))
      continue;
    relocation.moves.push_back(
        {dependency.upstream.origin(), url_at(dependency, address).origin()});
    relocation.of_issuer = relocation.of_issuer || dependency.protocol == plan::Protocol::mcp;
  }
  return relocation;
}

}  // namespace squall::proxy
