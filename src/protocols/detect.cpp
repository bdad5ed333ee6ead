#include "protocols/detect.h"

#include <algorithm>

#include "base/regex.h"
#include "base/text.h"
#include "protocols/queue_api.h"

namespace squall::protocols {

const Protocol* protocol_of_scheme(std::string_view scheme) {
  for (const auto* protocol : Protocol::all())
    if (protocol->readable && !scheme.empty() &&
        (protocol->schemes.is_plain(scheme) || scheme == protocol->schemes.tls))
      return protocol;
  return nullptr;
}

std::optional<Url> parse_any_url(std::string_view text) {
  const auto* protocol = protocol_of_scheme(lower(text.substr(0, text.find(':'))));
  return parse_url(text, protocol != nullptr ? protocol->schemes : http_schemes);
}

std::optional<Url> first_of_addresses(const Protocol& protocol, std::string_view list) {
  if (protocol.address_variables.empty()) return std::nullopt;
  static const Regex addresses(R"(^([a-z+]+://)?[\w.:\[\]-]+:\d+(\s*,\s*[\w.:/+\[\]-]+:\d+)*$)");
  if (!addresses.found_in(list)) return std::nullopt;
  const std::string first(trim(list.substr(0, list.find(','))));
  const auto url = parse_url(
      contains(first, "://") ? first : std::string(protocol.schemes.plain) + "://" + first,
      protocol.schemes);
  return url && protocol_of_scheme(url->scheme) == &protocol ? url : std::nullopt;
}

std::optional<Url> url_in_variable(std::string_view name, std::string_view value) {
  for (const auto* protocol : Protocol::all())
    if (auto url = first_of_addresses(*protocol, value);
        url && Regex(std::string(protocol->address_variables)).found_in(name))
      return url;
  return parse_any_url(value);
}

const Protocol* protocol_of_variable(std::string_view name, std::string_view scheme) {
  const auto* general = protocol_of_scheme(scheme);
  if (general == nullptr) return nullptr;
  for (const auto* protocol : Protocol::all()) {
    if (protocol->schemes.plain != general->schemes.plain) continue;
    for (const auto& provider : protocol->providers)
      if (std::ranges::count(split(provider.url_variables, ' '), name) > 0) return protocol;
    if (!protocol->variable_hint.empty() && contains_nocase(name, protocol->variable_hint))
      return protocol;
  }
  return general;
}

const Protocol* protocol_for_watching(std::string_view scheme) {
  const auto* general = protocol_of_scheme(scheme);
  if (general != &http_protocol) return general;
  return Protocol::first_that(&Protocol::serves_tools);
}

const Protocol* protocol_of_queue_call(const Head& head) {
  for (const auto* protocol : Protocol::all())
    if (protocol->queue_api != nullptr && protocol->queue_api->is_call(head)) return protocol;
  return nullptr;
}

// Where several rows recognize the request, the last one in the table wins.
const Protocol& protocol_of_request(const Head& head, const Request& request) {
  const auto* found = &http_protocol;
  for (const auto* protocol : Protocol::all())
    if (protocol->recognizes != nullptr && protocol->recognizes(head, request)) found = protocol;
  return *found;
}

}  // namespace squall::protocols
