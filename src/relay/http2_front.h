#pragma once

#include <string_view>

#include "net/stream.h"

namespace squall::relay {

struct Port;

// The first line of a client's preface.
inline constexpr std::string_view http2_opening = "PRI * HTTP/2.0\r\n";

// Takes over a client's connection, from which `read` has come. Each of its streams gets an
// HttpSession of its own, so what a fault does to a connection of HTTP/1.1 it does to one stream.
void serve_http2(Port& port, net::Stream& client, std::string_view read, bool draining);

}  // namespace squall::relay
