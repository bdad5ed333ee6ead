#pragma once

#include <memory>
#include <optional>
#include <string>

#include "plan/plan.h"

struct ssl_ctx_st;
struct ssl_st;

namespace squall::net {

using TlsContext = std::shared_ptr<ssl_ctx_st>;

// Verifies against the system's roots and, if it is named, the file `ca`. Both throw UsageError
// for a file that cannot be used.
TlsContext client_context(const std::string& ca,
                          const std::optional<plan::Certificate>& client_cert = std::nullopt);
// For an upstream with which TLS is negotiated: it verifies only what the settings ask for.
TlsContext client_context(const protocols::NegotiatedTls& settings);
TlsContext server_context(const plan::Certificate& certificate);

// Makes a server choose HTTP/2 when a client offers it (ALPN). server_context already calls this.
void offer_http2(ssl_ctx_st* server);
// Makes a client's handshake offer HTTP/2 and HTTP/1.1.
void ask_for_http2(ssl_st* session);
bool chose_http2(const ssl_st* session);

// Makes the handshake check that the certificate is for this host.
void expect_host(ssl_st* session, const std::string& host);
// Only tells the server which host is meant.
void name_server(ssl_st* session, const std::string& host);
std::string handshake_failure(ssl_st* session);

}  // namespace squall::net
