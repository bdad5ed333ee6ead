#include "net/tls.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <array>
#include <fstream>

#include "base/encoding.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "net/system_roots.h"

namespace squall::net {
namespace {

// ALPN's names, each after its length, the preferred one first.
constexpr std::array<unsigned char, 13> http_versions{"\x02h2\x08http/1.1"};
constexpr unsigned http_versions_size = http_versions.size() - 1;

// A client that offers neither version continues without ALPN.
int choose_http_version(SSL* /*session*/, const unsigned char** chosen, unsigned char* size,
                        const unsigned char* offered, unsigned offered_size, void* /*unused*/) {
  const int result =
      SSL_select_next_proto(const_cast<unsigned char**>(chosen), size, http_versions.data(),
                            http_versions_size, offered, offered_size);
  return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

std::string library_reason() {
  const auto error = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(error)) return system_reason(ERR_GET_REASON(error));
  const char* reason = ERR_reason_error_string(error);
  return reason == nullptr ? "the connection was closed" : reason;
}

void require(int succeeded, std::string_view what, const std::string& path) {
  if (succeeded == 1) return;
  auto reason = library_reason();
  std::array<char, 4> start{' ', ' ', ' ', ' '};
  if (is_plain_file(path)) std::ifstream(path).read(start.data(), start.size());
  if (const auto encoding = encoding_of({start.data(), start.size()}); encoding != "UTF-8")
    reason = fmt::format("it was saved as {}; save it as UTF-8", encoding);
  throw UsageError("cannot use {} as {}: {}", printable(path), what, reason);
}

TlsContext context(const SSL_METHOD* method) {
  TlsContext made(SSL_CTX_new(method), SSL_CTX_free);
  if (!made) throw RunError("cannot set up TLS: " + library_reason());
  SSL_CTX_set_min_proto_version(made.get(), TLS1_2_VERSION);
  SSL_CTX_set_mode(made.get(), SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                   SSL_MODE_RELEASE_BUFFERS);
  // HTTP and RESP frame their own messages, and many servers close without a TLS close_notify.
  SSL_CTX_set_options(made.get(), SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_read_ahead(made.get(), 1);
  return made;
}

void use_certificate(SSL_CTX* context, const plan::Certificate& certificate) {
  // OpenSSL would otherwise ask the terminal for the passphrase of an encrypted key.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });
  require(SSL_CTX_use_certificate_chain_file(context, certificate.cert.c_str()), "a certificate",
          certificate.cert);
  require(SSL_CTX_use_PrivateKey_file(context, certificate.key.c_str(), SSL_FILETYPE_PEM),
          "the certificate's key", certificate.key);
  require(SSL_CTX_check_private_key(context), "the certificate's key", certificate.key);
}

// Only these roots count, and not the system's.
void demand_client_certificates(SSL_CTX* context, const std::string& ca) {
  require(SSL_CTX_load_verify_file(context, ca.c_str()), "a CA file", ca);
  SSL_CTX_set_client_CA_list(context, SSL_load_client_CA_file(ca.c_str()));
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  // Without one, OpenSSL fails each handshake that resumes a verified session.
  constexpr std::array<unsigned char, 7> session_context{"squall"};
  SSL_CTX_set_session_id_context(context, session_context.data(), session_context.size());
}

}  // namespace

TlsContext client_context(const std::string& ca,
                          const std::optional<plan::Certificate>& client_cert) {
  auto made = context(TLS_client_method());
  SSL_CTX_set_verify(made.get(), SSL_VERIFY_PEER, nullptr);
  trust_system_roots(made.get());
  if (!ca.empty()) require(SSL_CTX_load_verify_file(made.get(), ca.c_str()), "a CA file", ca);
  if (client_cert) use_certificate(made.get(), *client_cert);
  return made;
}

TlsContext client_context(const protocols::NegotiatedTls& settings) {
  // The system's roots take long to load.
  auto made = settings.check == protocols::NegotiatedTls::Check::nothing
                  ? context(TLS_client_method())
                  : client_context(settings.ca);
  if (!settings.cert.empty())
    use_certificate(made.get(),
                    {settings.cert, settings.key.empty() ? settings.cert : settings.key});
  return made;
}

TlsContext server_context(const plan::Certificate& certificate) {
  auto made = context(TLS_server_method());
  use_certificate(made.get(), certificate);
  if (!certificate.client_ca.empty()) demand_client_certificates(made.get(), certificate.client_ca);
  offer_http2(made.get());
  return made;
}

void offer_http2(ssl_ctx_st* server) {
  SSL_CTX_set_alpn_select_cb(server, choose_http_version, nullptr);
}

void ask_for_http2(ssl_st* session) {
  SSL_set_alpn_protos(session, http_versions.data(), http_versions_size);
}

bool chose_http2(const ssl_st* session) {
  const unsigned char* name = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(session, &name, &size);
  return std::string_view(reinterpret_cast<const char*>(name), size) == "h2";
}

void expect_host(ssl_st* session, const std::string& host) {
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host.c_str()) == 1) return;
  SSL_set_tlsext_host_name(session, host.c_str());
  SSL_set1_host(session, host.c_str());
}

void name_server(ssl_st* session, const std::string& host) {
  if (in6_addr ignored{}; inet_pton(AF_INET, host.c_str(), &ignored) != 1 && !contains(host, ":"))
    SSL_set_tlsext_host_name(session, host.c_str());
}

std::string handshake_failure(ssl_st* session) {
  const auto verdict = SSL_get_verify_result(session);
  if (verdict == X509_V_OK) return "the TLS handshake failed: " + library_reason();
  ERR_clear_error();
  return fmt::format("its TLS certificate is not trusted: {}",
                     X509_verify_cert_error_string(verdict));
}

}  // namespace squall::net
