#pragma once

#include <string>
#include <string_view>

#include "protocols/codec.h"

namespace squall::protocols::postgres {

// Authentication passes through, but for SCRAM's channel binding, which ties a login to the
// server's certificate and so cannot cross a proxy.
//
// A client without TLS is only not offered it. A client with TLS would then tell the server that
// the offer was missing, and be refused. So squall asks that client for its password, over TLS, and
// answers the server's challenge itself.
class Login {
 public:
  explicit Login(Sink& sink) : sink_(sink) {}

  // Each takes an authentication message, and returns whether it is to be passed on.
  bool from_server(std::string_view request, bool client_has_tls);
  bool from_client(std::string_view response);
  bool has_failed() const { return step_ == Step::failed; }

 private:
  enum class Step { passing, awaits_password, awaits_challenge, awaits_signature, failed };
  void answer(std::string_view challenge);
  void fail(const std::string& why);

  Sink& sink_;
  Step step_ = Step::passing;
  std::string password_;  // until the challenge comes
  std::string nonce_;
  std::string signature_;  // that the server must send
};

}  // namespace squall::protocols::postgres
