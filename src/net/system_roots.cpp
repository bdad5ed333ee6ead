#include "net/system_roots.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <unistd.h>

#include <cstdlib>

namespace squall::net {

// OpenSSL knows only the path on the distribution that built it, and `make dist` takes it to
// others.
std::string system_roots_file() {
  for (const char* path : {
           X509_get_default_cert_file(),
           "/etc/ssl/certs/ca-certificates.crt",                 // Debian, Ubuntu, Arch
           "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Fedora, RHEL
           "/etc/pki/tls/certs/ca-bundle.crt",                   // older ones, Amazon Linux
           "/etc/ssl/ca-bundle.pem",                             // openSUSE
           "/etc/ssl/cert.pem",                                  // Alpine
       })
    if (access(path, R_OK) == 0) return path;
  return "";
}

void trust_system_roots(ssl_ctx_st* context) {
  SSL_CTX_set_default_verify_paths(context);
  const auto file = system_roots_file();
  if (std::getenv(X509_get_default_cert_file_env()) != nullptr || file.empty() ||
      file == X509_get_default_cert_file())
    return;
  // Like OpenSSL's own file, one that does not load only leaves upstreams untrusted.
  if (SSL_CTX_load_verify_file(context, file.c_str()) != 1) ERR_clear_error();
}

}  // namespace squall::net
