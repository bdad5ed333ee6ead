#include "relay/route.h"

#include "base/environment.h"
#include "base/text.h"
#include "net/certificate_authority.h"
#include "relay/peers.h"
#include "relay/signer.h"
#include "tasks/admission.h"

namespace squall::relay {
namespace {

Route::Negotiated negotiated_for(const plan::Dependency& served, const std::string& host) {
  using protocols::NegotiatedTls;
  auto settings = served.protocol->negotiated_tls(served.upstream);
  settings.offered = served.tls.has_value();
  if (!served.ca.empty()) {
    settings.ca = served.ca;
    settings.use = NegotiatedTls::Use::required;
    if (settings.check == NegotiatedTls::Check::nothing)
      settings.check = NegotiatedTls::Check::chain;
  }
  if (served.client_cert) {
    settings.cert = served.client_cert->cert;
    settings.key = served.client_cert->key;
    settings.use = NegotiatedTls::Use::required;
  }
  return {
      settings,
      served.tls ? net::server_context(*served.tls) : net::CertificateAuthority().impersonate(host),
      net::client_context(settings)};
}

}  // namespace

Route::Route(const plan::Dependency& served, const Address& listening,
             std::shared_ptr<tasks::Counters> counters)
    : dependency(served),
      destination(served.command
                      ? nullptr
                      : net::Destination::to(served.upstream, served.ca, served.client_cert)),
      listener_tls(served.tls && protocol().negotiated_tls == nullptr
                       ? net::server_context(*served.tls)
                       : nullptr),
      host(served.upstream.authority()),
      url(url_at(served, listening)),
      keeps_host(served.name == tasks::entry_name),
      keyring(std::make_shared<Keyring>()),
      counters(std::move(counters)),
      codec_state(protocol().make_shared_state != nullptr ? protocol().make_shared_state()
                                                          : nullptr) {
  if (protocol().names_peers) peers = std::make_shared<PeerTable>();
  if (protocol().negotiated_tls != nullptr) negotiated = negotiated_for(served, url.address.host);
}

protocols::Origins Route::origins(bool over_tls, std::string_view client_host) const {
  // The proxy at `front` has put the upstream's Host in place of the one that the client sent.
  if (const auto& front = dependency.front; front && !keeps_host && client_host == host)
    return {
        .client = is_wildcard(*front) ? dependency.upstream.origin() : "http://" + front->text(),
        .upstream = dependency.upstream.origin()};
  return {.client = (over_tls ? "https://" : "http://") +
                    (client_host.empty() ? url.authority() : std::string(client_host)),
          // A WebSocket's handshake is HTTP, whatever its URL's scheme.
          .upstream = (dependency.upstream.tls() ? "https://" : "http://") + host,
          .keeps_host = keeps_host};
}

Url url_at(const plan::Dependency& dependency, const Address& listening) {
  auto url = dependency.upstream;
  url.schemes = dependency.protocol->schemes;
  if (const auto query_for_listener = dependency.protocol->query_for_listener)
    url.query = query_for_listener(url.query, dependency.tls.has_value());
  else
    url.scheme = dependency.tls ? url.schemes.tls : url.schemes.plain;
  url.address = listening;
  // A broker's client refuses options for TLS, such as `ssl_cert_reqs`, in a URL without it.
  if (dependency.upstream.tls() && !dependency.tls && !dependency.protocol->over_http) {
    std::vector<std::string> kept;
    for (const auto option : split(url.query, '&'))
      if (!option.starts_with("ssl_")) kept.emplace_back(option);
    url.query = join(kept, "&");
  }
  if (is_wildcard(listening)) url.address.host = "127.0.0.1";
  return url;
}

std::string value_of_variable(const std::string& name, const plan::Dependency& dependency,
                              const Address& listening) {
  const auto url = url_at(dependency, listening);
  const auto& parts = dependency.protocol->url_variables;
  if (name == parts.host) return url.address.host;
  if (name == parts.port) return std::to_string(url.address.port);
  if (name == parts.tls_mode) return dependency.tls ? "require" : "disable";
  // Only an agent whose variable holds a URL without squall can be taken to read one.
  if (!dependency.protocol->address_variables.empty() &&
      !contains(environment_variable(name.c_str()), "://"))
    return url.address.text();
  return url.bare ? url.address.text() : url.text();
}

protocols::Relocation relocation_of(
    const std::vector<std::pair<plan::Dependency, Address>>& served) {
  protocols::Relocation relocation;
  for (const auto& [dependency, address] : served) {
    if (!dependency.protocol->has_discovery() || (dependency.intercept && dependency.env.empty()))
      continue;
    relocation.moves.push_back(
        {dependency.upstream.origin(), url_at(dependency, address).origin(), is_wildcard(address)});
    relocation.of_issuer = relocation.of_issuer || dependency.protocol->names_issuer;
  }
  return relocation;
}

}  // namespace squall::relay
