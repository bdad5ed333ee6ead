#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/url.h"
#include "protocols/call.h"
#include "protocols/http/head.h"

// Requests whose signature covers their Host, as AWS's does. aws/signature.cpp defines these.
namespace squall::protocols {

struct SigningKey {
  std::string id;
  std::string secret;
};

// Gives a variable's value, or nothing if it is not set.
using VariableLookup = std::function<std::string(const std::string& name)>;

// The keys that a client with those variables may sign with. `read` gives a file's text.
std::vector<SigningKey> signing_keys(const VariableLookup& variable,
                                     const std::function<std::string(const std::string&)>& read);

// Where those clients look for the roots that they trust.
inline constexpr const char* signing_clients_ca_variable = "AWS_CA_BUNDLE";

// Asked of every request, so it is quick.
bool signs_host(const Head& request);
bool signs_field(const Head& request, std::string_view name);
// The service that the signature names; empty for a request that has none.
std::string signed_service(const Head& request);
std::string signing_key_id(const Head& request);
// Whether the signature can be checked only with the whole body at hand.
bool signs_body(const Head& request);

// Why a request that was signed for squall's address goes to the upstream with that Host.
enum class NotSignedAgain : std::uint8_t { other_host, method, no_key, wrong_key, too_large };

// As far as the head tells. `listener` is squall's own URL for the upstream.
std::optional<NotSignedAgain> obstacle_to_signing(const Head& request, const Url& listener);

// The head with `host` as its Host, signed again. Nothing unless its own signature was made with
// that secret. The key, the time, the scope and the session token stay the sender's.
std::optional<std::string> signed_again(const Head& request, std::string_view body,
                                        std::string_view host, std::string_view secret);

// The head for `new_body` in place of `body`, under the same conditions.
std::optional<std::string> signed_for_body(const Head& request, std::string_view body,
                                           std::string_view new_body, std::string_view secret);

// Whether the reply may be how that upstream refuses a Host that is not its own.
bool may_refuse_host(const Head& reply, std::string_view upstream_host);
Unseen explain(NotSignedAgain cause);

}  // namespace squall::protocols
