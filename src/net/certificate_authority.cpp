#include "net/certificate_authority.h"

#include <fmt/core.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/limits.h"
#include "base/random.h"

namespace squall::net {
namespace {

using PrivateKey = std::shared_ptr<EVP_PKEY>;
using Signed = std::shared_ptr<X509>;
using Extensions = std::vector<std::pair<int, const char*>>;

// Certificates start in the past, for a client whose clock is behind.
constexpr std::chrono::seconds backdating = std::chrono::hours(24);

void require_openssl(bool succeeded) {
  if (!succeeded) throw RunError("OpenSSL cannot make the certificates that `intercept` needs");
}

PrivateKey new_key() {
  PrivateKey key(EVP_EC_gen("P-256"), EVP_PKEY_free);
  require_openssl(key != nullptr);
  return key;
}

// With a null issuer, the certificate is its own issuer. Python 3.13 and other strict verifiers
// insist on the key identifiers, and on a CA's key usage.
Signed unsigned_certificate(const std::string& name, EVP_PKEY* key, X509* issuer,
                            Extensions extensions) {
  Signed certificate(X509_new(), X509_free);
  require_openssl(certificate != nullptr);
  auto* raw = certificate.get();
  if (issuer == nullptr) issuer = raw;
  require_openssl(
      X509_set_version(raw, X509_VERSION_3) == 1 && X509_set_pubkey(raw, key) == 1 &&
      ASN1_INTEGER_set_uint64(X509_get_serialNumber(raw), mix(0, random_hex(16)) | 1U) == 1 &&
      X509_gmtime_adj(X509_getm_notBefore(raw), -backdating.count()) != nullptr &&
      X509_gmtime_adj(X509_getm_notAfter(raw),
                      std::chrono::seconds(limits::longest_duration).count()) != nullptr &&
      X509_NAME_add_entry_by_txt(X509_get_subject_name(raw), "O", MBSTRING_ASC,
                                 reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1,
                                 0) == 1 &&
      X509_set_issuer_name(raw, X509_get_subject_name(issuer)) == 1);
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, raw, nullptr, nullptr, 0);
  extensions.emplace_back(NID_subject_key_identifier, "hash");
  extensions.emplace_back(NID_authority_key_identifier, "keyid:always");
  for (const auto& [id, value] : extensions) {
    const std::shared_ptr<X509_EXTENSION> extension(
        X509V3_EXT_conf_nid(nullptr, &context, id, value), X509_EXTENSION_free);
    require_openssl(extension && X509_add_ext(raw, extension.get(), -1) == 1);
  }
  return certificate;
}

// Sets the subject's alternative name. This avoids OpenSSL's configuration syntax, in which a comma
// in the host would add a name.
void name_host(X509* certificate, const std::string& host) {
  const std::shared_ptr<GENERAL_NAMES> names(GENERAL_NAMES_new(), GENERAL_NAMES_free);
  const std::shared_ptr<ASN1_OCTET_STRING> ip(a2i_IPADDRESS(host.c_str()), ASN1_OCTET_STRING_free);
  auto* name =
      a2i_GENERAL_NAME(nullptr, nullptr, nullptr, ip ? GEN_IPADD : GEN_DNS, host.c_str(), 0);
  require_openssl(names && name != nullptr && sk_GENERAL_NAME_push(names.get(), name) > 0 &&
                  X509_add1_ext_i2d(certificate, NID_subject_alt_name, names.get(), 0, 0) == 1);
}

std::string pem_of(X509* certificate, EVP_PKEY* key = nullptr) {
  const std::shared_ptr<BIO> text(BIO_new(BIO_s_mem()), BIO_free);
  require_openssl(text && PEM_write_bio_X509(text.get(), certificate) == 1 &&
                  (key == nullptr || PEM_write_bio_PrivateKey(text.get(), key, nullptr, nullptr, 0,
                                                              nullptr, nullptr) == 1));
  char* bytes = nullptr;
  const auto size = BIO_get_mem_data(text.get(), &bytes);
  return {bytes, static_cast<std::size_t>(size)};
}

}  // namespace

// The name is new each time, as a verifier that trusts two of these finds the issuer by name.
CertificateAuthority::CertificateAuthority()
    : key_(new_key()),
      root_(unsigned_certificate("squall, for one run: " + random_hex(8), key_.get(), nullptr,
                                 {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                                  {NID_key_usage, "critical,keyCertSign,cRLSign"}})) {
  require_openssl(X509_sign(root_.get(), key_.get(), EVP_sha256()) > 0);
}

std::string CertificateAuthority::root() const { return pem_of(root_.get()); }

TlsContext CertificateAuthority::impersonate(const std::string& host) const {
  const auto key = new_key();
  const auto leaf = unsigned_certificate("squall", key.get(), root_.get(),
                                         {{NID_basic_constraints, "critical,CA:FALSE"},
                                          {NID_key_usage, "critical,digitalSignature"},
                                          {NID_ext_key_usage, "serverAuth"}});
  name_host(leaf.get(), host);
  require_openssl(X509_sign(leaf.get(), key_.get(), EVP_sha256()) > 0);
  // server_context reads files, so the key is given to it in a file that exists only in memory.
  const auto pem = pem_of(leaf.get(), key.get());
  const Fd file(memfd_create("certificate", MFD_CLOEXEC));
  require_openssl(file && write(file.get(), pem.data(), pem.size()) == std::ssize(pem));
  const auto path = fmt::format("/proc/self/fd/{}", file.get());
  return server_context({path, path});
}

}  // namespace squall::net
