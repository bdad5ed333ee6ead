#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/url.h"

namespace squall::protocols::kafka {

// How squall's own client signs in: with the URL's user and password, by SASL's PLAIN, or by the
// SCRAM that the URL's `mechanism` names.
class Login {
 public:
  explicit Login(const Url& url);

  const std::string& mechanism() const { return mechanism_; }
  std::string first_token() const;
  // What answers the broker's token. Empty once signed in, and nothing if the token is wrong.
  std::optional<std::string> answer(std::string_view token);

 private:
  std::string introduction() const;

  std::string mechanism_ = "PLAIN";
  std::string user_;
  std::string password_;
  std::string nonce_;
  std::string expected_;  // the broker's proof that it knows the password
};

}  // namespace squall::protocols::kafka
