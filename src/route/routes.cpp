#include "route/routes.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "blast/refusals.h"
#include "blast/slice.h"
#include "tasks/admission.h"
#include "tasks/canary.h"

namespace squall::route {
namespace {

constexpr const char* system_roots = "/etc/ssl/certs/ca-certificates.crt";

// Names and hosts stand unquoted in the configurations, so nothing else may be in them.
void require_plain(std::string_view text, std::string_view what) {
  if (!std::ranges::all_of(text,
                           [](char c) { return is_alphanumeric(c) || contains("-_.", {&c, 1}); }))
    throw UsageError(
        "{} can have only letters, digits, '-', '_' and '.' in a proxy's configuration", what);
}

void require_plain(const Address& address, std::string_view what) {
  if (!is_numeric(address)) require_plain(address.host, fmt::format("the host of {}", what));
}

// A trace id is the key only if the whole header is well formed, as in protocols::trace_id.
std::string traceparent_with(std::string_view trace) {
  return fmt::format("(?:[^f].|f[^f])-(?:{})-.{{19,}}", trace);
}

// The rules for one header: a key that is squall's, and then any other key, which hides the
// headers after it.
void add_rules(std::vector<Rule>& rules, const std::string& header, std::optional<int> slice) {
  const auto& trace_prefix = tasks::canary_trace_prefix;
  if (header == "traceparent") {
    auto traces = fmt::format("{}[0-9a-f]{{{}}}", trace_prefix, 32 - trace_prefix.size());
    if (slice) traces += "|[0-9a-f]{30}" + blast::endings_pattern(*slice, false);
    rules.push_back({header, traceparent_with(traces), true});
    rules.push_back({header, traceparent_with("[0-9a-f]{32}"), false});
    return;
  }
  auto keys = fmt::format("(?:{}|{}).*", tasks::canary_prefix, trace_prefix);
  if (slice) keys += "|" + blast::slice_pattern(*slice);
  rules.push_back({header, keys, true});
  rules.push_back({header, "[^,].*", false});
}

// The order is the gateway's own. Beside a named header, the usual two count only for canaries.
std::vector<Rule> rules_for(const plan::Key& key, std::optional<int> slice) {
  if (const auto why = blast::why_unroutable(key)) throw UsageError(*why);
  require_plain(key.header, "`task.key.header`");
  std::vector<Rule> rules;
  if (!key.header.empty()) add_rules(rules, key.header, slice);
  for (const auto* usual : {"x-squall-task", "traceparent"})
    if (key.header != usual) add_rules(rules, usual, key.header.empty() ? slice : std::nullopt);
  rules.pop_back();
  return rules;
}

// `source` is a dependency, or the agent's own entry.
Front front_of(std::string_view name, const auto& source, const Url& upstream,
               const Address& admin) {
  Front front{
      .name = std::string(name),
      .listen = *source.front,
      .squall = *source.listen,
      .upstream = {.scheme = upstream.tls() ? "https" : "http", .address = upstream.address},
      .keeps_host = name == tasks::entry_name,
      .ca = source.ca.empty() ? system_roots : source.ca,
      .client_cert = source.client_cert};
  if (is_wildcard(front.squall)) front.squall.host = admin.host;
  require_plain(front.listen, front.name + "'s `front`");
  require_plain(front.squall, front.name + "'s `listen`");
  require_plain(upstream.address, front.name + "'s upstream");
  const auto& client = front.client_cert.value_or(plan::Certificate{});
  for (const auto& path : {front.ca, client.cert, client.key})
    if (printable(path) != path)
      throw UsageError("a proxy's configuration cannot name the file {}; rename it",
                       printable(path));
  if (equal_nocase(front.listen.host, "localhost")) front.listen.host = "127.0.0.1";
  if (!is_numeric(front.listen))
    throw UsageError("a proxy listens at an IP address; give {}'s `front` one, such as 127.0.0.1",
                     name);
  return front;
}

}  // namespace

bool is_numeric(const Address& address) {
  in6_addr ignored{};
  return inet_pton(AF_INET, address.host.c_str(), &ignored) == 1 ||
         inet_pton(AF_INET6, address.host.c_str(), &ignored) == 1;
}

Routes routes_of(const plan::Plan& plan, const Address& admin) {
  if (!plan.has_front())
    throw UsageError(
        "the file has no `front`. Give each HTTP dependency that the proxy is to stand before an "
        "address for the agent to call, such as front: 127.0.0.1:9200");
  Routes routes{.rules = rules_for(plan.task.key, plan.gateway.slice),
                .admin = admin,
                .slice = plan.gateway.slice};
  if (is_wildcard(admin)) routes.admin.host = "127.0.0.1";
  require_plain(routes.admin, "--admin");
  for (const auto& each : plan.dependencies) {
    if (!each.front) continue;
    routes.fronts.push_back(front_of(each.name, each, each.upstream, routes.admin));
    routes.fronts.back().needs_http2 = each.protocol->needs_http2;
  }
  if (const auto& entry = plan.task.http; entry && entry->front) {
    if (std::ranges::count(routes.fronts, entry->front->port,
                           [](const Front& front) { return front.listen.port; }) > 0)
      throw UsageError("`task.http.front` has the port of a dependency's `front`; give it its own");
    routes.fronts.push_back(front_of(tasks::entry_name, *entry, entry->url, routes.admin));
  }
  return routes;
}

std::vector<std::string> notes_on(const plan::Plan& plan) {
  std::vector<std::string> notes;
  const auto left_out = [&](std::string_view name, std::string_view why) {
    notes.push_back(fmt::format(
        "{} {}. All that is sent to its `listen` address passes through squall, and fails if "
        "squall does.",
        name, why));
  };
  for (const auto& each : plan.dependencies)
    if (!each.front && !each.is_local())
      left_out(each.name,
               each.protocol->splits_by_header()
                   ? "has no `front`"
                   : "cannot be split by task, as its calls carry no key in an HTTP header");
  if (const auto& entry = plan.task.http; entry && entry->listen && !entry->front)
    left_out("task.http", "has no `front`");
  return notes;
}

}  // namespace squall::route
