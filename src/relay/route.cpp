#include "relay/route.h"

#include "base/words.h"
#include "tasks/admission.h"

namespace squall::relay {
namespace {

protocols::Dialect dialect_of(plan::Protocol protocol) {
  switch (protocol) {
    case plan::Protocol::openai: return protocols::Dialect::openai;
    case plan::Protocol::anthropic: return protocols::Dialect::anthropic;
    case plan::Protocol::gemini: return protocols::Dialect::gemini;
    case plan::Protocol::mcp: return protocols::Dialect::mcp;
    case plan::Protocol::amqp: return protocols::Dialect::amqp;
    case plan::Protocol::oauth: return protocols::Dialect::oauth;
    case plan::Protocol::redis: return protocols::Dialect::redis;
    case plan::Protocol::http: break;
  }
  return protocols::Dialect::plain;
}

}  // namespace

Route::Route(const plan::Dependency& served, const Address& listening,
             std::shared_ptr<tasks::Counters> counters)
    : dependency(served),
      dialect(dialect_of(served.protocol)),
      destination(net::Destination::to(served.upstream, served.ca)),
      listener_tls(served.tls ? net::server_context(*served.tls) : nullptr),
      host(served.upstream.authority()),
      url(url_at(served, listening)),
      keeps_host(served.name == tasks::entry_name),
      counters(std::move(counters)) {}

protocols::Origins Route::origins(bool over_tls, std::string_view client_host) const {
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

protocols::Relocation relocation_of(
    const std::vector<std::pair<plan::Dependency, Address>>& served) {
  protocols::Relocation relocation;
  for (const auto& [dependency, address] : served) {
    if (!takes_part_in_oauth(dependency) || (dependency.intercept && dependency.env.empty()))
      continue;
    relocation.moves.push_back(
        {dependency.upstream.origin(), url_at(dependency, address).origin()});
    relocation.of_issuer = relocation.of_issuer || dependency.protocol == plan::Protocol::mcp;
  }
  return relocation;
}

}  // namespace squall::relay
