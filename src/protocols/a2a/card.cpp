#include "base/text.h"
#include "base/url.h"
#include "protocols/json.h"
#include "protocols/remote_task.h"

namespace squall::protocols {
namespace a2a {
namespace {

bool is_this_machine(const std::string& host) {
  return host == "localhost" || host == "127.0.0.1" || host == "::1" || host == "0.0.0.0" ||
         host == "::";
}

// A server on this machine may call itself by any of the machine's names.
bool is_same_server(const Url& one, const Url& other) {
  const auto host = lower(one.address.host);
  const auto other_host = lower(other.address.host);
  return one.scheme == other.scheme && one.address.port == other.address.port &&
         (host == other_host || (is_this_machine(host) && is_this_machine(other_host)));
}

}  // namespace
}  // namespace a2a

bool is_agent_card(std::string_view target) {
  const auto path = target.substr(0, target.find('?'));
  return path.ends_with("/.well-known/agent-card.json") ||
         path.ends_with("/.well-known/agent.json") || path.ends_with("/extendedAgentCard");
}

std::optional<std::string> relocated_card(std::string_view card, const Origins& origins) {
  auto value = parsed(card);
  const auto upstream = parse_url(origins.upstream);
  // A client that checks the signature would refuse a card that has changed.
  if (!value.is_object() || !upstream || !items_at(value, "/signatures").empty())
    return std::nullopt;
  bool changed = false;
  const auto relocate = [&](bj::value& holder) {
    const auto text = text_at(holder, "/url");
    const auto url = parse_url(text);
    if (!url || !a2a::is_same_server(*url, *upstream)) return;
    const auto path = text.find_first_of("/?#", text.find("://") + 3);
    holder.get_object()["url"] = origins.client + (path == npos ? "" : text.substr(path));
    changed = true;
  };
  relocate(value);
  for (const auto* name : {"supportedInterfaces", "additionalInterfaces"})
    if (auto* list = value.get_object().if_contains(name); list != nullptr && list->is_array())
      for (auto& entry : list->get_array()) relocate(entry);
  return changed ? std::optional(bj::serialize(value)) : std::nullopt;
}

}  // namespace squall::protocols
