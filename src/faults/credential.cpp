#include "faults/fault.h"

namespace squall::faults {
namespace {

Action refuse(wire::Refusal::Kind kind, int status) {
  return {.breaks = Action::Break::refusal, .refusal = {kind, status}};
}

}  // namespace

std::optional<Action> decide(const plan::Credential& credential, const Call& call,
                             Progress& progress, Random& /*random*/) {
  using Mode = plan::Credential::Mode;
  using Kind = wire::Refusal::Kind;
  const auto& request = call.request;
  if (request.grant) {
    if (credential.mode != Mode::revoke || !progress.refused_credential) return std::nullopt;
    // With client credentials there is no grant to revoke but the client itself.
    return *request.grant == "client_credentials" ? refuse(Kind::bad_client, 401)
                                                  : refuse(Kind::bad_grant, 400);
  }
  if (!call.targeted) return std::nullopt;
  if (credential.mode == Mode::scope) return refuse(Kind::scope, 403);
  if (!progress.refused_credential) progress.refused_credential = request.credential;
  if (progress.renewed || request.credential != *progress.refused_credential) return std::nullopt;
  return refuse(Kind::expired, 401);
}

}  // namespace squall::faults
