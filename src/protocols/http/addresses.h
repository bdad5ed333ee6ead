#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/url.h"
#include "protocols/http/head.h"

// A client knows a server by squall's address, and the server knows itself by its own. These
// translate the fields that hold either, so that the client stays on its way through squall.
namespace squall::protocols {

struct Origins {
  std::string client;       // the scheme and Host by which the client called
  std::string upstream;     // the scheme and address that squall dialled
  bool keeps_host = false;  // the upstream was sent the client's Host, not its own
};

// Quick tests of whether a head has any field that the next two functions look at.
bool request_has_addresses(const Head& request);
bool reply_has_addresses(const Head& reply);

// Each gives the whole head, or nothing where no field has to change.
std::optional<std::string> request_for_upstream(const Head& request, const Origins& origins);
std::optional<std::string> reply_for_client(const Head& reply, const Origins& origins);

// The host and port of the http and https URLs in a text.
std::vector<Address> linked_addresses(std::string_view text);

}  // namespace squall::protocols
