#include "init/settings.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "plan/dotenv.h"
#include "plan/variables.h"
#include "protocols/detect.h"

namespace squall::init {
namespace {

// These belong to the shell, a package manager, CI or telemetry, and are not even mentioned.
bool is_tooling(const std::string& name) {
  static const Regex tooling(
      R"((?i)^(https?|all|ftp|no)_proxy$|^(npm|yarn|pnpm|corepack|nvm|pip|uv|poetry|conda|mamba)"
      R"(|cargo|rustup|homebrew|ci|actions|runner|buildkite|circle|jenkins|vscode|otel|sentry)_)"
      R"(|^github_server_url$|^go(proxy|sumdb)$|mirror|metadata|_container_(credentials|authorization)_)");
  return tooling.found_in(name);
}

// Whether the URL is one that the agent shows, signs or compares. Replacing it with squall's would
// change what the agent produces.
bool is_link(const std::string& name, const std::string& value,
             const protocols::Protocol& protocol) {
  static const Regex called(
      R"((?i)(^|_)(url|uri|endpoint|base|baseurl|host|api|server|service|addr|address|webhook)($|_))");
  static const Regex shown(
      R"((?i)(^|_)(home|homepage|page|site|website|web|www|public|frontend|ui|dashboard|portal|docs)"
      R"(|documentation|help|support|contact|terms|privacy|blog|link|logo|icon|avatar|image|cdn)"
      R"(|redirect|callback|return|success|cancel|unsubscribe|origins?|referr?er|issuer|audience)"
      R"(|scopes?|resource|repo|repository|app|self|external|canonical|nextauth)($|_))");
  const Regex api(fmt::format("(?i)(^|_)(api|{})_(base_)?(url|uri|endpoint|base)$|_endpoint_url_",
                              protocol.variable_hint.empty() ? "api" : protocol.variable_hint));
  static const Regex document(R"((?i)#|,https?:|\.(html?|png|jpe?g|svg|gif|pdf|git)($|\?))");
  return !called.found_in(name) || (shown.found_in(name) && !api.found_in(name)) ||
         document.found_in(value);
}

void add_url(std::vector<WatchedUrl>& urls, WatchedUrl watched_url) {
  const auto same = std::ranges::find(urls, watched_url.url.text(),
                                      [](const WatchedUrl& other) { return other.url.text(); });
  if (same == urls.end()) return urls.push_back(std::move(watched_url));
  same->names.push_back(watched_url.names.front());
  if (same->protocol == &protocols::http_protocol) same->protocol = watched_url.protocol;
}

// The server that variables such as PGHOST and PGPORT name between them.
std::optional<WatchedUrl> url_in_parts(const protocols::Protocol& protocol,
                                       const plan::Environment& lookup) {
  const auto& parts = protocol.url_variables;
  const auto value = [&](std::string_view name) { return lookup(std::string(name)).value_or(""); };
  // A host that is a folder, a list or a bare IPv6 address gives no URL.
  if (parts.host.empty() || value(parts.host).find_first_of("/@,") != npos) return std::nullopt;
  const auto port = value(parts.port);
  const auto mode = value(parts.tls_mode);
  const auto url =
      parse_url(fmt::format("{}://{}{}{}", protocol.schemes.plain, value(parts.host),
                            port.empty() ? "" : ":" + port,
                            mode.empty() ? "" : fmt::format("?{}={}", parts.tls_parameter, mode)),
                protocol.schemes);
  if (!url) return std::nullopt;
  WatchedUrl found{.names = {std::string(parts.host), std::string(parts.port)},
                   .url = *url,
                   .protocol = &protocol,
                   .in_parts = true};
  if (!mode.empty()) found.names.emplace_back(parts.tls_mode);
  return found;
}

}  // namespace

plan::Environment Settings::lookup() const {
  const auto none = [](const std::string& /*name*/) { return std::optional<std::string>(); };
  return plan::with_fallback(none, all());
}

plan::Pairs Settings::all() const {
  auto pairs = environment;
  for (const auto& pair : file)
    if (only_in_file(pair.first)) pairs.push_back(pair);
  std::ranges::sort(pairs);
  return pairs;
}

bool Settings::only_in_file(const std::string& name) const {
  const auto name_of = &plan::Pairs::value_type::first;
  return std::ranges::count(environment, name, name_of) == 0 &&
         std::ranges::count(file, name, name_of) > 0;
}

FoundUrls find_urls(const Settings& settings, const Choices& choices) {
  const auto kept = [&](std::string_view name, const Url& url) {
    return std::ranges::any_of(choices.keep, [&](const std::string& entry) {
      return entry == name || entry == url.address.host || entry == url.address.text();
    });
  };
  FoundUrls urls;
  auto unrouted = choices.route;
  for (const auto& [name, value] : settings.all()) {
    const auto url = protocols::url_in_variable(name, trim(value));
    if (!url || !plan::is_variable_name(name)) continue;
    const auto* protocol =
        url->address.port == 0 ? nullptr : protocols::protocol_of_variable(name, url->scheme);
    const bool forced = protocol != nullptr && std::erase(unrouted, name) > 0;
    if (!forced && is_tooling(name)) continue;
    const bool likely =
        protocol != nullptr && (!protocol->over_http || !is_link(name, value, *protocol));
    if (forced || (likely && !kept(name, *url) && urls.watched.size() < limits::init_hosts))
      add_url(urls.watched, {{name}, *url, protocol});
    else
      urls.untouched.push_back({name, *url});
  }
  if (!unrouted.empty())
    throw UsageError("--route: the variable {} holds no URL that squall can stand in front of",
                     printable(unrouted.front()));

  const auto lookup = settings.lookup();
  for (const auto* protocol : protocols::Protocol::all())
    if (auto found = url_in_parts(*protocol, lookup);
        found && !kept(found->names.front(), found->url))
      urls.watched.push_back(std::move(*found));
  const auto any_set = [&](std::string_view names) {
    return std::ranges::any_of(split(names, ' '), [&](std::string_view name) {
      return !lookup(std::string(name)).value_or("").empty();
    });
  };
  for (const auto* protocol : protocols::Protocol::all())
    for (const auto& provider : protocol->providers) {
      // With another of its variables set, the usual host is not where the user's calls go.
      if (!any_set(provider.key_variables) || any_set(provider.url_variables)) continue;
      const std::string name(split(provider.url_variables, ' ').front());
      const auto url = *parse_url(provider.default_url);
      if (!kept(name, url)) add_url(urls.watched, {{name}, url, protocol, true});
    }
  return urls;
}

}  // namespace squall::init
