#pragma once

#include <string_view>

#include "protocols/protocol.h"

// Which protocol a dependency speaks, where no experiment file says so. These ask the table's rows.
namespace squall::protocols {

// The first row that has this URL scheme; null if none has.
const Protocol* protocol_of_scheme(std::string_view scheme);

// As parse_url(), with the default port of whichever protocol has the URL's scheme.
std::optional<Url> parse_any_url(std::string_view text);
// The first of `host:port,host:port`, if the protocol's clients take such a list.
std::optional<Url> first_of_addresses(const Protocol& protocol, std::string_view list);
// A URL, or such a list in a variable whose name tells its protocol.
std::optional<Url> url_in_variable(std::string_view name, std::string_view value);

// As far as the name of a variable, and the scheme of the URL in it, tell. May be null.
const Protocol* protocol_of_variable(std::string_view name, std::string_view scheme);

// The protocol with which to read a server's traffic until its own is known. For HTTP that is the
// one that serves tools, as no other learns which tools are read-only. May be null.
const Protocol* protocol_for_watching(std::string_view scheme);

// The protocol of a call to a queue over HTTP, which its head shows. Null for any other request.
const Protocol* protocol_of_queue_call(const Head& head);

// What one HTTP request looks like, as protocol_for_watching() has described it.
const Protocol& protocol_of_request(const Head& head, const Request& request);

}  // namespace squall::protocols
