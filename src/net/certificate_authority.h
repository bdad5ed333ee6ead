#pragma once

#include <memory>
#include <string>

#include "net/tls.h"

struct evp_pkey_st;
struct x509_st;

namespace squall::net {

// A certificate authority whose key exists only in this object. Throws RunError.
class CertificateAuthority {
 public:
  CertificateAuthority();

  // Its own certificate, as PEM.
  std::string root() const;
  // A listener's context that presents a certificate for this name or IP address.
  TlsContext impersonate(const std::string& host) const;

 private:
  std::shared_ptr<evp_pkey_st> key_;
  std::shared_ptr<x509_st> root_;
};

}  // namespace squall::net
