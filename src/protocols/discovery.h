#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocols/call.h"
#include "protocols/http/head.h"

// OAuth's discovery documents name servers by absolute URLs, which would lead a client past squall,
// and an MCP client gives up on a `resource` that is not the address it dialled.
namespace squall::protocols {

struct Relocation {
  struct Move {
    std::string upstream;  // both are origins
    std::string squall;
    bool on_any_host = false;  // squall listens on every address of its machine
  };
  std::vector<Move> moves;
  // An MCP client finds the authorization server through squall, and checks that it is the issuer.
  bool of_issuer = false;

  // For a client that reached squall at that origin, and so knows its machine by that name.
  Relocation as_seen_from(std::string_view origin) const;
};

bool is_discovery(std::string_view target);

// Each returns nothing if no URL has to change.
std::optional<std::string> relocated_document(std::string_view document,
                                              const Relocation& relocation);
// For a challenge's `resource_metadata`, and the `iss` of a redirect.
std::optional<std::string> relocated_head(std::string_view head, const Relocation& relocation);
// Gives `resource` in a form or a query its real value again, so the token's audience is right.
std::optional<std::string> with_real_resource(std::string_view form, const Relocation& relocation);
// Set if a token request's assertion is signed for squall's address, which its server will refuse.
std::optional<Unseen> misaddressed_assertion(std::string_view form, const Relocation& relocation);

}  // namespace squall::protocols
