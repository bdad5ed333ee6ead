#pragma once

#include <string>

struct ssl_ctx_st;

namespace squall::net {

// The file of the CA certificates that this machine trusts; empty if it has none.
std::string system_roots_file();

// Makes a context trust that file, or SSL_CERT_FILE in its place, and OpenSSL's folder of roots.
void trust_system_roots(ssl_ctx_st* context);

}  // namespace squall::net
