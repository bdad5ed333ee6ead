#pragma once

#include <optional>

#include "protocols/refusal.h"

// The parts of OAuth that any HTTP API may use.
namespace squall::protocols {

// Sets `request.grant` for a request that asks for a token. At an issuer, it need not name a grant.
void find_grant(Request& request, bool at_issuer);

// The error for a bad token, grant or client; nothing for a refusal of another kind.
std::optional<HttpReply> credential_refusal(const Refusal& refusal);
// The `expires_in` of a reply that issues a token.
std::optional<Duration> token_life(std::string_view body);

}  // namespace squall::protocols
