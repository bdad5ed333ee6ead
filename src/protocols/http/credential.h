#pragma once

#include <string>
#include <string_view>

#include "protocols/call.h"
#include "protocols/http/head.h"

// The credential that an HTTP request carries.
namespace squall::protocols {

// Sets the request's `credential`, `tokens` and `secrets`. A signature is new in each request, so
// the credential of a signed one is the name of its key and its session token.
void find_credential(const Head& head, Request& request);

// A credential as its issuer gives it out: without a scheme such as "Bearer".
std::string_view without_scheme(std::string_view credential);

// A token of the same length and form that no upstream will know.
std::string spoiled(std::string_view token);

// The request's head with its tokens spoiled. A password is left alone, as a wrong one can lock
// an account.
std::string with_spoiled_tokens(const Head& head);

}  // namespace squall::protocols
