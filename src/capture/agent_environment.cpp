#include "capture/agent_environment.h"

#include <algorithm>
#include <cstdlib>
#include <functional>

#include "base/error.h"
#include "base/text.h"

namespace squall::capture {
namespace {

// Most clients prefer the name in lower case.
std::pair<std::string, std::string> either_case(const AgentEnvironment& environment,
                                                const std::string& name) {
  auto value = environment.value(name);
  if (!value.empty()) return {name, std::move(value)};
  return {upper(name), environment.value(upper(name))};
}

std::optional<Url> own_proxy(const AgentEnvironment& environment, const std::string& variable) {
  auto found = either_case(environment, variable);
  if (found.second.empty()) found = either_case(environment, "all_proxy");
  const auto& [name, value] = found;
  if (value.empty()) return std::nullopt;
  auto url = parse_url(contains(value, "://") ? value : "http://" + value);
  if (!url || (url->scheme != "http" && url->scheme != "https"))
    throw UsageError(
        "{0} is not the URL of an http:// or https:// proxy, and squall can send the agent's "
        "traffic on through no other kind. Correct {0}, or unset it.",
        name);
  return url;
}

}  // namespace

std::string AgentEnvironment::value(const std::string& name) const {
  for (auto entry = env.rbegin(); entry != env.rend(); ++entry)
    if (entry->first == name) return entry->second;
  const char* inherited = std::getenv(name.c_str());
  return inherited == nullptr ? "" : inherited;
}

UpstreamProxies own_proxies(const AgentEnvironment& environment) {
  UpstreamProxies upstream_proxies{own_proxy(environment, "http_proxy"),
                                   own_proxy(environment, "https_proxy")};
  const auto list = replace_all(either_case(environment, "no_proxy").second, " ", ",");
  for (const auto entry : split(list, ','))
    if (!entry.empty()) upstream_proxies.exempt.emplace_back(entry);
  return upstream_proxies;
}

plan::Pairs proxy_variables(const Address& proxy, const std::vector<std::string>& exempt,
                            const std::vector<Address>& opened, const std::vector<Address>& ports) {
  auto wanted = exempt;
  wanted.insert(wanted.end(), {"localhost", "127.0.0.1", "::1"});
  std::vector<std::string> kept;
  for (const auto& entry : wanted)
    if (std::ranges::count(kept, entry) == 0 &&
        std::ranges::none_of(opened, std::bind_front(might_exempt, entry)))
      kept.push_back(entry);
  // Some clients match a port by its first digits, or by its last.
  for (const auto& port : ports)
    if (std::ranges::count(kept, port.host) == 0 &&
        std::ranges::none_of(
            opened, [&](const Address& host) { return contains(host.text(), port.text()); }))
      kept.push_back(port.text());
  plan::Pairs variables{{"NODE_USE_ENV_PROXY", "1"}};
  for (const std::string name : {"http_proxy", "https_proxy", "no_proxy"}) {
    const auto value = name == "no_proxy" ? join(kept, ",") : "http://" + proxy.text();
    variables.insert(variables.end(), {{name, value}, {upper(name), value}});
  }
  return variables;
}

}  // namespace squall::capture
